from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group
from django.core.validators import validate_email
from pydantic import TypeAdapter

from tests.workflows.engine.script import attempts, sets
from workflows import END, MissingInput, QuestionStep, SleepStep, Step, Workflow
from workflows.engine import access, questions
from workflows.support.refusals import Conflict, Invalid, NotAllowed
from workflows.testing import advance, run

pytestmark = pytest.mark.django_db


def test_a_sleep_holds_no_worker_and_ends_on_time():
    trial = run(Workflow("w", [SleepStep("nap", timedelta(days=2)), sets("after")]))
    advance(timedelta(hours=47))
    assert (trial.status, trial.run.branches.get().lease_until) == ("waiting", None)

    advance(timedelta(hours=1))
    assert trial.path == ["nap", "after"]


def test_a_sleep_can_last_until_a_time():
    trial = run(Workflow("w", [SleepStep("nap", lambda s: s.now + timedelta(minutes=5))]))
    advance(290)
    assert trial.status == "waiting"
    advance(10)
    assert trial.status == "completed"


def test_an_answer_is_validated_and_stored_with_its_type():
    trial = run(Workflow("w", [QuestionStep("ask", "How much?", key="amount", validate=Decimal)]))
    for wrong in ("lots", "  ", "9" * 10_001):
        with pytest.raises(Invalid):
            trial.answer(wrong)

    assert trial.answer(" 12.50 ").state == {"amount": Decimal("12.50")}


def test_a_validator_that_only_checks_leaves_the_answer_as_typed():
    trial = run(Workflow("w", [QuestionStep("to", "Address?", validate=validate_email)]))

    assert trial.answer("mei@example.com").state == {"to": "mei@example.com"}


@pytest.mark.parametrize(
    ("validate", "told"),
    [
        (int, "That is not a whole number."),
        (lambda text: float(text) / 100, "That is not a number."),
        (TypeAdapter(date).validate_python, "This must be a date, such as 2027-01-31."),
        ({}.__getitem__, "That answer could not be checked. KeyError: 'lots'"),
    ],
)
def test_a_refused_answer_is_explained_in_plain_words(validate, told):
    trial = run(Workflow("w", [QuestionStep("q", "?", validate=validate)]))
    with pytest.raises(Invalid) as refusal:
        trial.answer("lots")

    assert (str(refusal.value), trial.questions) == (told, ["?"])


def test_only_an_offered_choice_is_taken():
    trial = run(Workflow("w", [QuestionStep("period", "When?", choices=["本週", "上個月"])]))
    with pytest.raises(Invalid, match="Choose one of: 本週, 上個月"):
        trial.answer("never")

    assert trial.answer("上個月").state == {"period": "上個月"}


def test_the_first_answer_stands(requester):
    trial = run(Workflow("w", [QuestionStep("q", "?")]), user=requester)
    wait, other_tab = trial.run.waits.get(), trial.run.waits.get()
    questions.answer(wait, requester, "first")

    with pytest.raises(Conflict, match="requester has already answered: first"):
        questions.answer(other_tab, requester, "second")
    assert trial.proceed().state == {"q": "first"}


def test_a_groups_question_is_for_its_members_who_may_then_see_the_run(requester, outsider, approver):
    Group.objects.create(name="warehouse").user_set.add(outsider)
    trial = run(Workflow("w", [QuestionStep("q", "Returned?", group="warehouse")]), user=requester)

    assert [bool(questions.waiting_for(user)) for user in (requester, outsider, approver)] == [False, True, False]
    assert [bool(access.visible_runs(user)) for user in (requester, outsider, approver)] == [True, True, False]
    with pytest.raises(NotAllowed):
        trial.answer("yes", user=requester)
    assert trial.answer("yes", user=outsider).status == "completed"


def test_a_question_for_a_group_that_does_not_exist_says_so():
    assert "no group called “nobody”" in run(Workflow("w", [QuestionStep("q", "?", group="nobody")])).error


def test_an_unanswered_question_fails_the_run_without_undoing_and_a_retry_asks_again():
    undone = []
    trial = run(Workflow("w", [sets("a", compensate=undone.append), QuestionStep("q", "Go?", deadline=60)]))
    advance(61)
    assert (trial.status, undone) == ("failed", [])

    assert trial.retry().answer("yes").status == "completed"


def test_a_deadline_may_lead_elsewhere():
    trial = run(Workflow("w", [QuestionStep("q", "?", deadline=60, on_expire="assume", then=END), sets("assume")]))
    advance(61)

    assert (trial.status, trial.path) == ("completed", ["q", "assume"])


def test_missing_input_is_asked_for_once_even_if_the_step_then_has_to_retry():
    tries = []

    def report(state):
        if not state.has("period"):
            raise MissingInput("period", "Which period?", choices=["week", "month"])
        tries.append(state.get("period"))
        if len(tries) == 1:
            raise TimeoutError

    trial = run(Workflow("w", [Step("report", report, retries=1)]), answers={"report": "week"})

    assert (tries, trial.path) == (["week", "week"], ["report"])
    assert attempts(trial, "report") == ["continued", "failed", "completed"]
