"""Driving one run inside a command, so that it works without `up`. Any workers that are up may share the work."""

import threading
import time
from collections.abc import Callable, Sequence

from django.db import connection

from workflows.engine import driver, leases, progress, questions, waits, withdrawals
from workflows.models import Branch, Run, Wait
from workflows.runtime import heartbeat
from workflows.runtime.jobs import without_broker
from workflows.support import clock

THREADS = 8


def follow(run: Run, on_news: Callable[[Run], None] = lambda run: None, answers: Sequence[str] = ()) -> Run:
    """Return the run when it has ended, or when nothing more can happen until a person acts.

    Its requester gives the `answers`, in order, to the questions that it asks.
    """
    run = _until_it_waits(run, on_news)
    for text in answers:
        if question := run.waits.filter(kind="question", status=Wait.Status.OPEN).order_by("id").first():
            with without_broker():
                questions.answer(question, run.requester, text)
            run = _until_it_waits(run, on_news)
    return run


def _until_it_waits(run: Run, on_news: Callable[[Run], None]) -> Run:
    threads: dict[int, threading.Thread] = {}
    seen = ""
    with without_broker():
        try:
            while True:
                leases.recover_lapsed()
                waits.expire_due()
                withdrawals.work_through()
                threads = {branch_id: thread for branch_id, thread in threads.items() if thread.is_alive()}
                due = run.branches.filter(status=Branch.Status.READY, due_at__lte=clock.now()).exclude(pk__in=threads)
                for branch_id in due.values_list("pk", flat=True)[: THREADS - len(threads)]:
                    threads[branch_id] = threading.Thread(target=_drive, args=(branch_id,), daemon=True)
                    threads[branch_id].start()
                run.refresh_from_db()
                if (mark := progress.of(run)) != seen:
                    seen = mark
                    on_news(run)
                if run.is_over or (not threads and _needs_a_person(run)):
                    return run
                time.sleep(0.05)
        except KeyboardInterrupt:
            heartbeat.shut_down(grace_seconds=0)
            raise


def _needs_a_person(run: Run) -> bool:
    busy = run.branches.filter(status__in=[Branch.Status.READY, Branch.Status.RUNNING])
    open_waits = run.waits.filter(status="open")
    return open_waits.exists() and not open_waits.filter(kind="timer").exists() and not busy.exists()


def _drive(branch_id: int) -> None:
    try:
        driver.drive(branch_id)
    finally:
        connection.close()
