"""The workflows that the benchmarks run."""

import random
import time
from collections.abc import Callable

from approvals import ActionStep, Email, Kind, Sending
from benchmarks.marks import mark
from benchmarks.sizes import GROWING, LONG, PACE_SECONDS, PACED, SHORT
from workflows import ForEachStep, Parallel, QuestionStep, State, Step, Workflow, ask_claude


def count(number: int, name: str = "") -> Callable[[State], None]:
    def step(state: State) -> None:
        if name:
            mark(name)
        state.set("n", number)

    return step


def add_a_kilobyte(number: int) -> Callable[[State], None]:
    def step(state: State) -> None:
        if number in (0, 200, GROWING - 201, GROWING - 1):
            mark("lap")
        state.set(f"k{number}", "".join(f"{hash((number, part)):016x}"[-16:] for part in range(64)))

    return step


def take_a_while(state: State) -> None:
    time.sleep(PACE_SECONDS * random.uniform(0.75, 1.25))
    state.set("end", time.monotonic())


def draft_and_mark_the_last(state: State) -> Email:
    if state.item == state.input["count"] - 1:
        mark("last")
    return Email(to=["ops@example.com"], subject="Hi", body="Hello")


class Effect(Kind, name="effect"):
    def execute(self, sending: Sending) -> None:
        mark("effect")


long = Workflow("long", [Step(f"s{n}", count(n, {0: "first", LONG - 1: "last"}.get(n, ""))) for n in range(LONG)])
short = Workflow("short", [Step(f"s{n}", count(n, "end" if n == SHORT - 1 else "")) for n in range(SHORT)])
ten = Workflow("ten", [Step(f"s{n}", count(n)) for n in range(10)])
paced = Workflow("paced", [Step(f"s{n}", take_a_while) for n in range(PACED)])
growing = Workflow("growing", [Step(f"s{n}", add_a_kilobyte(n)) for n in range(GROWING)])
gated = Workflow("gated", [ActionStep("act", lambda s: Effect(), on_reject="after"), Step("after", count(1, "after"))])
asking = Workflow("asking", [QuestionStep("ask", "Go on?"), Step("after", count(1, "after"))])
thinking = Workflow("thinking", [Step("ask", lambda state: ask_claude(state, "Hello")), Step("end", count(1, "end"))])
mailing = Workflow("mailing", [ActionStep("mail", lambda s: Email(to=["ops@example.com"], subject="Hi", body="Hello"))])
slow = Workflow("slow", [Step("wait", lambda state: time.sleep(3))])
forked = Workflow("forked", [Parallel(*(Step(f"s{n}", lambda state: None) for n in range(3))), Step("end", count(1))])
listing = Step("list", lambda state: state.set("items", list(range(state.input["count"]))))
mailing_each = Workflow("mailing_each", [listing, ForEachStep("each", mailing, "items")])
idle_each = Workflow(
    "idle_each", [listing, ForEachStep("each", lambda item, state: None, "items"), Step("end", count(1, "last"))]
)
proposing = Workflow("proposing", [ActionStep("mail", draft_and_mark_the_last)])
proposing_each = Workflow("proposing_each", [listing, ForEachStep("each", proposing, "items")])
