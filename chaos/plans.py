"""What a round is to be."""

from dataclasses import dataclass, field, replace
from typing import Any

from chaos import orders


@dataclass(frozen=True)
class Plan:
    runs: int
    faults: int
    seed: int
    lease: float
    minutes: float
    # Deal only these faults. By default, all.
    only: tuple[str, ...] = ()
    # Runs under way at once; and the few kept going, for faults to strike, when the runs are ahead of them.
    most_open: int = 40
    fewest_open: int = 10
    embedded: bool = False
    sabotage: str = ""
    # What every order has in common, in place of what it drew.
    every_order: dict[str, Any] = field(default_factory=dict)

    def order(self, number: int) -> orders.Order:
        return replace(orders.drawn(self.seed, number), **self.every_order)
