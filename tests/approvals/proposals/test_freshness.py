"""Facts are read again just before sending."""

import re
from datetime import timedelta

import pytest

from approvals import ActionStep, Email
from approvals.review import decisions
from tests.support.approvals import ASKED, LETTER, OPS, SENT, actions_of, fresh, statuses, text_of
from workflows import Step, Workflow, query
from workflows.support.refusals import Conflict, Invalid
from workflows.testing import advance, drain, run

RETURNED = [*ASKED, "approved", "pending_approval"]


def measure(state):
    state.set("drop", query(state, "SELECT sum(fall) AS fall FROM sales").result["rows"][0][0])


def letter(state):
    return Email(**{**LETTER, "body": f"Sales are down {state.get('drop')}%."})


def report(**options):
    return Workflow("report", [Step("measure", measure), ActionStep("email", letter, **options)])


@pytest.fixture
def sales(add_source):
    def load(*falls):
        add_source("sales.csv", "shop,fall\n" + "".join(f"s{index},{fall}\n" for index, fall in enumerate(falls)))

    load(5, 7)
    return load


def test_unchanged_facts_send_normally_even_from_a_new_upload(sales, requester, approver, smtp):
    [action] = actions_of(run(report(), user=requester))
    sales(7, 5)
    decisions.approve(action, approver, 1)
    drain()
    assert (statuses(action), [message.text for message in smtp.to(OPS)]) == (ASKED + SENT, ["Sales are down 12%."])


def test_changed_facts_show_old_beside_new_and_need_approval(sales, requester, approver, smtp, client_for):
    [action] = actions_of(run(report(), user=requester))
    sales(20, 17)
    decisions.approve(action, approver, 1)
    drain()
    assert (statuses(action), fresh(action).version, smtp.to(OPS)) == (RETURNED, 2, [])

    page = text_of(client_for(approver).get(action.get_absolute_url()))
    parts = ["When it was drafted", ">12<", "Just before sending", ">37<", "Redraft with the new", "as it stands<"]
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert ">37<" in text_of(client_for(approver).get(f"{action.get_absolute_url()}edit/"))
    assert ">Facts changed<" in text_of(client_for(approver).get("/inbox/"))

    with pytest.raises(Conflict, match="this is now version 2"):
        decisions.approve(action, approver, 1, "Fine")
    with pytest.raises(Invalid, match="To approve it as it stands, say why"):
        decisions.approve(action, approver, 2)
    decisions.approve(action, approver, 2, "It is about last week")
    drain()
    assert (statuses(action), len(smtp.to(OPS))) == (RETURNED + SENT, 1)


@pytest.fixture
def stock():
    return {"left": 3}


@pytest.fixture
def order(bank, stock, requester):
    def recheck(state, payload):
        return {"left": stock["left"], "enough": payload.amount <= stock["left"]}

    step = ActionStep("pay", lambda state: bank.Payment(amount=2), recheck=recheck)
    return actions_of(run(Workflow("order", [step]), user=requester))[0]


def test_recheck_is_read_for_an_edit_so_the_edit_alone_is_no_change(order, bank, approver):
    decisions.approve(order, approver, 1, payload={"amount": "4"})
    drain()
    assert (fresh(order).status, bank.calls) == ("completed", [(order.public_id, 4)])


def test_an_edit_does_not_absorb_a_change_that_nobody_saw(order, stock, bank, approver):
    stock["left"] = 0
    decisions.approve(order, approver, 1, payload={"amount": "1"})
    drain()
    assert (fresh(order).status, fresh(order).version, bank.calls) == ("pending_approval", 3, [])


def test_facts_that_cannot_be_read_hold_it_until_they_can(order, stock, bank, approver, client_for):
    stock.clear()
    decisions.approve(order, approver, 1)
    drain(), advance(60)
    assert (statuses(order), bank.calls) == ([*ASKED, "approved"], [])
    assert "Held, because its facts could not be read" in text_of(client_for(approver).get(order.get_absolute_url()))
    stock["left"] = 3
    advance(60)
    assert (statuses(order), len(bank.calls)) == (ASKED + SENT, 1)


def test_a_hold_ends_when_the_approval_lapses(order, stock, bank, approver):
    stock.clear()
    decisions.approve(order, approver, 1)
    drain(), advance(timedelta(hours=24))
    assert (statuses(order), bank.calls) == ([*ASKED, "approved", "expired"], [])


def test_a_change_deep_in_a_long_table_is_the_one_shown(sales, requester, approver, client_for):
    sales(*range(100, 200))
    steps = [Step("read", lambda s: query(s, "SELECT * FROM sales") and None), ActionStep("email", letter)]
    [action] = actions_of(run(Workflow("report", steps), user=requester))
    sales(*range(100, 199), 777)
    decisions.approve(action, approver, 1)
    drain()
    changed = text_of(client_for(approver).get(action.get_absolute_url())).partition("When it was drafted")[2]
    shown, found, _rest = changed.partition("99 other rows are the same.")
    assert found
    assert re.findall("<td>(.*?)</td>", shown) == ["s99", "199", "s99", "777"]


@pytest.mark.parametrize(("falls", "status"), [((9, 7, 7), "pending_approval"), ((5, 7, 7), "completed")])
@pytest.mark.parametrize("where", ["evidence", "recheck"])
def test_order_counts_when_the_query_asked_for_one(sales, requester, approver, falls, status, where):
    def ranking(state, payload=None):
        return query(state, "SELECT shop FROM sales ORDER BY fall DESC", keep=where == "evidence")

    sales(6, 7, 7)
    send = ActionStep("email", letter, recheck=ranking if where == "recheck" else None)
    [action] = actions_of(run(Workflow("top", [Step("rank", lambda s: ranking(s) and None), send]), user=requester))
    sales(*falls)
    decisions.approve(action, approver, 1)
    drain()
    assert fresh(action).status == status


def test_a_renamed_column_returns_it_to_the_inbox_with_the_cause(sales, add_source, requester, approver, client_for):
    [action] = actions_of(run(report(), user=requester))
    add_source("sales.csv", "shop,drop\ns0,5\ns1,7\n")
    decisions.approve(action, approver, 1)
    drain()

    page = text_of(client_for(approver).get(action.get_absolute_url()))
    assert (statuses(action), "Binder" in page) == (RETURNED, False)
    assert "can no longer be read" in fresh(action).reason
    assert "“fall”" in fresh(action).reason
    with pytest.raises(Invalid, match="say why"):
        decisions.approve(action, approver, 2)
    decisions.approve(action, approver, 2, "I checked the figure by hand")
    drain()
    assert statuses(action) == RETURNED + SENT


def test_facts_that_come_back_changed_after_being_waived_are_shown(sales, add_source, requester, approver):
    [action] = actions_of(run(report(), user=requester))
    add_source("sales.csv", "shop,drop\ns0,5\n")
    decisions.approve(action, approver, 1)
    drain(), sales(30, 30)
    decisions.approve(action, approver, 2, "The column is back")
    drain()
    assert (fresh(action).status, fresh(action).version) == ("pending_approval", 3)


def test_a_hold_is_badged_as_one_and_goes_to_people_after_an_hour(order, stock, bank, approver, client_for):
    stock.clear()
    decisions.approve(order, approver, 1)
    drain()
    assert '<span class="badge warn">Held</span>' in text_of(client_for(approver).get("/inbox/?tab=all"))
    advance(timedelta(minutes=61))
    assert (statuses(order), bank.calls) == (RETURNED, [])
    assert "KeyError" in fresh(order).reason


@pytest.mark.parametrize(
    ("later", "status"), [("South,5\nNorth,5\n", "completed"), ("South,6\nNorth,5\n", "pending_approval")]
)
def test_a_recheck_of_a_ranking_holds_for_a_new_order_and_not_for_a_tie(add_source, requester, approver, later, status):
    def ranking(state, payload):
        return query(state, "SELECT shop FROM sales ORDER BY fall DESC")

    add_source("sales.csv", "shop,fall\nNorth,5\nSouth,5\n")
    [action] = actions_of(run(Workflow("report", [ActionStep("email", letter, recheck=ranking)]), user=requester))
    add_source("sales.csv", f"shop,fall\n{later}")

    decisions.approve(action, approver, 1)
    drain()

    assert fresh(action).status == status
