from queue import Queue
from threading import Semaphore

from project.stack.threads import Threads
from tests.support.servers import wait_for
from workflows.engine.turns import Turn


def test_work_that_is_put_ahead_takes_a_spare_thread_or_else_the_next_that_is_free():
    begun, may_end, message_may_end = Queue(), Semaphore(0), Semaphore(0)
    threads = Threads(4, lambda branch_id: (begun.put(branch_id), may_end.acquire(timeout=10)))
    for _ in range(4):
        threads.start(lambda: message_may_end.acquire(timeout=10))

    for _ in range(2):
        threads.put_ahead([Turn(1, may_use_spare=False), Turn(2, may_use_spare=True)])
    assert (begun.get(timeout=10), threads.busy) == (2, 5)

    message_may_end.release()
    wait_for(lambda: threads.busy == 4, "one message's work to end")
    assert begun.empty()
    message_may_end.release()
    assert begun.get(timeout=10) == 1
    assert threads.busy == 4
    may_end.release(2)
    message_may_end.release(2)
