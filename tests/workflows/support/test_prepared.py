"""Prepared statements give what the ORM gives, and the one-statement commit obeys the fence."""

import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.forms import model_to_dict

from workflows import Step, Workflow
from workflows.definitions import registry
from workflows.engine import commit_sql, leases, runs
from workflows.engine.execution import Goto, Record
from workflows.engine.locks import lock_run
from workflows.models import Attempt, Branch, Run
from workflows.runtime.jobs import without_broker
from workflows.support import clock, prepared


@pytest.fixture
def claimed(requester):
    workflow = registry.add(Workflow("two", [Step("a", print), Step("b", print)]), replace=True)
    with without_broker():
        return leases.claim(runs.start(workflow, requester, {"名": "100% 'sure'"}).branches.get().pk)


def test_rows_come_back_as_the_orm_gives_them(claimed):
    run, branch, attempt = claimed
    find = prepared.query(lambda pk, by: Branch.objects.filter(pk=pk, due_at__lte=by).select_related("attempt"))

    [found] = find(branch.pk, clock.now())

    assert model_to_dict(found) == model_to_dict(Branch.objects.get())
    assert model_to_dict(found.attempt) == model_to_dict(Attempt.objects.get())
    assert (found.attempt.pk, found.attempt.started_at) == (attempt.pk, attempt.started_at)
    assert model_to_dict(run) == model_to_dict(Run.objects.get())
    assert find(branch.pk, branch.due_at - timedelta(microseconds=1)) == []


def test_an_update_changes_only_rows_that_match(claimed):
    branch = claimed[1]

    assert prepared.update(Branch, {"id": branch.pk, "status": Branch.Status.READY}, scope=["no"]) == 0
    assert prepared.update(Branch, {"id": branch.pk, "status": Branch.Status.RUNNING}, scope=["是"]) == 1
    assert Branch.objects.get().scope == ["是"]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("change", [{"fence": 99}, {"stopping": True}])
@pytest.mark.parametrize("is_last", [False, True])
def test_a_commit_that_waited_for_the_runs_lock_sees_what_happened_meanwhile(claimed, change, is_last):
    run, branch, _attempt = claimed
    committed, move = [], Goto("b", 1)

    def commit():
        if is_last:
            committed.append(commit_sql.complete_run(branch, Record("completed", move), "null", clock.now()))
        else:
            committed.append(
                commit_sql.finish_and_start_next(branch, Record("completed", move), move, "step", clock.now())
            )
        connection.close()

    worker = threading.Thread(target=commit)
    with transaction.atomic():
        lock_run(run.pk)
        worker.start()
        worker.join(0.3)
        Branch.objects.update(**change)
    worker.join()

    assert [bool(one) for one in committed] == [False]
    assert list(run.attempts.values_list("step", "status", "run__status")) == [("a", "running", "running")]


@pytest.mark.parametrize("meanwhile", ["claimed", "cancelled", "touched"])
def test_a_claim_is_judged_again_if_the_run_changed_after_it_was_read(requester, monkeypatch, meanwhile):
    workflow = registry.add(Workflow("one", [Step("a", print)]), replace=True)
    with without_broker():
        run = runs.start(workflow, requester)
    branch_id, store = run.branches.get().pk, commit_sql.claim
    interrupt = {
        "claimed": lambda: leases.claim(branch_id),
        "cancelled": lambda: runs.cancel(run, requester),
        "touched": lambda: transaction.atomic(lock_run)(run.pk),
    }[meanwhile]

    def late(*args):
        monkeypatch.setattr(commit_sql, "claim", store)
        interrupt()
        return store(*args)

    monkeypatch.setattr(commit_sql, "claim", late)

    assert bool(leases.claim(branch_id)) == (meanwhile == "touched")
    assert run.branches.get().fence == run.attempts.count() == (meanwhile != "cancelled")
