"""`approvals.testing`, as a workflow's author uses it."""

from approvals import ActionStep, Email, Task, testing
from approvals.models import Policy
from tests.support.approvals import LETTER, group_of
from workflows import PermanentError, QuestionStep, Step, Workflow
from workflows.todos.models import Todo

MAIL = Workflow("mail", [ActionStep("email", lambda s: Email(**LETTER))])


def test_decisions_are_scripted_and_nothing_leaves(smtp, approver):
    trial = testing.run(MAIL, decisions={"email": [testing.send_back("Shorter"), testing.approve(subject="Short")]})
    assert [action.status for action in trial.actions] == ["sent_back", "completed"]
    assert [effect.subject for effect in trial.effects] == ["Short"]
    assert (trial.status, smtp.messages) == ("completed", [])


def test_an_unscripted_action_waits_to_be_decided():
    trial = testing.run(MAIL)
    assert (trial.status, [email.subject for email in trial.pending]) == ("waiting", ["Today"])
    assert (trial.decide(testing.reject("No")).status, trial.effects) == ("cancelled", [])


def test_expiry_and_failure_can_be_scripted():
    assert testing.run(MAIL, decisions={"email": testing.expire()}).actions[0].status == "expired"
    trial = testing.run(MAIL, decisions={"email": testing.approve()}, results={"email": PermanentError("550")})
    assert (trial.status, trial.effects) == ("failed", [])


def test_approving_finds_as_many_reviewers_as_the_policy_wants():
    Policy.objects.create(kind="email", group=group_of("finance"), quorum=2)
    trial = testing.run(MAIL, decisions={"email": testing.approve()})
    assert (trial.actions[0].decisions.count(), len(trial.effects)) == (2, 1)


def test_questions_and_undoing_are_rehearsed_too():
    steps = [
        ActionStep("task", lambda s: Task(title="Call")),
        QuestionStep("sure", "Go on?", key="sure"),
        Step("book", lambda s: 1 / 0),
    ]
    trial = testing.run(Workflow("task", steps), decisions={"task": testing.approve()}, answers={"sure": "yes"})
    assert (len(trial.effects), len(trial.undone), Todo.objects.count()) == (1, 1, 0)


def test_a_kind_can_be_really_carried_out():
    flow = Workflow("task", [ActionStep("task", lambda s: Task(title="Call"))])
    trial = testing.run(flow, decisions={"task": testing.approve()}, really=[Task])
    assert (len(trial.effects), Todo.objects.get().title) == (1, "Call")
