import pytest

from tests.support.servers import wait_for
from tests.workflows.agents.replies import calling, results

FLOWS = '''
import time
from pathlib import Path

from workflows import AgentStep, Step, Workflow


def note(word):
    with open("trail", "a") as trail:
        print(word, file=trail)


def wait_until(condition):
    while not condition(Path("trail").read_text().split()):
        time.sleep(0.02)


def meet(me: str, other: str):
    """Ends only if the other call is running too."""
    note(me)
    wait_until(lambda trail: other in trail)
    return f"{me} met {other}"


def dig():
    """Ends only on its second try."""
    note("dig")
    wait_until(lambda trail: trail.count("dig") > 1)
    return "gold"


def report(state):
    state.result = state.get("work")


agent = Workflow("agent", [AgentStep("work", lambda s: f"It is {s.now}.", [meet, dig]), Step("report", report)])
'''


@pytest.mark.once
def test_tools_overlap_and_a_crash_repeats_only_the_call_in_flight(stack, claude):
    together = calling(("meet", {"me": "a", "other": "b"}), ("meet", {"me": "b", "other": "a"}))
    claude.say(together, calling(dig={}), "Found gold.")
    trail = stack.folder / "trail"
    trail.touch()
    stack.write_workflows(FLOWS).start("web", "runs", "scheduler", COUNTERSIGN_LEASE_SECONDS="4", **claude.env)

    run = stack.start_run("agent")
    wait_for(lambda: "dig" in trail.read_text(), "the second turn's tool")
    stack.restart("runs")

    assert stack.wait_for_run(run)["result"] == "Found gold."
    assert sorted(trail.read_text().split()) == ["a", "b", "dig", "dig"]
    assert len(claude.requests) == 3
    assert [result["content"] for result in results(claude, 1) + results(claude, 2)] == ["a met b", "b met a", "gold"]
