import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from queue import Empty

import pytest
import trustme
from kombu import Connection

from tests.support.relay import Relay
from tests.support.servers import Redis, free_port, wait_for

ECHO = """
from pathlib import Path
from django.db import connection
from workflows import Step, Workflow
from workflows.runtime.jobs import Job, register

def note(number):
    connection.ensure_connection()
    connection.first_job = getattr(connection, "first_job", {})
    first = connection.first_job.setdefault(connection.connection, number)
    with Path("seen").open("a") as seen:
        seen.write(f"{number} {first}\\n")

echo = Job("echo", "runs", note, lambda: [])
register(echo)
unused = Workflow("unused", [Step("note", note)])
"""


def open_queue(folder):
    connection = Connection(transport="project.stack.folder_queue:Transport", transport_options={"folder": folder})
    return connection.SimpleQueue("runs", no_ack=True)


def test_rival_readers_get_every_message_whole_and_once(tmp_path):
    written = threading.Event()

    def write():
        queue = open_queue(tmp_path)
        for number in range(300):
            queue.put({"number": number, "padding": "x" * 20_000})
        written.set()

    def read():
        queue, numbers = open_queue(tmp_path), []
        while True:
            last_look = written.is_set()
            try:
                numbers.append(queue.get_nowait().payload["number"])
            except Empty:
                if last_look and not queue.qsize():
                    return numbers

    with ThreadPoolExecutor() as threads:
        readers = [threads.submit(read) for _ in range(2)]
        write()

    assert sorted(number for reader in readers for number in reader.result()) == list(range(300))


def test_a_message_emptied_by_a_power_cut_is_passed_over(tmp_path):
    queue = open_queue(tmp_path)
    queue.put("whole")
    (tmp_path / "runs" / "0-empty").touch()

    assert queue.get_nowait().payload == "whole"


def test_a_worker_drains_a_backlog_on_the_connections_that_it_has(stack):
    stack.write_workflows(ECHO)
    stack.spawn("worker", "--queue", "runs", "--threads", "2")

    stack.shell("from my_flows import echo\nfor number in range(200): assert echo.publish(number)")

    seen = stack.folder / "seen"
    wait_for(lambda: seen.exists() and len(seen.read_text().splitlines()) == 200, "200 jobs")
    assert len({line.split()[1] for line in seen.read_text().splitlines()}) <= 2


@pytest.mark.once
def test_a_worker_passes_over_messages_that_name_no_job_and_row(stack):
    stack.write_workflows(ECHO)
    stack.shell("""
        from my_flows import echo
        from workflows.runtime import jobs
        for arguments in [(), ("echo",), ("echo", 1, 2), ("unheard of", 1)]:
            jobs._send("runs", *arguments)
        assert echo.publish(7)
    """)

    worker, seen = stack.spawn("worker", "--queue", "runs", "--threads", "1"), stack.folder / "seen"

    wait_for(lambda: seen.exists() or worker.poll() is not None, "the job")
    assert worker.poll() is None, stack.log


@pytest.mark.parametrize("broker", ["dead", "silent"])
@pytest.mark.once
def test_publishing_gives_up_on_a_broker_that_does_not_answer(stack, broker):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1] if broker == "silent" else free_port()
        stack.write_workflows(ECHO).env["REDIS_URL"] = f"redis://127.0.0.1:{port}"

        said = stack.shell("""
            import time
            from my_flows import echo
            began = time.monotonic()
            print(echo.publish(1), time.monotonic() - began)
        """)

    published, seconds = said.split()
    assert published == "False"
    assert float(seconds) < 5, said


@pytest.mark.once
def test_a_worker_soon_gives_up_a_connection_to_redis_that_has_gone_silent(stack, own_redis):
    def hears(number, seconds):
        stack.shell(f"from my_flows import echo; assert echo.publish({number})")
        wait_for(lambda: f"{number} " in seen.read_text(), f"job {number}", seconds)

    (seen := stack.folder / "seen").touch()
    with closing(Relay(own_redis.port)) as relay:
        stack.write_workflows(ECHO).start("runs", REDIS_URL=f"redis://127.0.0.1:{relay.port}/0")
        hears(1, seconds=60)
        relay.go_silent()
        relay.mend()
        time.sleep(1.5)  # Until then Redis may still hand a message to the silent connection.
        hears(2, seconds=12)


@pytest.mark.parametrize(
    ("name", "trusted_by", "works"),
    [
        ("127.0.0.1", "nobody", False),
        ("other.example", "file", False),
        ("127.0.0.1", "file", True),
        ("other.example", "url", False),
        ("127.0.0.1", "url", True),
    ],
)
@pytest.mark.once
def test_redis_over_tls_must_prove_who_it_is(stack, tmp_path, request, name, trusted_by, works):
    authority, trusted = trustme.CA(), tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(trusted)
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(tmp_path / "redis.pem")
    redis = Redis(tmp_path / "redis.pem").start()
    request.addfinalizer(redis.stop)
    stack.env["REDIS_URL"] = redis.url + (f"?ssl_ca_certs={trusted}" if trusted_by == "url" else "")
    stack.env.update({"SSL_CERT_FILE": str(trusted)} if trusted_by == "file" else {})

    broker = json.loads(stack.manage("doctor", "--json", check=False).stdout)["checks"][1]

    assert (broker["state"] == "ok", "CERTIFICATE_VERIFY_FAILED" in broker["detail"]) == (works, not works)
