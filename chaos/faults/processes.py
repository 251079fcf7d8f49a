"""Faults in Countersign's own processes: kills, freezes, deploys and wrong clocks."""

import time
from contextlib import suppress
from functools import partial
from signal import SIGKILL, SIGTERM, Signals

import psutil

from chaos.faults.scene import Deck, Scene
from chaos.witnesses.traps import DROP, Caller, Missed
from tests.support.stack import is_alive

ROLES = ["runs", "sending", "scheduler", "web"]
# Many leases, and yet within the five minutes by which a webhook's signature may be off.
SKEWS = {"ahead": 240, "behind": -240}


def deck(scene: Scene, embedded: bool) -> Deck:
    kills = ["step", "smtp rcpt", "smtp data", "smtp kept", "task asked", "task created", "task closed", "tool called"]
    freezes = ["step", "smtp rcpt", "smtp data", "smtp kept", "task created"]
    faults: Deck = {
        **{f"kill {role}": partial(signal, scene, role, SIGKILL) for role in ROLES},
        **{f"stop {role}": partial(signal, scene, role, SIGTERM) for role in ROLES[:2]},
        **{f"freeze {role}": partial(freeze, scene, role) for role in ROLES[:2]},
        **{f"kill at {at}": partial(kill_at, scene, at) for at in kills},
        **{f"freeze at {at}": partial(freeze_at, scene, at) for at in freezes},
        "deploy": partial(deploy, scene),
    }
    if embedded:
        moments = ["step", "smtp data", "smtp kept", "task created"]
        return faults | {
            "kill all of up": scene.target.kill_everything,
            **{f"kill all of up at {at}": partial(kill_everything_at, scene, at) for at in moments},
            "kill up alone": partial(signal, scene, "up", SIGKILL),
        }
    return faults | {
        "freeze scheduler": partial(freeze, scene, "scheduler"),
        **{f"clock of {role} {way}": partial(skew, scene, role, by) for role in ROLES for way, by in SKEWS.items()},
    }


def signal(scene: Scene, role: str, number: Signals) -> None:
    scene.target.send(_one(scene, role), number)


def kill_at(scene: Scene, moment: str) -> None:
    def strike(caller: Caller) -> str:
        scene.target.send(scene.target.caller(caller.port), SIGKILL)
        return DROP

    scene.catch(moment, strike)


def kill_everything_at(scene: Scene, moment: str) -> None:
    def strike(caller: Caller) -> str:
        scene.target.kill_everything()
        return DROP

    scene.catch(moment, strike)


def freeze(scene: Scene, role: str) -> None:
    with scene.target.freezing() as freeze:
        freeze(_one(scene, role))
        scene.outlast_lease()


def freeze_at(scene: Scene, moment: str) -> None:
    with scene.target.freezing() as freeze:
        scene.catch(moment, lambda caller: freeze(scene.target.caller(caller.port)))
        scene.outlast_lease()


def deploy(scene: Scene) -> None:
    """The workflow gains a step, and then each process is replaced in turn, in any order."""
    with scene.alone_with("deploy"):
        (scene.target.stack.folder / f"deployed-{time.monotonic_ns()}").touch()
        old = [process for role in ROLES for process in scene.target.processes(role)]
        for process in scene.dice.sample(old, len(old)):
            _replace(scene, process)


def skew(scene: Scene, role: str, seconds: float) -> None:
    """One machine's clock jumps, and later jumps back. Half the time its process also starts afresh in between."""
    target = scene.target
    machine = scene.dice.choice([place for place, each in enumerate(target.roles) if each == role])
    with scene.alone_with(f"clock {machine}"):
        target.clocks[machine] = seconds
        if scene.dice.random() < 0.5 and (process := target.started.get(machine)):
            _replace(scene, process)
        scene.outlast_lease()
        target.clocks[machine] = 0


def _replace(scene: Scene, process: psutil.Process) -> None:
    """Its successor is given a moment to start."""
    with suppress(Missed):
        scene.target.send(process, SIGTERM)
        while is_alive(process) and not scene.witnesses.traps.stop.wait(0.1):
            pass
        scene.pause(1)


def _one(scene: Scene, role: str) -> psutil.Process:
    """One that has had time to take up work."""
    found = [process for process in scene.target.processes(role) if time.time() - process.create_time() > 3]
    if not found:
        raise Missed
    return scene.dice.choice(found)
