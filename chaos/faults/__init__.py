"""The faults. Each returns once it has struck and been lifted, or raises `Missed`."""

from chaos.faults import cancels, processes, services, storage
from chaos.faults.scene import Deck, Scene


def deck(scene: Scene, embedded: bool) -> Deck:
    parts = (processes, storage, services, cancels)
    return {name: fault for part in parts for name, fault in part.deck(scene, embedded).items()}
