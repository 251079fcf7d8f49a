from queue import Queue
from threading import Barrier, Semaphore, get_ident
from time import sleep

import pytest

from project.stack.threads import Threads
from tests.support.servers import wait_for
from workflows.engine.turns import Turn


def test_work_that_is_put_ahead_takes_a_spare_thread_or_else_the_next_that_is_free():
    begun, may_end, message_may_end = Queue(), Semaphore(0), Semaphore(0)
    jobs = {"ahead": lambda pk: (begun.put(pk), may_end.acquire(timeout=10))}
    jobs["message"] = lambda pk: message_may_end.acquire(timeout=10)
    threads = Threads(4, lambda job, pk: jobs[job](pk))
    for _ in range(4):
        threads.start("message", 0)

    for _ in range(2):
        threads.put_ahead([Turn("ahead", 1, may_use_spare=False), Turn("ahead", 2, may_use_spare=True)])
    assert (begun.get(timeout=10), threads.busy) == (2, 5)

    message_may_end.release()
    wait_for(lambda: threads.busy == 4, "one message's work to end")
    assert begun.empty()
    message_may_end.release()
    assert begun.get(timeout=10) == 1
    assert threads.busy == 4
    may_end.release(2)
    message_may_end.release(2)


@pytest.mark.parametrize(("job", "is_news"), [("drive", True), ("chat notice", False)])
def test_only_a_branch_that_ends_has_the_backlog_counted_again_at_once(job, is_news):
    """A chore that another thread is at returns at once and stays due, and would have it counted without end."""
    threads = Threads(4, lambda job, pk: None)
    threads.put_ahead([Turn(job, 1)])
    wait_for(lambda: not threads.busy, "it to end")
    assert threads.has_news.is_set() == is_news


def test_a_burst_of_quick_jobs_shares_a_few_threads_and_slow_ones_get_them_all(monkeypatch):
    used, all_begun = set(), Barrier(17)
    threads = Threads(
        16, lambda job, pk: all_begun.wait(10) if job == "slow" else used.add(get_ident()) or sleep(0.001)
    )
    with monkeypatch.context() as patient:
        patient.setattr("project.stack.threads.WARM_SECONDS", 10)
        for pk in range(100):
            threads.start("quick", pk)
    assert len(used) <= 4

    for pk in range(16):
        threads.start("slow", pk)
    all_begun.wait(10)
