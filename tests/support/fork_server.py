"""Starts `manage.py` by forking a process that has done the slow imports, which are most of a start.

Each command still has a process, a session, an environment and settings of its own. What it starts in turn, as `up`
does its children, starts in the ordinary way.
"""

import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from tests.support.servers import wait_for

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "tests/support/site"
MANAGE = [sys.executable, str(ROOT / "manage.py")]


class ForkServer:
    def __init__(self):
        self.env, self.lock = {"PYTHONPATH": str(SITE)}, threading.Lock()
        command = [sys.executable, SITE / "preloaded.py", ROOT]
        self.process = subprocess.Popen(command, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def can_start(self, command, env):
        """Python reads its own variables only as it starts."""
        return command[:2] == MANAGE and {name: env[name] for name in env if name.startswith("PYTHON")} == self.env

    def start(self, command, env, folder, streams):
        """`streams` are the files for its input, its output and its errors."""
        return Forked(self, self.ask(arguments=command[1:], env=env, folder=folder, streams=streams), command)

    def ask(self, **request):
        with self.lock:
            print(json.dumps(request, default=str), file=self.process.stdin, flush=True)
            reply = self.process.stdout.readline()
        assert reply, "The fork server has ended."
        return json.loads(reply)


class Forked(psutil.Process):
    """Stands where a `psutil.Popen` would."""

    def __init__(self, server, pid, command):
        super().__init__(pid)
        self.server, self.command, self.returncode = server, command, None

    def cmdline(self):
        return self.command

    def poll(self):
        if self.returncode is None:
            self.returncode = self.server.ask(poll=self.pid)
        return self.returncode

    def wait(self, timeout=60):
        wait_for(lambda: self.poll() is not None, f"{self.command[2:]} to end", timeout, pause=0.02)
        return self.returncode


@pytest.fixture(scope="session")
def fork_server():
    """None on macOS, whose system libraries do not survive a fork."""
    if sys.platform != "linux":
        yield None
        return
    server = ForkServer()
    with server.process:
        yield server
