import pytest

from tests.workflows.engine.script import Script, attempts, fails, sets
from workflows import END, ForEachStep, Parallel, QuestionStep, Route, Step, Workflow
from workflows.definitions import registry
from workflows.engine import driver, leases, runs
from workflows.engine.execution import MAX_RECOVERIES
from workflows.support.refusals import Conflict
from workflows.testing import Trial, run

pytestmark = pytest.mark.django_db


@pytest.fixture
def undone():
    return []


@pytest.fixture
def books(undone):
    return lambda name, **options: sets(name, compensate=lambda state: undone.append(name), **options)


def test_a_failure_undoes_finished_steps_in_reverse(books, undone):
    steps = [books("flight"), Parallel(books("hotel"), books("car")), fails("pay", compensate=undone.append)]
    trial = run(Workflow("w", steps))

    assert (trial.status, undone) == ("failed", ["car", "hotel", "flight"])
    assert list(trial.run.attempts.filter(kind="undo").values_list("status", flat=True)) == ["completed"] * 3
    assert trial.path == ["flight", "hotel", "car", "pay"]
    with pytest.raises(Conflict, match="was undone"):
        trial.retry()


def test_cancelling_undoes_and_completing_does_not(books, undone):
    workflow = Workflow("w", [books("flight"), QuestionStep("q", "Sure?")])
    assert (run(workflow, answers={"q": "yes"}).status, undone) == ("completed", [])

    assert (run(workflow).cancel().status, undone) == ("cancelled", ["flight"])


def test_each_visit_and_item_is_undone_with_the_state_that_it_left(undone):
    count = Step(
        "count",
        lambda s: s.set("n", s.get("n", 0) + 1),
        compensate=lambda s: undone.append(s.get("n")),
        max_visits=2,
        then=Route(lambda s: "count" if s.get("n") < 2 else "items", to=["count", "items"]),
    )
    each = ForEachStep(
        "e", lambda item, s: item.upper(), "items", compensate=lambda item, s: undone.append(item + s.result)
    )
    run(Workflow("w", [count, Step("items", Script(["a", "b"], key="items")), each, fails("end")]))

    assert undone == ["bB", "aA", 2, 1]


def test_a_compensation_that_keeps_failing_asks_a_person_before_the_rest_go_on(books, undone, admin):
    refund = Script(*[OSError("bank is down")] * 3, 1)
    trial = run(Workflow("w", [books("flight"), sets("pay", compensate=refund), fails("end")]))
    assert (trial.status, undone, refund.calls) == ("compensating", [], 3)
    assert trial.questions == ["Undoing “pay” failed: OSError: bank is down"]

    trial.answer("Try again", user=admin)
    assert (trial.status, undone, refund.calls) == ("failed", ["flight"], 4)
    assert len(set(refund.keys)) == 1


def test_an_undo_whose_worker_keeps_dying_is_put_to_a_person(requester):
    workflow = registry.add(Workflow("w", [sets("pay", compensate=Script(None)), fails("end")]), replace=True)
    trial = Trial(runs.start(workflow, requester))
    driver.drive(trial.run.branches.get().pk)
    undo = trial.run.branches.exclude(undoes=None).get()
    for _ in range(MAX_RECOVERIES + 1):
        leases.release(leases.claim(undo.pk)[1], crashed=True)

    assert "Undoing “pay” failed: Its worker died" in trial.proceed().questions[0]


def test_a_person_may_say_that_they_undid_it_by_hand():
    trial = run(Workflow("w", [sets("pay", compensate=Script(OSError())), fails("end")]))

    assert trial.answer("I have dealt with it by hand").status == "failed"
    assert trial.warnings == ["tester undid “pay” by hand."]


def test_cancelling_waits_for_a_step_that_would_have_to_be_undone(undone):
    def book(state):
        assert runs.cancel(state.run, state.user).status == "running"

    trial = run(Workflow("w", [Step("book", book, compensate=lambda s: undone.append("book")), sets("never")]))

    assert (trial.status, trial.path, undone) == ("cancelled", ["book"], ["book"])


def test_cancelling_drops_a_running_step_at_once_when_nothing_is_undone():
    def slow(state):
        assert runs.cancel(state.run, state.user).status == "cancelled"
        state.set("late", True)

    trial = run(Workflow("w", [Step("slow", slow, then=Route(lambda s: "never", to=["never", END])), sets("never")]))

    assert (trial.status, trial.state, attempts(trial)) == ("cancelled", {}, [("slow", "cancelled")])
