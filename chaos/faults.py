"""The faults. Each returns once it has struck and been lifted, or raises `Missed`."""

import random
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from chaos.installation import Installation
from chaos.witnesses.mail import MailServer
from chaos.witnesses.traps import DROP, Missed, Traps
from tests.support.smtp import PHASES

Fault = Callable[[], None]


class Faults:
    def __init__(self, target: Installation, mail: MailServer, traps: Traps, lease: float, seed: int) -> None:
        self.target, self.mail, self.traps, self.lease = target, mail, traps, lease
        self.random, self.pause = random.Random(seed), traps.stop.wait
        self.locks = {name: threading.Lock() for name in ("postgres", "redis", "mail", "echo", "disk")}

    def deck(self, embedded: bool) -> dict[str, Fault]:

        return (self._embedded() if embedded else self._separate()) | self._common()

    def _separate(self) -> dict[str, Fault]:
        return {
            "restart PostgreSQL": self.restart_postgres,
            "restart PostgreSQL at smtp kept": partial(self.restart_postgres, "smtp kept"),
            "restart PostgreSQL at step": partial(self.restart_postgres, "step"),
            "cut PostgreSQL's connections": self.cut_connections,
            "silence PostgreSQL": self.silence_postgres,
            "silence PostgreSQL at smtp kept": partial(self.silence_postgres, "smtp kept"),
            "restart Redis": self.restart_redis,
            "flush Redis": self.flush_redis,
            "freeze scheduler": partial(self.freeze, "scheduler"),
        }

    def _embedded(self) -> dict[str, Fault]:
        moments = ["step", "smtp data", "smtp kept", "task created"]
        return {
            "kill all of up": self.target.kill_everything,
            **{f"kill all of up at {at}": partial(self.kill_everything_at, at) for at in moments},
            "kill up alone": partial(self.signal, "up", signal.SIGKILL),
            "empty the queue": self.empty_queue_folder,
            "fill the disk": self.fill_disk,
            "fill the disk at smtp kept": partial(self.fill_disk, "smtp kept"),
        }

    def _common(self) -> dict[str, Fault]:
        kills = ["step", "smtp rcpt", "smtp data", "smtp kept", "task asked", "task created", "task closed"]
        freezes = ["step", "smtp rcpt", "smtp data", "smtp kept", "task created"]
        replies = [
            *((f"smtp {phase}", DROP) for phase in PHASES),
            ("smtp body", "451 Try later"),
            ("task asked", DROP),
            ("task asked", "503"),
            ("task created", DROP),
            ("task created", "502"),
            ("step", "503"),
        ]
        roles = ["runs", "sending", "scheduler", "web"]
        return {
            **{f"kill {role}": partial(self.signal, role, signal.SIGKILL) for role in roles},
            **{f"stop {role}": partial(self.signal, role, signal.SIGTERM) for role in roles[:2]},
            **{f"freeze {role}": partial(self.freeze, role) for role in roles[:2]},
            **{f"kill at {at}": partial(self.kill_at, at) for at in kills},
            **{f"freeze at {at}": partial(self.freeze_at, at) for at in freezes},
            **{f"{reply.split()[0]} at {at}": partial(self.reply_at, at, reply) for at, reply in replies},
            "restart the mail server": self.restart_mail,
            "repeat messages": self.repeat_messages,
        }

    def signal(self, role: str, number: signal.Signals) -> None:
        self.target.send(self._one(role), number)

    def kill_at(self, moment: str) -> None:
        def strike(port: int) -> str:
            self.target.send(self.target.caller(port), signal.SIGKILL)
            return DROP

        self.traps.catch(moment, strike)

    def kill_everything_at(self, moment: str) -> None:
        def strike(port: int) -> str:
            self.target.kill_everything()
            return DROP

        self.traps.catch(moment, strike)

    def freeze(self, role: str) -> None:
        with self.target.freezing() as freeze:
            freeze(self._one(role))
            self._outlast_lease()

    def freeze_at(self, moment: str) -> None:
        with self.target.freezing() as freeze:
            self.traps.catch(moment, lambda port: freeze(self.target.caller(port)))
            self._outlast_lease()

    def reply_at(self, moment: str, reply: str) -> None:
        self.traps.catch(moment, lambda port: reply)

    def restart_postgres(self, moment: str = "") -> None:
        postgres = self.target.postgres
        with self.locks["postgres"]:
            self.traps.catch(moment, lambda port: postgres.stop()) if moment else postgres.stop()
            self.pause(self.random.uniform(0, self.lease))
            postgres.start()

    def silence_postgres(self, moment: str = "") -> None:
        """Every connection stays open, and is never heard from again."""
        relay = self.target.relay
        with self.locks["postgres"]:
            self.traps.catch(moment, lambda port: relay.go_silent()) if moment else relay.go_silent()
            self.pause(self.random.uniform(0, 2 * self.lease))
            relay.mend()

    def fill_disk(self, moment: str = "") -> None:
        fill = partial(self.target.limit_files, 0)
        with self.locks["disk"]:
            try:
                self.traps.catch(moment, lambda port: fill()) if moment else fill()
                self._outlast_lease()
            finally:
                self.target.limit_files(psutil.RLIM_INFINITY)

    def cut_connections(self) -> None:
        """Once a transaction is open. The server stays up, so its clients can connect again at once."""
        cut = """
            SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
            AND EXISTS (SELECT FROM pg_stat_activity WHERE state = 'idle in transaction')
        """
        with self.locks["postgres"]:
            if not self.target.stack.sql(cut):
                raise Missed

    def restart_redis(self) -> None:
        with self.locks["redis"]:
            self.target.redis.stop()
            self.pause(self.random.uniform(0, self.lease))
            self.target.redis.start()

    def flush_redis(self) -> None:
        """Again and again, since a queue is mostly empty."""
        with self.locks["redis"]:
            for _ in range(50):
                self.target.redis.flush()
                self.pause(0.02)

    def empty_queue_folder(self) -> None:
        lost = 0
        for _ in range(200):
            for message in self.target.stack.home.glob("queue/*/*"):
                with suppress(FileNotFoundError):
                    message.unlink()
                    lost += 1
            self.pause(0.005)
        if not lost:
            raise Missed

    def restart_mail(self) -> None:
        with self.locks["mail"]:
            self.mail.stop()
            self.pause(self.random.uniform(0, 2))
            self.mail.start()

    def repeat_messages(self) -> None:
        switch, tally = self.target.stack.folder / "repeating", self.target.stack.folder / "repeated"
        with self.locks["echo"]:
            tally.write_bytes(b"")
            switch.touch()
            self.pause(2)
            switch.unlink()
            if not tally.stat().st_size:
                raise Missed

    def _outlast_lease(self) -> None:
        """For long enough that others take the work over, and get further with it."""
        self.pause(self.lease * self.random.uniform(1.5, 2.5))

    def _one(self, role: str) -> psutil.Process:
        """One that has had time to take up work."""
        found = [process for process in self.target.processes(role) if time.time() - process.create_time() > 3]
        if not found:
            raise Missed
        return self.random.choice(found)
