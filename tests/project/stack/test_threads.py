from queue import Queue
from threading import Semaphore

from project.stack.threads import Threads
from workflows.engine.turns import Turn


def test_work_that_is_put_ahead_takes_a_spare_thread_or_else_the_next_that_is_free():
    begun, may_end = Queue(), Semaphore(0)
    threads = Threads(4, lambda branch_id: (begun.put(branch_id), may_end.acquire(timeout=10)))
    for_messages = [threads.take() for _ in range(4)]

    for _ in range(2):
        threads.put_ahead([Turn(1, may_use_spare=False), Turn(2, may_use_spare=True)])
    assert (begun.get(timeout=10), threads.busy) == (2, 5)

    threads.give_back(for_messages.pop())
    assert threads.busy == 4
    threads.give_back(for_messages.pop())
    assert (begun.get(timeout=10), threads.busy) == (1, 4)
    may_end.release(2)
