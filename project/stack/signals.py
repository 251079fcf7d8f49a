"""How a long-running process learns that it should stop."""

import os
import signal
import sys
import threading
import time
from typing import NoReturn

TIDYING_SECONDS = 3


def stop_signal(*, with_parent: bool = False) -> threading.Event:
    """An event set by SIGTERM, Ctrl-C or a closed terminal and, for a child of `up`, by `up`'s death."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            # From another thread, because the interrupted one may be holding the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    if with_parent:
        # Our standard input is a pipe from `up`, which the kernel closes however `up` dies.
        lifeline = os.dup(0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

        def watch() -> None:
            os.read(lifeline, 1)
            stop.set()

        threading.Thread(target=watch, name="lifeline", daemon=True).start()
    return stop


def exit_within(seconds: float, stop: threading.Event) -> None:
    """Once told to stop, leave by then whatever happens. Tidying up needs the database, which may never answer."""

    def watch() -> None:
        stop.wait()
        time.sleep(seconds + TIDYING_SECONDS)
        os._exit(0)

    threading.Thread(target=watch, name="last-call", daemon=True).start()


def exit_now(code: int = 0) -> NoReturn:
    """Leave without waiting for threads, which may be deep in a step that has already been handed back."""
    try:
        sys.stdout.flush()
    finally:
        os._exit(code)
