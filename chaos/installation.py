"""The Countersign under test. It signals only processes that it started, and their children."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import trustme

from chaos import skew
from chaos.record import Freeze, Record
from chaos.witnesses.traps import Missed
from tests.support.fork_server import ForkServer
from tests.support.relay import Relay
from tests.support.servers import Postgres, Redis
from tests.support.stack import COMMANDS, ROOT, Stack, is_alive

SEPARATE = ["web", "runs", "runs", "runs", "sending", "sending", "scheduler"]
ADD_PEOPLE = """
import json
from project.accounts.models import Token, User

roles = dict(requester="member", agent="member", first="reviewer", second="reviewer", auditor="auditor")
people = [User.objects.create(username=name, email=f"{name}@example.com", role=role) for name, role in roles.items()]
print(json.dumps({person.username: Token.objects.issue(person)[1] for person in people}))
"""


class Installation:
    """Separate processes on a PostgreSQL and a Redis of its own or, if `embedded`, one `up` on SQLite."""

    def __init__(
        self, sabotage: str, folder: Path, embedded: bool, env: dict[str, str], record: Record, cleanup: ExitStack
    ) -> None:
        self.record, self.lock = record, threading.RLock()
        self.stack = Stack(folder, fork_server=_fork_server(cleanup) if not sabotage else None)
        if not embedded:
            self.postgres = Postgres()
            cleanup.callback(self.postgres.remove)
            self.redis = Redis().start()
            cleanup.callback(self.redis.stop)
            self.relays = {}
            for name, setting, server in [
                ("PostgreSQL", "DATABASE_URL", self.postgres.start()),
                ("Redis", "REDIS_URL", self.redis),
            ]:
                self.relays[name] = relay = Relay(server.port)
                cleanup.callback(relay.close)
                self.stack.env[setting] = server.url.replace(f":{server.port}/", f":{relay.port}/")
            self.clocks = skew.offsets_in(folder / "clocks")
        if sabotage:
            self.stack.command = [sys.executable, "-mchaos.sabotage"]
            path = os.pathsep.join([self.stack.env["PYTHONPATH"], str(ROOT)])
            self.stack.env.update(CHAOS_SABOTAGE=sabotage, PYTHONPATH=path)
        # Each HTTP call would load the machine's certificates, which takes longer than the call. None here uses TLS.
        trustme.CA().cert_pem.write_to_path(certificates := str(folder / "certificates.pem"))
        self.stack.env["SSL_CERT_FILE"] = certificates
        self.stack.add_workflows("chaos.flows").env.update(env)
        self.tokens: dict[str, str] = json.loads(self.stack.shell(ADD_PEOPLE))
        self.roles = ["up"] if embedded else SEPARATE
        self.started: dict[int, psutil.Popen] = {}
        cleanup.callback(self._end)

    def keep_running(self) -> None:
        """Start whatever is not running, as a service manager would."""
        with self.lock:
            for place, role in enumerate(self.roles):
                if (process := self.started.get(place)) and is_alive(process):
                    continue
                if process:
                    _bury(self.started.pop(place))
                address = ["--port", self.stack.port] if role in ("web", "up") else []
                self.stack.env["CHAOS_MACHINE"] = "" if role == "up" else str(place)
                self.started[place] = self.stack.spawn(*COMMANDS.get(role, [role]), *address)
                self.stack.started = list(self.started.values())

    def processes(self, role: str | None = None) -> list[psutil.Process]:
        with self.lock:
            return list(self.stack.processes(role))

    def caller(self, port: int) -> psutil.Process:
        """Which of the processes is calling from that port."""
        for process in self.processes():
            with suppress(psutil.Error):
                if any(line.laddr.port == port for line in process.net_connections("tcp4")):
                    return process
        raise Missed

    def kill_everything(self) -> None:
        """All at once, as a power cut would."""
        with self.lock:
            doomed = self.processes()
            self.record.cut_offs.append(time.monotonic())
            while self.started:
                _bury(self.started.popitem()[1])
            while any(map(is_alive, doomed)):
                time.sleep(0.01)

    def send(self, process: psutil.Process, number: signal.Signals) -> None:
        if number in (signal.SIGKILL, signal.SIGTERM) and process in self.processes("sending") + self.processes("up"):
            self.record.cut_offs.append(time.monotonic())
        try:
            process.send_signal(number)
        except psutil.NoSuchProcess:
            raise Missed from None

    @contextmanager
    def freezing(self) -> Iterator[Callable[[psutil.Process], None]]:
        """Gives a function that freezes a process until the block ends."""
        frozen: list[tuple[psutil.Process, Freeze]] = []

        def freeze(process: psutil.Process) -> None:
            with self.lock:
                if any(one.pid == process.pid and one.end > time.monotonic() for one in self.record.freezes):
                    raise Missed
                note = Freeze(process.pid, is_sender=process in self.processes("sending"))
                self.send(process, signal.SIGSTOP)
                self.record.freezes.append(note)
                frozen.append((process, note))

        try:
            yield freeze
        finally:
            for process, note in frozen:
                with suppress(Missed):
                    self.send(process, signal.SIGCONT)
                note.end = time.monotonic()

    def limit_files(self, size: int) -> None:
        """No process may write past that place in any file, which fails as a full disk does."""
        # Parents first, since a child that starts meanwhile inherits the limit.
        waiting: list[psutil.Process] = list(self.stack.started)
        while waiting:
            with suppress(psutil.Error):
                (process := waiting.pop()).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))
                waiting += process.children()

    def _end(self) -> None:
        with self.lock:
            self.roles = []
            self.kill_everything()


def _fork_server(cleanup: ExitStack) -> ForkServer | None:
    """It spares each start the slow imports. macOS's system libraries do not survive a fork."""
    if sys.platform != "linux":
        return None
    server = ForkServer()
    cleanup.enter_context(server.process)
    return server


def _bury(process: psutil.Popen) -> None:
    """Until it is waited for, its number can't be given to another process, so the group is surely its own."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
