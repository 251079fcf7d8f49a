"""What the workflow and the judge agree on. A slot, such as `17/email`, names one effect that an order may have."""

import json
import random
from dataclasses import dataclass, replace
from typing import Any

CUSTOMERS = "customers.example"
ON_PURPOSE = "This order fails on purpose, so that its task is undone."
ITEMS = ["a", "b", "c"]
LETTERS = [f"letter{number}" for number in range(1, 25)]

# A mailing is large enough that a cancel stops it in slices.
SLOTS = {
    "email": ["email"],
    "task": ["task"],
    "both": ["email", "task"],
    "batch": LETTERS[:3],
    "mailing": LETTERS,
    "undone": ["task"],
    "tool": ["tool"],
}
SHAPES = {"email": 42, "task": 24, "both": 7, "batch": 7, "mailing": 0.2, "undone": 12, "tool": 8}
WAYS = {"api": 85, "webhook": 10, "mailbox": 5}
# So that even the shortest round has one of everything.
OPENING: list[dict[str, Any]] = [
    {"shape": "email", "way": "mailbox"},
    {"shape": "tool", "way": "webhook"},
    {"shape": "batch", "at_one_stroke": True},
    {"shape": "task", "asks_model": True, "needs_permission": True},
    {"shape": "both", "forks": True},
    {"shape": "undone", "forks": True},
]


@dataclass(frozen=True)
class Order:
    number: int
    shape: str
    way: str = "api"
    # Whether it begins with parallel branches, a timer and a foreach.
    forks: bool = False
    asks_model: bool = False
    # Whether its letters are approved with one request.
    at_one_stroke: bool = False
    # Whether an outside agent asks for a permission alongside its run.
    needs_permission: bool = False

    @property
    def slots(self) -> list[str]:
        return [f"{self.number}/{name}" for name in SLOTS[self.shape]]

    @property
    def has_letters(self) -> bool:
        return self.shape in ("batch", "mailing")

    @property
    def steps(self) -> set[str]:
        forked = {"price", "tax", "stock", *(f"pack {item}" for item in ITEMS)}
        return {"open", "total", "close", *(forked if self.forks else ())}

    def ending(self, rejected: bool) -> str:
        """A rejected letter is only left out of its batch."""
        if rejected and not self.has_letters:
            return "cancelled"
        return "failed" if self.shape == "undone" else "completed"


def drawn(seed: int, number: int) -> Order:
    dice = random.Random(f"{seed}/{number}")
    [shape], [way] = (dice.choices(list(each), list(each.values())) for each in (SHAPES, WAYS))
    order = Order(
        number,
        shape,
        way,
        forks=dice.random() < 0.2,
        asks_model=dice.random() < 0.12,
        at_one_stroke=dice.random() < 0.5 or shape == "mailing",
        needs_permission=dice.random() < 0.04,
    )
    return replace(order, **OPENING[number - 1]) if number <= len(OPENING) else order


def given_to(input: dict[str, Any]) -> Order:
    """The order in a run's input, which may be a message."""
    return Order(**(json.loads(input["text"]) if "text" in input else input))


def number_in(slot: str) -> int:
    return int(slot.partition("/")[0])
