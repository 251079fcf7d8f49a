"""Faults in the database, the broker and the disk."""

from contextlib import suppress
from functools import partial

import psutil
import psycopg

from chaos.faults.scene import Deck, Scene
from chaos.witnesses.traps import Missed


def deck(scene: Scene, embedded: bool) -> Deck:
    if embedded:
        return {
            "empty the queue": partial(empty_queue_folder, scene),
            "fill the disk": partial(fill_disk, scene),
            "fill the disk at smtp kept": partial(fill_disk, scene, "smtp kept"),
            "repeat messages": partial(repeat_messages, scene),
        }
    return {
        "restart PostgreSQL": partial(restart_postgres, scene),
        "restart PostgreSQL at smtp kept": partial(restart_postgres, scene, "smtp kept"),
        "restart PostgreSQL at step": partial(restart_postgres, scene, "step"),
        "cut PostgreSQL's connections": partial(cut_connections, scene),
        "silence PostgreSQL": partial(silence, scene, "PostgreSQL"),
        "silence PostgreSQL at smtp kept": partial(silence, scene, "PostgreSQL", "smtp kept"),
        "silence Redis": partial(silence, scene, "Redis"),
        "restart Redis": partial(restart_redis, scene),
        "flush Redis": partial(flush_redis, scene),
        "repeat messages": partial(repeat_messages, scene),
    }


def restart_postgres(scene: Scene, moment: str = "") -> None:
    with scene.alone_with("PostgreSQL"):
        scene.do_at(moment, scene.target.postgres.stop)
        scene.pause_up_to(leases=1)
        scene.target.postgres.start()


def silence(scene: Scene, server: str, moment: str = "") -> None:
    """Every connection stays open, and is never heard from again."""
    relay = scene.target.relays[server]
    with scene.alone_with(server):
        scene.do_at(moment, relay.go_silent)
        scene.pause_up_to(leases=2)
        relay.mend()


def cut_connections(scene: Scene) -> None:
    """Once a transaction is open. The server stays up, so its clients can connect again at once."""
    cut = """
        SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
        AND EXISTS (SELECT FROM pg_stat_activity WHERE state = 'idle in transaction')
    """
    with scene.alone_with("PostgreSQL"), psycopg.connect(scene.target.postgres.url, autocommit=True) as connection:
        if not connection.execute(cut).fetchall():
            raise Missed


def restart_redis(scene: Scene) -> None:
    with scene.alone_with("Redis"):
        scene.target.redis.stop()
        scene.pause_up_to(leases=1)
        scene.target.redis.start()


def flush_redis(scene: Scene) -> None:
    """Again and again, since a queue is mostly empty."""
    with scene.alone_with("Redis"):
        for _ in range(50):
            scene.target.redis.flush()
            scene.pause(0.02)


def fill_disk(scene: Scene, moment: str = "") -> None:
    with scene.alone_with("disk"):
        try:
            scene.do_at(moment, partial(scene.target.limit_files, 0))
            scene.outlast_lease()
        finally:
            scene.target.limit_files(psutil.RLIM_INFINITY)


def empty_queue_folder(scene: Scene) -> None:
    lost = 0
    for _ in range(200):
        for message in scene.target.stack.home.glob("queue/*/*"):
            with suppress(FileNotFoundError):
                message.unlink()
                lost += 1
        scene.pause(0.005)
    if not lost:
        raise Missed


def repeat_messages(scene: Scene) -> None:
    switch, tally = scene.target.stack.folder / "repeating", scene.target.stack.folder / "repeated"
    with scene.alone_with("echo"):
        tally.write_bytes(b"")
        switch.touch()
        scene.pause(2)
        switch.unlink()
        if not tally.stat().st_size:
            raise Missed
