"""What each outcome of an action means for its run."""

from datetime import timedelta

import pytest

from approvals import ActionStep, Email, Task
from approvals.models import Action
from approvals.review import decisions
from tests.support.approvals import ASKED, LETTER, OPS, SENT, actions_of, fresh, refusals, statuses
from workflows import END, ForEachStep, Parallel, PermanentError, Step, Workflow
from workflows.support.refusals import Conflict
from workflows.testing import advance, drain, run
from workflows.todos.models import Todo


def letter(state):
    return Email(**LETTER)


def remember(state):
    state.result = vars(state.action("email"))


def one_email(**options):
    return Workflow("mail", [ActionStep("email", letter, **options), Step("after", remember)])


def broken(state):
    raise PermanentError("The ledger is closed.")


def test_an_approved_email_is_sent_once_and_the_run_goes_on(requester, approver, smtp):
    trial = run(one_email(), user=requester)
    [action] = actions_of(trial)
    assert (trial.status, smtp.to(OPS)) == ("waiting", [])

    decisions.approve(action, approver, 1, "Checked")
    drain()

    assert statuses(action) == ASKED + SENT
    assert len(smtp.to(OPS)) == 1
    assert (trial.status, trial.path) == ("completed", ["email", "after"])
    assert trial.result["status"] == "completed"
    assert trial.result["result"]["accepted"] == [OPS]


def test_later_steps_see_the_edited_payload(requester, approver):
    trial = run(one_email(), user=requester)
    decisions.approve(actions_of(trial)[0], approver, 1, payload={**LETTER, "subject": "Edited"})
    drain()
    assert trial.result["payload"].subject == trial.result["payload"]["subject"] == "Edited"


def test_a_rejection_cancels_the_run_with_its_reason(requester, approver, smtp):
    trial = run(one_email(), user=requester)
    decisions.reject(actions_of(trial)[0], approver, 1, "Wrong week")
    drain()
    assert (trial.status, trial.error) == ("cancelled", "approver rejected “email”: Wrong week")
    assert smtp.to(OPS) == []


@pytest.mark.parametrize("options", [{"required": False}, {"on_reject": "after"}])
def test_a_workflow_can_go_on_after_a_rejection(requester, approver, options):
    trial = run(one_email(**options), user=requester)
    decisions.reject(actions_of(trial)[0], approver, 1, "Wrong week")
    drain()
    assert (trial.status, trial.result["status"], trial.result["reason"]) == ("completed", "rejected", "Wrong week")


def test_expiry_fails_the_run_without_undoing_and_a_retry_asks_again(requester, approver, smtp):
    undone = []
    steps = [Step("hold", lambda s: None, compensate=undone.append), ActionStep("email", letter)]
    trial = run(Workflow("mail", steps), user=requester)
    advance(timedelta(days=7))
    assert (trial.status, undone) == ("failed", [])

    first, second = actions_of(trial.retry())
    decisions.approve(second, approver, 1)
    drain()

    assert (statuses(first), statuses(second)) == ([*ASKED, "expired"], ASKED + SENT)
    assert (trial.status, len(smtp.to(OPS))) == ("completed", 1)


def test_on_expire_takes_its_detour(requester):
    trial = run(one_email(on_expire="after"), user=requester)
    advance(timedelta(days=7))
    assert (trial.status, trial.result["status"]) == ("completed", "expired")


def test_a_draft_that_fails_its_checks_is_recorded_and_fails_the_run(requester):
    trial = run(Workflow("mail", [ActionStep("email", lambda s: Email(**{**LETTER, "to": ["ops"]}))]), user=requester)
    assert statuses(actions_of(trial)[0]) == ["draft", "failed"]
    assert trial.status == "failed"
    assert "“ops” is not an email address" in trial.error


def test_a_draft_function_must_return_an_action(requester):
    trial = run(Workflow("mail", [ActionStep("email", lambda s: LETTER)]), user=requester)
    assert "must return an action, such as an Email, and not dict" in trial.error


def test_a_cancelled_run_takes_its_action_out_of_the_inbox(requester, approver, smtp):
    trial = run(one_email(), user=requester)
    [action] = actions_of(trial)
    trial.cancel()

    with pytest.raises(Conflict):
        decisions.approve(action, approver, 1)
    drain()

    assert not Action.objects.waiting_for(approver)
    assert (statuses(action), refusals(action)) == ([*ASKED, "cancelled"], ["This was cancelled."])
    assert (trial.status, smtp.to(OPS)) == ("cancelled", [])


def to_each(address):
    return lambda state: Email(**{**LETTER, "to": [address]})


def keep_status(state):
    state.result = state.action("email").status


SIDE_BY_SIDE = Workflow("both", [Parallel(ActionStep("a", to_each("a@x.test")), ActionStep("b", to_each("b@x.test")))])
EACH = Workflow(
    "each",
    [
        Step("list", lambda s: s.set("people", ["a@x.test", "b@x.test"])),
        ForEachStep(
            "mail",
            Workflow("one", [ActionStep("email", lambda s: to_each(s.item)(s)), Step("keep", keep_status)]),
            items_key="people",
            result_key="sent",
        ),
    ],
)


@pytest.mark.parametrize("reject_first", [True, False])
@pytest.mark.parametrize(("workflow", "ending"), [(SIDE_BY_SIDE, "cancelled"), (EACH, "completed")])
def test_two_actions_are_decided_apart(requester, approver, smtp, workflow, ending, reject_first):
    trial = run(workflow, user=requester)
    a, b = sorted(actions_of(trial), key=lambda action: action.recipients)
    moves = [lambda: decisions.reject(a, approver, 1, "Not A"), lambda: decisions.approve(b, approver, 1, "B is fine")]
    first, second = moves if reject_first else reversed(moves)

    first()
    drain()
    assert trial.status == "waiting"
    second()
    drain()

    assert (statuses(a), statuses(b)) == ([*ASKED, "rejected"], ASKED + SENT)
    assert (a.decisions.get().reason, b.decisions.get().reason) == ("Not A", "B is fine")
    assert (len(smtp.to("a@x.test")), len(smtp.to("b@x.test")), trial.status) == (0, 1, ending)
    assert trial.state.get("sent") == ([None, "completed"] if workflow is EACH else None)


def redraft(state):
    last = state.action("email")
    return Email(**{**LETTER, "body": f"Now: {last.reason}" if last else "First try"})


@pytest.mark.parametrize("on_send_back", [None, "think"])
def test_two_send_backs_give_three_drafts_and_one_mail(requester, approver, smtp, on_send_back):
    steps = [Step("think", lambda s: None), ActionStep("email", redraft, on_send_back=on_send_back, then=END)]
    trial = run(Workflow("mail", steps), user=requester)
    for reason in ("shorter", "kinder"):
        decisions.send_back(actions_of(trial)[-1], approver, 1, reason)
        drain()
    first, second, third = actions_of(trial)

    with pytest.raises(Conflict, match="approver already sent this back"):
        decisions.approve(first, approver, 1)
    assert fresh(third).status == "pending_approval"
    decisions.approve(third, approver, 1)
    drain()

    assert statuses(first) == statuses(second) == [*ASKED, "sent_back"]
    assert [message.text for message in smtp.to(OPS)] == ["Now: kinder"]
    assert trial.path.count("think") == (3 if on_send_back else 1)


def test_send_backs_are_bounded(requester, approver):
    trial = run(Workflow("mail", [ActionStep("email", redraft, max_send_backs=1)]), user=requester)
    decisions.send_back(actions_of(trial)[0], approver, 1, "shorter")
    drain()
    with pytest.raises(Conflict, match="as often as its workflow allows"):
        decisions.send_back(actions_of(trial)[1], approver, 1, "shorter still")
    assert statuses(actions_of(trial)[1]) == ASKED
    assert not actions_of(trial)[1].decisions.exists()


def approve_all(trial, approver):
    while waiting := Action.objects.waiting_for(approver).first():
        decisions.approve(waiting, approver, waiting.version)
        trial.proceed()


def test_a_later_failure_withdraws_the_task_and_leaves_the_email(requester, approver, smtp):
    steps = [ActionStep("task", lambda s: Task(title="Call")), ActionStep("email", letter), Step("book", broken)]
    trial = run(Workflow("mail", steps), user=requester)
    approve_all(trial, approver)

    task, email = actions_of(trial)
    assert (statuses(task), statuses(email)) == ([*ASKED, *SENT, "compensating", "compensated"], ASKED + SENT)
    assert (trial.status, Todo.objects.kept().count(), len(smtp.to(OPS))) == ("failed", 0, 1)


def test_a_cancellation_does_not_undo_an_approved_task(requester, approver):
    trial = run(Workflow("mail", [ActionStep("task", lambda s: Task(title="Call")), ActionStep("email", letter)]))
    decisions.approve(actions_of(trial)[0], approver, 1)
    trial.proceed().cancel()
    assert (trial.status, Todo.objects.kept().count()) == ("cancelled", 1)


def test_retrying_a_run_never_repeats_its_email(requester, approver, smtp):
    trial = run(Workflow("mail", [ActionStep("email", letter), Step("book", broken)]), user=requester)
    approve_all(trial, approver)
    trial.retry()
    assert (trial.status, len(actions_of(trial)), len(smtp.to(OPS))) == ("failed", 1, 1)


@pytest.mark.parametrize("sent_first", [True, False])
def test_a_retried_run_takes_up_the_action_that_was_retried_by_hand(requester, approver, smtp, sent_first):
    smtp.refuse(OPS)
    trial = run(one_email(), user=requester)
    approve_all(trial, approver)
    [action] = actions_of(trial)
    assert (trial.status, action.status) == ("failed", "failed")

    smtp.refused.clear()
    decisions.retry(action, approver, 1)
    if sent_first:
        drain()
    trial.retry()

    assert (trial.status, actions_of(trial), len(smtp.to(OPS))) == ("completed", [action], 1)


def test_a_failed_action_cannot_be_retried_once_its_run_has_asked_again(requester, approver, smtp):
    smtp.refuse(OPS)
    trial = run(one_email(), user=requester)
    approve_all(trial, approver)
    with pytest.raises(Conflict, match="a newer action has taken its place"):
        decisions.retry(actions_of(trial.retry())[0], approver, 1)
