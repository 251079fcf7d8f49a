"""When the scheduler repeats a message."""

import threading
from contextlib import nullcontext

import pytest

from workflows import Step, Workflow
from workflows.definitions import registry
from workflows.engine import runs
from workflows.models import Process
from workflows.runtime import jobs, sweep
from workflows.support import clock


@pytest.mark.parametrize(("backlog", "seconds"), [(False, [0, 2, 6]), (True, [5, 7, 11])])
def test_a_due_row_is_published_ever_less_often_and_later_behind_a_backlog(requester, monkeypatch, backlog, seconds):
    runs.start(registry.add(Workflow("one", [Step("a", print)]), replace=True), requester)
    Process.objects.create(name="worker", duty=jobs.RUNS, seen_at=clock.now())
    waker, published = sweep.Waker(), []
    monkeypatch.setattr(sweep, "has_backlog", lambda queue: backlog)
    monkeypatch.setattr(jobs.Job, "publish", lambda job, row: published.append(sweep.time.monotonic()) or True)

    for second in range(12):
        with monkeypatch.context() as patch:
            patch.setattr(sweep.time, "monotonic", lambda second=second: second)
            waker()

    assert published == seconds


def test_a_long_pass_holds_up_no_other(monkeypatch):
    begun, stop, overlapped = threading.Event(), threading.Event(), []
    monkeypatch.setattr(sweep, "PASSES", {})
    monkeypatch.setattr(sweep, "APART", set())
    monkeypatch.setattr(sweep, "Waker", lambda: stop.set)
    monkeypatch.setattr(sweep.clock, "sync", lambda: None)
    monkeypatch.setattr(sweep.room, "require", lambda: None)
    monkeypatch.setattr(sweep.presence, "announcing", nullcontext)
    sweep.register(lambda: (begun.set(), stop.wait(10), begun.clear()), every=0, apart=True)
    sweep.register(lambda: overlapped.append(begun.wait(10)), every=0)

    sweep.run_scheduler(stop)

    assert overlapped == [True]
