"""A destination in trouble holds up nothing but its own actions."""

import html
import re
from datetime import timedelta

import pytest

from approvals.delivery import destinations, lanes
from approvals.delivery.shares import Lane, Shares
from approvals.models import Action, Trouble
from approvals.review import decisions
from tests.support.approvals import OPS, fresh
from workflows import PermanentError, TemporaryError, stand_ins
from workflows.testing import advance, drain


@pytest.fixture
def payments(pay, approver):
    return lambda count, **options: [decisions.approve(pay(n + 1, **options), approver, 1) for n in range(count)]


@pytest.fixture
def task(propose, approver):
    return lambda: decisions.approve(propose("task", title="Call"), approver, 1)


def test_the_database_and_the_sender_agree_on_where_an_action_goes(requester):
    names = {
        ("email", OPS): "email",
        ("webhook", "crm"): "webhook:crm",
        ("tool_call", "files"): "tool_call:files",
        ("task", "acme/site"): "task:github",
        ("task", "requester"): "task",
        ("payment", "a/b"): "payment",
    }
    Action.objects.bulk_create(Action(requester=requester, kind=kind, recipients=to) for kind, to in names)
    found = Action.objects.annotate(name=destinations.IN_SQL).order_by("pk")
    assert [each.name for each in found] == [destinations.of(each) for each in found] == list(names.values())


def test_a_full_lane_lets_others_by_and_then_takes_its_own_people_in_turn(payments, task, bank, outsider, monkeypatch):
    monkeypatch.setattr(lanes, "shares", Shares(threads=3))
    waiting, other = [*payments(4), *payments(1, by=outsider)], task()

    def meanwhile(told):
        for action in [*waiting[1:], other]:
            lanes.send(action.pk)
        assert (len(bank.calls), fresh(other).status) == (1, "completed")

    bank.script.append(meanwhile)
    lanes.send(waiting[0].pk)

    assert [fresh(action).status for action in waiting] == ["completed"] * 5
    assert waiting[4].public_id in [key for key, _amount in bank.calls[:3]]


def test_many_silent_destinations_leave_threads_for_the_rest():
    shares = Shares(threads=24)
    assert [sum(shares.take(Lane(name, "w")) for _ in range(9)) for name in "abcd"] == [4, 4, 1, 1]


def test_a_workflow_whose_facts_are_slow_leaves_room_at_its_destination_which_never_takes_all():
    shares = Shares(threads=24)
    held = [sum(shares.take(Lane("email", name)) for _ in range(9)) for name in ["slow", "a", "b", None]]
    assert (held, shares.take(Lane("task", "a"))) == ([4, 4, 0, 1], True)


def test_the_sweep_sees_past_a_backlog_for_one_destination(payments, task):
    first, other = payments(3)[0], task()
    assert [pk for pk, _at in lanes.due(of_batches=False, most=1)] == [first.pk, other.pk]


def test_a_failing_destination_rests_as_one_until_it_answers(payments, task, bank):
    bank.script.extend([TemporaryError("Down")] * 4)
    waiting, other = payments(6), task()
    drain()
    assert (len(bank.calls), fresh(other).status) == (3, "completed")
    advance(1)
    assert len(bank.calls) == 4
    advance(2)
    assert ({fresh(action).status for action in waiting}, Trouble.objects.count()) == ({"completed"}, 0)


def test_a_wait_that_the_destination_asks_for_holds_for_all_its_actions(payments, bank):
    bank.script.append(TemporaryError("Slow down", retry_after=60))
    payments(2)
    drain()
    advance(50)
    assert len(bank.calls) == 1
    advance(10)
    assert len(bank.calls) == 3


def test_status_and_a_waiting_actions_page_name_a_destination_while_it_rests(payments, task, bank, admin, client_for):
    client, [_first, waiting] = client_for(admin), payments(2)
    page = waiting.get_absolute_url()

    def poll_from(reply):
        return client.get(html.unescape(re.search(r'id="state".*? hx-get="(.*?)"', reply.text)[1]))

    def shown():
        replies = [client.get(page), client.get("/status/"), client.get("/status/", headers={"HX-Request": "true"})]
        return ["Sending to “Payment” is resting" in reply.text for reply in replies]

    opened = client.get(page)
    assert (shown(), poll_from(opened).status_code) == ([False] * 3, 204)
    bank.script.append(TemporaryError("Slow down", retry_after=60))
    drain()

    assert shown() == [True] * 3
    assert "is resting" in (news := poll_from(opened)).text
    assert poll_from(news).status_code == 204
    assert "is resting" not in client.get(task().get_absolute_url()).text
    advance(60)
    assert shown() == [False] * 3


def test_one_action_that_keeps_failing_does_not_rest_its_destination(payments, bank):
    bank.script.extend([TemporaryError("Not this one")] * 4)
    [action] = payments(1)
    for _ in range(4):
        stand_ins.move_clock(timedelta(seconds=10))
        lanes.send(action.pk)
    [other] = payments(1)
    drain()
    assert fresh(other).status == "completed"


def test_refusals_and_deferred_recipients_show_that_a_destination_works(payments, propose, approver, bank, smtp):
    bank.script.extend([PermanentError("No")] * 3)
    smtp.refuse(OPS, "450 Greylisted")
    waiting = payments(4) + [decisions.approve(propose(), approver, 1) for _ in range(4)]
    drain()
    assert [fresh(action).tries for action in waiting] == [1] * 8
