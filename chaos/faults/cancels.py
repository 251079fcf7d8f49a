"""A run is cancelled at an awkward moment."""

import time
from functools import partial

from chaos.faults.scene import Deck, Scene
from chaos.orders import number_in
from chaos.people.api import Unanswered
from chaos.witnesses.traps import Caller, Missed, Reply

# What the server says once the cancel has been acknowledged. Those that say anything ask for another try.
MOMENTS = {"step": None, "smtp body": "451 Try later", "smtp kept": None, "task asked": "408"}


def deck(scene: Scene, embedded: bool) -> Deck:
    return {f"cancel at {moment}": partial(cancel_at, scene, moment, reply) for moment, reply in MOMENTS.items()}


def cancel_at(scene: Scene, moment: str, reply: Reply) -> None:
    missed = []

    def strike(caller: Caller) -> Reply:
        # The reply stands even so: a caller that was held for long may have given up, and must not be served late.
        try:
            if not scene.requester.cancel(number_in(caller.slot)):
                missed.append(caller)
        except Unanswered:
            missed.append(caller)
        if reply:
            scene.record.deferred[caller.slot] = time.monotonic()
        return reply

    scene.catch(moment, strike)
    if missed:
        raise Missed
