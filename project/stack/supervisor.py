"""Keeps `up`'s children running. Each is an ordinary command, so a large installation runs the very same code."""

import logging
import subprocess
import sys
import threading
import time
from dataclasses import dataclass

log = logging.getLogger(__name__)

STOP_SECONDS = 15
# A child that dies sooner than this is restarted ever more slowly, up to the longest pause.
STEADY_SECONDS = 5
LONGEST_PAUSE_SECONDS = 5


@dataclass
class Child:
    arguments: list[str]
    inherits: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None
    start_at: float = 0
    pause: float = 0

    def keep_running(self) -> None:
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            log.warning("“%s” ended with code %s; restarting it", " ".join(self.arguments), self.process.returncode)
            self.process.communicate()
            steady = now - self.start_at > STEADY_SECONDS
            self.pause = 0 if steady else min(self.pause * 2 or 0.25, LONGEST_PAUSE_SECONDS)
            self.process, self.start_at = None, now + self.pause
        if not self.process and now >= self.start_at:
            command = [sys.executable, sys.argv[0], *self.arguments, "--supervised"]
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=self.inherits)
            self.start_at = now


def supervise(children: list[Child], stop: threading.Event, restart: threading.Event | None = None) -> None:
    try:
        while not stop.is_set():
            if restart and restart.is_set():
                restart.clear()
                _stop(children)
            for child in children:
                child.keep_running()
            stop.wait(0.2)
    finally:
        _stop(children)


def _stop(children: list[Child]) -> None:
    processes = [child.process for child in children if child.process]
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        try:
            process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
    for child in children:
        child.process = None
