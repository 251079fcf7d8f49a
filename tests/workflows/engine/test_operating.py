import threading

import pytest
from django.contrib.auth.models import Group
from django.db import connection

from tests.workflows.engine.script import Script, fails, sets
from workflows import Parallel, QuestionStep, Step, Workflow
from workflows.definitions import registry
from workflows.engine import reruns, runs
from workflows.models import Run
from workflows.support import correlation
from workflows.support.refusals import Conflict, Invalid, NotAllowed
from workflows.testing import Trial, run

pytestmark = pytest.mark.django_db


def deploy(*steps, **options):
    return registry.add(Workflow("w", steps, **options), replace=True)


def test_a_retry_keeps_finished_work():
    first, second = Script(1, key="a"), Script(RuntimeError(), 2, key="b")
    trial = run(Workflow("w", [Step("a", first), Step("b", second)])).retry()

    assert (trial.status, trial.state, trial.error, first.calls) == ("completed", {"a": 1, "b": 2}, "", 1)
    assert len(set(second.keys)) == 1
    for refused in (trial.retry, trial.cancel):
        with pytest.raises(Conflict):
            refused()


def test_a_queued_run_is_cancelled_before_it_starts(requester):
    trial = Trial(runs.start(deploy(sets("a")), requester)).cancel().cancel()

    assert (trial.status, trial.path, trial.error) == ("cancelled", [], "Cancelled by requester.")


def test_one_key_is_one_run_for_each_person(requester, outsider):
    workflow = deploy(sets("a"))
    first = runs.start(workflow, requester, {"a": 1, "b": 2}, idempotency_key="k")

    assert runs.start(workflow, requester, {"b": 2, "a": 1}, idempotency_key="k") == first
    assert runs.start(workflow, outsider, {"a": 1, "b": 2}, idempotency_key="k") != first
    with pytest.raises(Conflict):
        runs.start(workflow, requester, {"a": 9}, idempotency_key="k")


@pytest.mark.django_db(transaction=True)
def test_a_double_click_is_one_run(requester):
    workflow, together, started = deploy(sets("a")), threading.Barrier(6), []

    def click():
        together.wait()
        started.append(runs.start(workflow, requester, idempotency_key="k").pk)
        connection.close()

    threads = [threading.Thread(target=click) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert started == [Run.objects.get().pk] * 6


def test_a_workflow_limits_who_may_start_it(requester, approver, admin, auditor):
    Group.objects.create(name="finance").user_set.add(requester, approver)
    workflow = deploy(sets("a"), role="reviewer", group="finance")

    assert runs.start(workflow, approver).status == "queued"
    for user in (requester, admin, auditor):
        with pytest.raises(NotAllowed):
            runs.start(workflow, user)


def test_a_step_knows_its_correlation_id():
    trial = run(Workflow("w", [Step("a", lambda s: s.set("id", correlation.current()))]))

    assert trial.state == {"id": trial.run.public_id}


def test_running_again_from_a_step_keeps_what_came_before(requester):
    def find(state):
        state.add_evidence(query="SELECT 1", result=1)
        state.set("found", 1)

    def use(state):
        state.result = [state.get("found"), [one.query for one in state.evidence], state.idempotency_key]

    first = run(deploy(Parallel(Step("find", find)), Step("use", use)), user=requester)
    second = Trial(reruns.rerun(first.run, requester, "use")).proceed()
    third = Trial(reruns.rerun(second.run, requester, "use")).proceed()

    assert (second.path, second.run.parent, second.run.is_rerun) == (["use"], first.run, True)
    assert first.result[:2] == second.result[:2] == third.result[:2] == [1, ["SELECT 1"]]
    assert first.result[2] != second.result[2]


def test_running_again_cannot_start_past_what_was_reached_or_undone(requester):
    trial = run(deploy(sets("a"), sets("b", compensate=Script(1)), fails("c"), sets("d")), user=requester)

    assert list(reruns.starting_points(trial.run)) == ["a", "b"]
    with pytest.raises(Invalid):
        reruns.rerun(trial.run, requester, "c")


def test_a_waiting_run_takes_up_a_harmless_edit():
    trial = run(deploy(sets("a"), QuestionStep("q", "?"), sets("b")))
    deploy(sets("a2"), QuestionStep("q", "?"), sets("added"), Step("b", Script("new"), retries=3))

    assert trial.answer("yes").path == ["a", "q", "added", "b"]
    assert trial.state["value"] == "new"


def test_a_renamed_next_step_stops_the_run_visibly_and_a_retry_goes_on_with_the_answer():
    undone = []
    trial = run(deploy(sets("a", compensate=undone.append), QuestionStep("q", "?"), sets("b")))
    deploy(sets("a", compensate=undone.append), QuestionStep("q", "?"), sets("renamed"))

    assert (trial.answer("yes").status, undone) == ("failed", [])
    assert "The workflow changed while this run waited. The step “b” was renamed" in trial.error
    assert trial.retry().state == {"a": True, "q": "yes", "renamed": True}


def test_a_change_is_noticed_from_inside_a_branch():
    trial = run(deploy(Parallel(QuestionStep("q1", "1?"), QuestionStep("q2", "2?")), sets("b")))
    deploy(Parallel(QuestionStep("q1", "1?"), QuestionStep("q2", "2?")), sets("renamed"))

    assert (trial.answer("one").status, trial.questions) == ("failed", [])
    assert trial.retry().answer("two").state == {"q1": "one", "q2": "two", "renamed": True}


def test_a_run_whose_own_step_is_gone_can_only_be_run_again(requester):
    trial = run(deploy(sets("a"), QuestionStep("q", "?")), user=requester)
    deploy(sets("a"), sets("b"))

    with pytest.raises(Conflict, match="Run it again"):
        trial.answer("yes").retry()
    assert Trial(reruns.rerun(trial.run, requester, "a")).proceed().path == ["a", "b"]


def test_a_new_gate_behind_a_waiting_run_is_not_bypassed(requester):
    trial = run(deploy(sets("a"), QuestionStep("q", "?"), sets("send")), user=requester)
    deploy(sets("a"), sets("verify"), QuestionStep("q", "?"), sets("send"), only_through={"send": "verify"})

    assert "would reach “send” without passing “verify”" in trial.answer("yes").error
    with pytest.raises(Conflict):
        trial.retry()
    with pytest.raises(Conflict):
        reruns.rerun(trial.run, requester, "q")
