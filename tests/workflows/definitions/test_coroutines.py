"""A coroutine is truthy and does nothing until it is awaited, so one that was only called would pass for a success."""

import asyncio

import pytest
from asgiref.sync import sync_to_async

from tests.support.claude import saying
from tests.workflows.agents.replies import calling, results
from tests.workflows.engine.script import fails, sets
from workflows import (
    END,
    AgentStep,
    ConditionalStep,
    ForEachStep,
    Parallel,
    QuestionStep,
    Route,
    SleepStep,
    Step,
    Workflow,
)
from workflows.testing import advance, reset_clock, run

pytestmark = pytest.mark.django_db


def later(function):
    """As a plain function that hands back a coroutine, which no look at the function could tell."""

    async def awaited(*args):
        await asyncio.sleep(0)
        return function(*args)

    return lambda *args: awaited(*args)


def refuse(state):
    raise ValueError("The totals differ")


def generator(state):
    yield refuse(state)


async def async_generator(state):
    yield refuse(state)


@pytest.mark.parametrize(
    "check", [later(refuse), later(later(refuse)), lambda state: generator(state), lambda state: async_generator(state)]
)
def test_a_check_that_defers_its_work_still_guards_what_follows(check):
    trial = run(Workflow("w", [Step("verify", check), sets("send")], only_through={"send": "verify"}))

    assert (trial.status, trial.path) == ("failed", ["verify"])
    assert "The totals differ" in trial.error


def test_every_function_of_a_workflow_is_awaited():
    steps = [
        Step("list", later(lambda state: state.set("items", [1, 2]))),
        ConditionalStep("never", refuse, later(lambda state: False)),
        ForEachStep("double", later(lambda item, state: item * 2), "items"),
        Parallel(Step("a", lambda state: state.set("sum", 1)), Step("b", lambda state: state.set("sum", 2))),
        QuestionStep("size", later(lambda state: "Size?"), choices=later(lambda state: [7]), validate=later(int)),
        SleepStep("nap", later(lambda state: 1), then=Route(later(lambda state: END), to=["other", END])),
        sets("other"),
    ]
    trial = run(Workflow("w", steps, merge={"sum": later(lambda a, b: a + b)}))
    assert trial.questions == ["Size?"]
    trial.answer("7")
    advance(2)
    reset_clock()

    assert (trial.status, trial.state) == ("completed", {"items": [1, 2], "double": [2, 4], "sum": 3, "size": 7})


def test_compensations_are_awaited():
    undone = []
    steps = [
        Step("list", lambda state: state.set("items", [1]), compensate=later(lambda state: undone.append("list"))),
        ForEachStep("each", lambda item, state: 0, "items", compensate=later(lambda item, state: undone.append(item))),
        fails("last"),
    ]
    run(Workflow("w", steps))

    assert undone == [1, "list"]


def test_an_async_step_reaches_the_database_through_sync_to_async():
    async def count(state):
        state.result = await sync_to_async(lambda: state.warnings)()

    assert run(Workflow("w", [Step("a", lambda state: state.warn("Careful")), Step("b", count)])).result == ["Careful"]


def test_an_agents_prompt_and_tools_are_awaited(claude):
    async def double(number: int):
        """Double a number."""
        return number * 2

    claude.script.extend([calling(double={"number": 21}), saying("Done: 42.")])
    trial = run(Workflow("w", [AgentStep("work", later(lambda state: "Go."), [double])]))

    assert (trial.status, results(claude, 1)[0]["content"]) == ("completed", "42")
