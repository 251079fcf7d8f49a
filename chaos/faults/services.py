"""Faults in the services that Countersign calls, and in those that bring it work."""

import time
from contextlib import suppress
from functools import partial

import psutil

from chaos.faults.scene import Deck, Scene
from chaos.people.api import Unanswered
from chaos.witnesses.model import TROUBLES
from chaos.witnesses.traps import DROP, Caller, Missed
from tests.support.smtp import PHASES

REST_SECONDS = 5
REPLIES = [
    *((f"smtp {phase}", DROP) for phase in PHASES),
    ("smtp body", "451 Try later"),
    ("task asked", DROP),
    ("task asked", "503"),
    ("task created", DROP),
    ("task created", "502"),
    ("tool asked", DROP),
    ("tool called", DROP),
    ("tool called", "502"),
    ("step", "503"),
    *(("model", trouble) for trouble in TROUBLES),
]


def deck(scene: Scene, embedded: bool) -> Deck:
    return {
        **{f"{reply.split()[0]} at {at}": partial(reply_at, scene, at, reply) for at, reply in REPLIES},
        "flaky model": partial(flaky_model, scene),
        "restart the mail server": partial(restart_mail, scene),
        "stall the mail server": partial(stall_mail, scene),
        "throttle tasks": partial(throttle_tasks, scene),
        "restart the mailbox": partial(restart_mailbox, scene),
        "renumber the mailbox": partial(renumber_mailbox, scene),
        "deliver old orders again": partial(deliver_again, scene),
    }


def reply_at(scene: Scene, moment: str, reply: str) -> None:
    scene.catch(moment, lambda caller: reply)


def flaky_model(scene: Scene) -> None:
    """From one call on, every call fails in one way or another."""
    model = scene.witnesses.model
    with scene.alone_with("model"):
        reply_at(scene, "model", "529")
        model.is_flaky = True
        scene.pause_up_to(leases=2)
        model.is_flaky = False


def restart_mail(scene: Scene) -> None:
    with scene.alone_with("mail"):
        scene.record.cut_offs.append(time.monotonic())
        scene.witnesses.mail.stop()
        scene.pause(scene.dice.uniform(0, 2))
        scene.witnesses.mail.start()


def stall_mail(scene: Scene) -> None:
    """It takes every call and says nothing, until it has counted how many each sender has made."""
    mail = scene.witnesses.mail
    with scene.alone_with("mail"):
        mail.is_stalled = True
        scene.outlast_lease()
        for sender in scene.target.processes("sending"):
            with suppress(psutil.Error):
                lines = sender.net_connections("tcp4")
                scene.record.crowds.append(sum(mail.port in line.raddr for line in lines))
        mail.is_stalled = False


def throttle_tasks(scene: Scene) -> None:
    """From one call on, it answers 429 and says how long to wait. Those already on their way are not counted."""
    tasks = scene.witnesses.tasks

    def strike(caller: Caller) -> str:
        tasks.rests_until = time.monotonic() + REST_SECONDS
        return "429"

    with scene.alone_with("tasks"):
        scene.catch("task asked", strike)
        scene.pause(1)
        tasks.turned_away = 0
        scene.pause(REST_SECONDS - 1)
        scene.record.calls_during_rests.append(tasks.turned_away)


def restart_mailbox(scene: Scene) -> None:
    with scene.witnesses.mailbox.stopped():
        scene.pause_up_to(leases=1)


def renumber_mailbox(scene: Scene) -> None:
    if not scene.witnesses.mailbox.renumber():
        raise Missed


def deliver_again(scene: Scene) -> None:
    """Some that came in each way, however long ago."""
    for way in ("api", "webhook", "mailbox"):
        earlier = [order for order in list(scene.record.orders.values()) if order.way == way]
        for order in scene.dice.sample(earlier, min(len(earlier), 2)):
            try:
                scene.requester.entrances.place(order)
            except Unanswered:
                raise Missed from None
