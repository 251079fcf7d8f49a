import os
import signal
import socket

import httpx2
import psutil
import pytest

from tests.support.servers import is_listening, wait_for
from tests.support.stack import COMMANDS, is_alive


@pytest.mark.once
def test_up_starts_from_nothing_replaces_dead_children_and_stops_on_ctrl_c(new_stack):
    stack = new_stack(empty=True).up()
    stack.wait_until_announced()
    assert f"{stack.url}/setup/" in stack.log

    for name in ("web", "runs"):
        stack.kill(name)
        wait_for(lambda name=name: stack.processes(name), f"a new {name}")
    assert httpx2.get(f"{stack.url}/healthz", timeout=60).json() == {"status": "ok"}

    everyone, (up,) = stack.processes(), stack.processes("up")
    assert len(everyone) == 1 + len(COMMANDS)
    os.killpg(up.pid, signal.SIGINT)

    assert up.wait(60) == 0
    assert not any(map(is_alive, everyone))
    assert not is_listening(stack.port)
    assert "Traceback" not in stack.log


@pytest.mark.once
def test_children_leave_when_up_is_killed(stack):
    stack.up()
    stack.wait_until_announced()
    children = psutil.Process(stack.processes("up")[0].pid).children()
    assert "/setup/" not in stack.log
    assert stack.shell("from django.conf import settings; print(settings.COUNTERSIGN_URL)").strip() == stack.url

    stack.kill("up")

    wait_for(lambda: not any(map(is_alive, children)), "the children to leave")
    assert stack.sql("SELECT duty FROM workflows_process") == []


@pytest.mark.once
def test_a_busy_port_gets_a_plain_message(stack):
    with socket.create_server(("127.0.0.1", stack.port)):
        done = stack.manage("up", "--port", stack.port, check=False)

    assert done.returncode == 1
    assert (
        done.stderr == f"Port {stack.port} is already in use. Stop what is using it, or choose another with --port.\n"
    )
