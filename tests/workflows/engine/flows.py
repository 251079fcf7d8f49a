"""Workflows for real workers. Each step leaves a line in a file, so tests count what really ran."""

import os
import signal
import subprocess
import time
from pathlib import Path

from approvals import ActionStep, Email
from workflows import ForEachStep, Parallel, QuestionStep, Step, Workflow


def mark(state, name):
    """Returns how many times this run has now left this mark."""
    trail = Path(f"{state.run.public_id}.trail")
    with trail.open("a") as lines:
        lines.write(f"{name}\n")
    return trail.read_text().split().count(name)


def marks(name, **options):
    return Step(name, lambda state: mark(state, name), **options)


def until_released(state):
    """The first attempt waits for the test. Any later one returns at once."""
    number = mark(state, "held")
    while number == 1 and not Path("released").exists():
        time.sleep(0.02)
    state.result = f"attempt {number}"


def fails_once(state):
    if mark(state, "flaky") == 1:
        raise TimeoutError


def reads_the_database(state):
    until_released(state)
    state.check_budget()


def poison(state):
    mark(state, "poison")
    os.kill(os.getpid(), signal.SIGKILL)


def spins(state):
    child = subprocess.Popen(["sleep", "600"])
    Path("spinning").write_text(f"{os.getpid()} {child.pid}")
    state.set("late", True)
    sum(range(10**12))  # Holds the interpreter's lock, so no thread or signal handler could stop it.


def meet(name, state):
    """Passes only if the other party is running at the same time."""
    mark(state, name)
    deadline = time.monotonic() + 20
    while len(Path(f"{state.run.public_id}.trail").read_text().split()) < 4:
        assert time.monotonic() < deadline
        time.sleep(0.02)


held = Workflow("held", [marks("first"), Step("held", until_released), marks("last")])
reading = Workflow("reading", [Step("held", reads_the_database)], max_tokens=1)
flaky = Workflow("flaky", [Step("flaky", fails_once, retries=1, retry_delay=3), marks("last")])
poisonous = Workflow("poisonous", [Step("poison", poison)])
stuck = Workflow("stuck", [Step("spin", spins, timeout=1)])
prompt = Workflow("prompt", [Step("quick", lambda s: setattr(s, "result", s.add_usage(3, 4) or s.input), timeout=30)])
asks = Workflow("asks", [marks("first"), QuestionStep("question", "Go on?"), marks("last")])
mails = Workflow(
    "mails", [ActionStep("email", lambda s: Email(to=["ops@example.com"], subject="Hi", body="Hello")), marks("last")]
)
overlapping = Workflow(
    "overlapping",
    [
        Step("load", lambda s: s.set("items", ["c", "d"])),
        Parallel(Step("a", lambda s: meet("a", s)), Step("b", lambda s: meet("b", s)), ForEachStep("e", meet, "items")),
    ],
)


chatty = Workflow("chatty", [Step("here", lambda s: print("one")), Step("apart", lambda s: print("two"), timeout=60)])
