"""The workflows that the benchmarks run."""

from collections.abc import Callable

from approvals import ActionStep, Email, Kind, Sending
from benchmarks.contenders.course import LONG, SHORT
from benchmarks.marks import mark
from workflows import QuestionStep, State, Step, Workflow, ask_claude

GROWING = 2000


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


class Effect(Kind, name="effect"):
    def execute(self, sending: Sending) -> None:
        mark("effect")


long = Workflow("long", [Step(f"s{n}", count(n, {0: "first", LONG - 1: "last"}.get(n, ""))) for n in range(LONG)])
short = Workflow("short", [Step(f"s{n}", count(n, "end" if n == SHORT - 1 else "")) for n in range(SHORT)])
growing = Workflow("growing", [Step(f"s{n}", add_a_kilobyte(n)) for n in range(GROWING)])
gated = Workflow("gated", [ActionStep("act", lambda s: Effect(), on_reject="after"), Step("after", count(1, "after"))])
asking = Workflow("asking", [QuestionStep("ask", "Go on?"), Step("after", count(1, "after"))])
thinking = Workflow("thinking", [Step("ask", lambda state: ask_claude(state, "Hello")), Step("end", count(1, "end"))])
mailing = Workflow("mailing", [ActionStep("mail", lambda s: Email(to=["ops@example.com"], subject="Hi", body="Hello"))])
