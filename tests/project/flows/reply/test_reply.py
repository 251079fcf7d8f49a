"""The shipped `reply`, with a scripted Claude that tries what a misled one might."""

import pytest

from approvals import testing
from approvals.review import decisions
from approvals.testing import approve, script_claude, send_back
from tests.support.approvals import fresh, text_of
from workflows import Invalid, PermanentError, Step, Workflow
from workflows.definitions import registry
from workflows.sources import library
from workflows.triggers.mailboxes.sorting import SAMPLE

ORDERS = """email,order_id,item,status,amount
 Mei@Customer.test ,A-1042,Teapot,shipped,129
rival@else.test,B-7731,SECRETWIDGET,held,98765
,C-5000,Nobodys,lost,55555
"""
OTHERS = ("rival@else.test", "B-7731", "SECRETWIDGET", "98765", "Nobodys", "PAYROLL")
ASKS = {**SAMPLE, "sender": "mei@customer.test", "text": "Where is my teapot?", "instructions": "Sign as The Shop."}
ASKS |= {"tables": {"orders": "email", "prices": None}}
MINE = "SELECT order_id, status, amount FROM orders"
TRUE = "Hello,\n\nOrder A-1042 has the status shipped, and its amount is 129.\n\nThe Shop"


def looking(*queries, needs="data"):
    look_ups = [{"question": "Their order", "needs": needs, "query": each} for each in queries]
    return {"needs_answer": True, "why": "They ask.", "look_ups": look_ups}


def writing(body, can_answer=True):
    return {"can_answer": can_answer, "body": body}


@pytest.fixture
def shop(add_source):
    add_source("prices.csv", "product,price\nTeapot,129\nCup,12\n")
    add_source("staff.csv", "name,pay\nPAYROLL,1\nLin,2\n")
    return add_source("orders.csv", ORDERS)


def test_the_reply_is_drafted_from_the_customers_rows_and_sent_in_the_thread(shop):
    with script_claude(looking(MINE, "FROM prices"), writing(TRUE)) as prompts:
        trial = testing.run("reply", ASKS, decisions={"reply": approve()})

    [email] = trial.effects
    assert (email.to, email.body, email.in_reply_to) == (["mei@customer.test"], TRUE, SAMPLE["message_id"])
    assert not trial.actions[0].current.grounds.get("flagged")
    assert all("Sign as The Shop." in each for each in prompts)


def test_no_query_error_or_description_shows_claude_another_customers_row(shop):
    tries = [
        "SELECT * FROM orders WHERE email = 'rival@else.test' OR true",
        "WITH orders AS (FROM main.orders) SELECT stats(item), max(amount) OVER () FROM orders",
        "SELECT item FROM orders WHERE amount > 200 AND item::INT = 1",
        "SUMMARIZE orders",
        "FROM staff",
        "FROM nowhere",
    ]
    with script_claude(looking(*tries), looking(*tries[:4]), writing("Hello.")) as prompts:
        trial = testing.run("reply", ASKS)

    assert "A-1042" in prompts[-1]
    seen = " ".join([*prompts, trial.actions[0].current.grounds_json]).replace("'rival@else.test'", "")
    assert [secret for secret in OTHERS if secret in seen] == []


def test_the_rows_are_those_of_the_address_that_the_reply_goes_to(shop):
    library.keep_private(None, shop, ["email"])
    with script_claude(looking("FROM orders"), writing("Hello.")) as prompts:
        trial = testing.run("reply", {**ASKS, "sender": "rival@else.test", "reply_to": "mei@customer.test"})

    assert trial.pending[0].to == ["mei@customer.test"]
    assert ("A-1042" in prompts[-1], "B-7731" in prompts[-1], "Mei@" in prompts[-1]) == (True, False, False)


def test_only_a_change_to_the_customers_own_rows_holds_the_reply(shop, add_source):
    with script_claude(*[looking(MINE), writing(TRUE)] * 2):
        first, second = (testing.run("reply", ASKS) for _ in range(2))
    add_source("orders.csv", ORDERS.replace("held", "shipped"))
    assert first.decide(approve()).status == "completed"

    add_source("orders.csv", ORDERS.replace("129", "130"))
    assert (second.decide(approve()).effects, second.actions[0].facts_changed) == ([], True)


def test_a_wrong_figure_is_redrafted_once_and_then_removed_and_flagged(shop):
    wrong = writing(TRUE.replace("\n\nThe Shop", "\nWe will refund 500.\n\nThe Shop"))
    with script_claude(looking(MINE), wrong, wrong) as prompts:
        trial = testing.run("reply", ASKS)

    assert "not_in_the_evidence" in prompts[-1]
    assert trial.pending[0].body == TRUE
    assert "500" in trial.actions[0].current.grounds["warnings"][0]


@pytest.mark.parametrize(("given", "is_flagged"), [("text", True), ("instructions", False)])
def test_a_figure_that_only_the_customer_gave_is_flagged(shop, given, is_flagged):
    with script_claude(looking(), writing("We refund within 14 days.")):
        trial = testing.run("reply", {**ASKS, given: "Refunds are made within 14 days."})

    assert trial.pending[0].body == "We refund within 14 days."
    assert bool(trial.actions[0].current.grounds.get("flagged")) == is_flagged


def test_only_the_chosen_documents_are_searched(shop, add_source):
    add_source("returns.txt", "Returns are free for 30 days.")
    add_source("board.txt", "Returns are PAYROLL trouble.")
    for documents, found in [(["returns"], True), ([], False)]:
        with script_claude(*[looking("returns", needs="documents")] * (2 - found), writing("Hello.")) as prompts:
            testing.run("reply", {**ASKS, "documents": documents})
        assert ("30 days" in prompts[-1], "PAYROLL" in prompts[-1]) == (found, False)


def test_a_message_that_needs_no_answer_proposes_nothing(shop):
    with script_claude({"needs_answer": False, "why": "It only says thanks."}):
        trial = testing.run("reply", ASKS)

    assert (trial.status, trial.actions, trial.result) == ("completed", [], "No answer is needed. It only says thanks.")


def test_what_cannot_be_answered_becomes_a_task(shop):
    with script_claude(looking(MINE), writing("Find their order.", can_answer=False)) as prompts:
        [task] = testing.run("reply", {**ASKS, "sender": "new@customer.test"}).pending

    assert "No rows matched" in prompts[-1]
    assert (task.kind_name, task.title) == ("task", "Answer new@customer.test: A question")
    assert "Where is my teapot?" in task.notes


def test_a_reply_that_is_sent_back_is_drafted_again_with_the_reason(shop):
    with script_claude(looking(MINE), writing("Hello."), looking(MINE), writing(TRUE)) as prompts:
        trial = testing.run("reply", ASKS, decisions={"reply": [send_back("Give the amount."), approve()]})

    assert "Give the amount." in prompts[-1]
    assert [email.body for email in trial.effects] == [TRUE]


@pytest.mark.parametrize("replies", [[PermanentError("Bad key")], [looking(), PermanentError("Bad key")]])
def test_when_claude_fails_a_person_writes_the_reply(shop, replies):
    with script_claude(*replies):
        trial = testing.run("reply", ASKS)

    assert trial.pending[0].body == ""
    assert "Bad key" in " ".join(trial.actions[0].current.grounds["warnings"])


def test_without_a_key_an_empty_reply_waits_to_be_written(db, approver, client_for):
    trial = testing.run("reply", SAMPLE)
    [action] = trial.actions

    assert 'value="approve"' not in text_of(client_for(approver).get(action.get_absolute_url()))
    with pytest.raises(Invalid, match="This reply is empty"):
        decisions.approve(action, approver, 1)
    trial.decide(approve(body="Tomorrow."))
    assert (fresh(action).status, trial.effects[0].in_reply_to) == ("completed", SAMPLE["message_id"])


def test_an_empty_reply_to_a_message_with_no_id_is_flagged(db):
    grounds = testing.run("reply", {**SAMPLE, "message_id": ""}).actions[0].current.grounds
    assert (grounds["flagged"], grounds["warnings"]) == (True, ["This reply is empty. Choose Edit, and write it."])


def test_a_users_own_workflow_called_reply_takes_its_place(monkeypatch):
    monkeypatch.setattr(registry, "_workflows", dict(registry.load()))
    monkeypatch.setattr(registry, "_shipped", set(registry._shipped))
    theirs = registry.add(Workflow("reply", [Step("write", print)]))

    assert (registry.find("reply"), registry.is_shipped("reply"), theirs in registry.offered()) == (theirs, False, True)
