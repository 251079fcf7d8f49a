"""A run with many branches is stopped at once, and what they wait for is withdrawn in slices."""

import pytest

from approvals import ActionStep
from approvals.delivery import claim
from approvals.review import decisions
from tests.support.approvals import actions_of, fresh
from workflows import ForEachStep, Parallel, PermanentError, QuestionStep, Step, Workflow, testing
from workflows.engine import branches, runs, withdrawals
from workflows.models import Branch, Wait


@pytest.fixture(autouse=True)
def _few_are_many(monkeypatch):
    monkeypatch.setattr(branches, "STOPPED_AT_ONCE", 2)
    monkeypatch.setattr(withdrawals, "AT_ONE_COMMIT", 2)


@pytest.fixture
def went_on():
    return []


@pytest.fixture
def start(bank, requester, approver, went_on):
    def start(*beside, nested=False):
        pay = ActionStep("pay", lambda state: bank.Payment(amount=state.item))
        item = [Parallel(pay, QuestionStep("ask", "Well?")) if nested else pay, Step("after", went_on.append)]
        each = ForEachStep("each", Workflow("one", item), "items", concurrency=1)
        steps = [
            Step("list", lambda state: state.set("items", [1, 2, 3, 4])),
            Parallel(each, *beside) if beside else each,
        ]
        trial = testing.run(Workflow("many", steps), user=requester)
        return trial, actions_of(trial)

    return start


def left_open():
    return Branch.objects.filter(status__in=Branch.LIVE).count() + Wait.objects.filter(status="open").count()


@pytest.mark.parametrize("nested", [False, True])
def test_nothing_is_sent_while_the_rest_is_withdrawn(start, bank, requester, approver, went_on, nested):
    trial, actions = start(nested=nested)
    decisions.approve(actions[0], approver, 1)

    assert not runs.cancel(trial.run, requester).is_over
    decisions.approve(actions[1], approver, 1)
    for action in actions[:2]:
        claim.attend(action.pk)
    withdrawals.withdraw_some(trial.run.pk)
    assert not trial.run.is_over

    assert (trial.proceed().status, bank.calls, went_on, left_open()) == ("cancelled", [], [], 0)
    assert {fresh(action).status for action in actions} == {"cancelled"}


def test_it_waits_for_an_unknown_outcome_and_records_what_was_sent(start, bank, requester, approver, went_on):
    trial, actions = start()
    bank.script.append(OSError())
    for action in actions[:3]:
        claim.attend(decisions.approve(action, approver, 1).pk)

    assert not trial.cancel().run.is_over
    decisions.settle(actions[0], approver, 2, "failed", "Not there")

    assert (trial.proceed().status, went_on, left_open()) == ("cancelled", [], 0)
    assert [fresh(action).status for action in actions] == ["failed", "completed", "completed", "cancelled"]


def test_a_failure_beside_them_stops_them_too_and_a_retry_asks_again(start):
    errors = [PermanentError("Not now")]

    def check(state):
        if errors:
            raise errors.pop()

    trial, _actions = start([QuestionStep("ready", "Ready?"), Step("check", check)])

    assert (trial.answer("Yes").status, left_open()) == ("failed", 0)
    assert [action.status for action in actions_of(trial.retry())] == ["cancelled"] * 4 + ["pending_approval"] * 4
