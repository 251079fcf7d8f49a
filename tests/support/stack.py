"""Real Countersign processes on a fresh database of the kind under test.

def test_a_run_survives_its_worker(stack):
    stack.add_workflows("tests.workflows.engine.flows").start(COUNTERSIGN_LEASE_SECONDS="2")
    run = stack.start_run("slow")
    stack.restart("runs")
    stack.wait_for_run(run, "completed")
"""

import json
import os
import shutil
import signal
import sqlite3
import subprocess
import textwrap
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from uuid import uuid4

import httpx2
import psutil
import psycopg
import pytest

from tests.support.cast import PASSWORD
from tests.support.fork_server import MANAGE, SITE
from tests.support.servers import Redis, free_port, wait_for

ROOT = Path(__file__).resolve().parents[2]
POSTGRES_URL = os.environ.get("TEST_DATABASE_URL")
COMMANDS = {
    "web": ["web"],
    "runs": ["worker", "--queue", "runs"],
    "sending": ["worker", "--queue", "sending"],
    "scheduler": ["scheduler"],
}
ADD_THE_CAST = f"""
import json
from django.contrib.auth.hashers import PBKDF2PasswordHasher as Hasher
from project.accounts.models import Token, User

password, tokens = Hasher().encode({PASSWORD!r}, Hasher().salt(), iterations=1), {{}}
roles = dict(requester="member", outsider="member", approver="reviewer", second_approver="reviewer")
for name, role in dict(roles, admin="admin", auditor="auditor").items():
    user = User.objects.create(username=name, email=f"{{name}}@example.com", role=role, password=password)
    tokens[name] = Token.objects.issue(user)[1]
print(json.dumps(tokens))
"""


class Stack:
    """One installation. Its processes are called `up`, `web`, `runs`, `sending` and `scheduler`."""

    def __init__(self, folder, database_url="", redis=None, fork_server=None):
        self.folder, self.home, self.redis, self.fork_server = folder, folder / "home", redis, fork_server
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = list(MANAGE)
        self.started, self.tokens, self.clients = [], {}, []
        self.log_file = folder / "processes.log"
        self.log_file.touch()
        nobody = "http://127.0.0.1:9"
        self.env = {
            **{name: value for name, value in os.environ.items() if name in ("PATH", "LANG", "TMPDIR")},
            "HOME": str(folder),
            "PYTHONPATH": str(SITE),
            "COUNTERSIGN_HOME": str(self.home),
            "DATABASE_URL": database_url,
            # Benchmarks and chaos stand for many clients with each token.
            "COUNTERSIGN_API_RATE": "1000000",
            "REDIS_URL": redis.url if redis else "",
            **dict.fromkeys(["ANTHROPIC_BASE_URL", "CWA_BASE_URL", "OPEN_METEO_BASE_URL"], nobody),
            "COUNTERSIGN_GITHUB_API_URL": nobody,
        }

    # Setting up

    def add_workflows(self, *modules):
        self.env["COUNTERSIGN_WORKFLOWS"] = ",".join([self.env.get("COUNTERSIGN_WORKFLOWS", ""), *modules])
        return self

    def write_workflows(self, source, name="my_flows"):
        """Save a module in the processes' current folder, as a user would. Writing it again is a deploy."""
        (self.folder / f"{name}.py").write_text(textwrap.dedent(source))
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
        return self if name in self.env.get("COUNTERSIGN_WORKFLOWS", "").split(",") else self.add_workflows(name)

    def add_cast(self):
        self.tokens = json.loads(self.shell(ADD_THE_CAST))
        return self

    # Commands

    def manage(self, *arguments, check=True, input=None, **env):
        with TemporaryDirectory() as folder:
            given, said, complained = streams = [Path(folder, name) for name in ("in", "out", "err")]
            given.write_text(input or "")
            process = self._launch(arguments, self.env | env, streams)
            try:
                done = subprocess.CompletedProcess(arguments, process.wait(150))
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            done.stdout, done.stderr = said.read_text(), complained.read_text()
        assert not (check and done.returncode), f"{arguments} failed:\n{done.stdout}{done.stderr}"
        return done

    def shell(self, code):
        """Run Python inside the installation, and return what it printed."""
        return self.manage("shell", "--no-imports", "-c", textwrap.dedent(code)).stdout

    def sql(self, query):
        if self.env["DATABASE_URL"]:
            connection = psycopg.connect(self.env["DATABASE_URL"], autocommit=True)
        else:
            connection = sqlite3.connect(self.home / "countersign.sqlite3", timeout=30, isolation_level=None)
        with closing(connection):
            cursor = connection.execute(query)
            return cursor.fetchall() if cursor.description else []

    # Processes

    def spawn(self, *arguments):
        self.started.append(self._launch(arguments, self.env, [Path(os.devnull), self.log_file, self.log_file]))
        return self.started[-1]

    def _launch(self, arguments, env, streams):
        command = [*self.command, *map(str, arguments)]
        if self.fork_server and self.fork_server.can_start(command, env):
            return self.fork_server.start(command, env, self.folder, streams)
        with streams[0].open("rb") as stdin, streams[1].open("ab") as stdout, streams[2].open("ab") as stderr:
            return psutil.Popen(
                command, env=env, cwd=self.folder, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
            )

    def up(self, **env):
        """Run `up`, which restarts whatever is killed. Where that is not needed, `start` is several times quicker."""
        self.env.update(env)
        self.spawn("up", "--port", self.port)
        return self.wait_until_serving()

    def start(self, *names, **env):
        """Run separate processes, by default one of each. What is killed stays dead until it is started again."""
        self.env.update(env)
        for name in names or COMMANDS:
            self.spawn(*COMMANDS[name], *(["--port", self.port] if name == "web" else []))
        return self.wait_until_serving() if "web" in (names or COMMANDS) else self

    def wait_until_serving(self):
        def serving():
            assert any(process.poll() is None for process in self.started), f"Nothing is running:\n{self.log}"
            with suppress(httpx2.TransportError):
                return httpx2.get(f"{self.url}/healthz", verify=False).status_code == 200

        wait_for(serving, "the web server")
        return self

    def wait_until_announced(self):
        """Until both workers and the scheduler are at work."""
        duties = {("runs",), ("sending",), ("scheduler",)}
        wait_for(lambda: set(self.sql("SELECT duty FROM workflows_process")) == duties, "every process to announce")
        return self

    def processes(self, name=None):
        """The live processes of that name, or all of them."""
        wanted = COMMANDS.get(name, [name] if name else [])
        found = []
        for parent in self.started:
            with suppress(psutil.NoSuchProcess):
                for process in [parent, *parent.children()]:
                    with suppress(psutil.NoSuchProcess):
                        if process.status() != "zombie" and process.cmdline()[2 : 2 + len(wanted)] == wanted:
                            found.append(process)
        return found

    def kill(self, name, how=signal.SIGKILL):
        """Signal every process of that name, and wait until they have gone."""
        processes = self._signal(name, how)
        wait_for(lambda: not any(map(is_alive, processes)), f"{name} to end")

    def stop(self, name):
        self.kill(name, signal.SIGTERM)

    def restart(self, name):
        self.kill(name)
        return self.start(name)

    def freeze(self, name):
        """Returns the frozen processes. On SQLite, one frozen inside a transaction holds up every writer."""
        return self._signal(name, signal.SIGSTOP)

    def thaw(self, name):
        self._signal(name, signal.SIGCONT)

    def limit_files(self, size=-1):
        """Refuse every write past that many bytes, as a full disk does. With no size, there is room again."""
        for process in self.processes():
            process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

    def _signal(self, name, how):
        processes = wait_for(lambda: self.processes(name), f"a process called {name}")
        for process in processes:
            process.send_signal(how)
        return processes

    def kill_everything(self):
        """As a power cut would. The data stays, so `up` or `start` carries on from it."""
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        everyone = self.processes()
        for process in self.started:
            process.wait()
        wait_for(lambda: not any(map(is_alive, everyone)), "every process to end")
        self.started.clear()

    def close(self):
        self.kill_everything()
        for client in self.clients:
            client.close()
        print(self.log)  # which pytest shows if the test failed

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    # The API

    def api(self, who="requester"):
        """An httpx2 client for one of the cast: `stack.api("approver").post("/actions/…/approve", json={…})`."""
        headers = {"Authorization": f"Bearer {self.tokens[who]}"}
        # Loading certificates, which plain HTTP never needs, would take most of a request's time.
        self.clients.append(httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, verify=False))
        return self.clients[-1]

    def get(self, route, who="admin"):
        with self.api(who) as client:
            return _body(client.get(route))

    def post(self, route, body=None, who="requester"):
        with self.api(who) as client:
            return _body(client.post(route, json=body or {}))

    def start_run(self, workflow, input=None, who="requester"):
        """Returns the run's id."""
        return self.post("/runs", {"workflow": workflow, "input": input or {}}, who)["id"]

    def approve(self, action_id, who="approver"):
        version = self.get(f"/actions/{action_id}")["version"]
        return self.post(f"/actions/{action_id}/approve", {"version": version}, who)

    def wait_for_run(self, run_id, *statuses, seconds=60):
        return self._wait_for_status(f"/runs/{run_id}", statuses or ["completed"], seconds)

    def wait_for_action(self, action_id, *statuses, seconds=60):
        return self._wait_for_status(f"/actions/{action_id}", statuses or ["completed"], seconds)

    def _wait_for_status(self, route, statuses, seconds):
        def arrived():
            found = _body(client.get(route))
            return found["status"] in statuses and found

        with self.api("admin") as client:
            return wait_for(arrived, lambda: f"{statuses}; {route} is {self.get(route)}", seconds, pause=0.1)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != "zombie"
    return False


def _body(response):
    assert response.is_success, f"{response.request.url} answered {response.status_code}: {response.text}"
    return response.json()


def create_database(template="template0"):
    name = f"countersign_{uuid4().hex}"
    with psycopg.connect(POSTGRES_URL, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return urlsplit(POSTGRES_URL)._replace(path=f"/{name}").geturl()


def drop_database(url):
    with psycopg.connect(POSTGRES_URL, dbname="postgres", autocommit=True) as connection:
        connection.execute(f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")


@pytest.fixture(scope="session")
def stack_template(tmp_path_factory, fork_server):
    """An installation that is migrated and has the cast, which is much quicker to copy than to make."""
    url = create_database() if POSTGRES_URL else ""
    yield Stack(tmp_path_factory.mktemp("template"), url, fork_server=fork_server).add_cast()
    if url:
        drop_database(url)


@pytest.fixture
def new_stack(request, tmp_path_factory, fork_server):
    """Makes installations: `new_stack(empty=True)` has no data folder, tables or people yet.

    `postgres=` and `redis=` take servers of the test's own; `postgres=False` means SQLite whatever is under test.
    """

    def make(*, empty=False, postgres=None, redis=None):
        copied = not empty and postgres is None
        template = request.getfixturevalue("stack_template") if copied else None
        url = postgres.url if postgres else ""
        if POSTGRES_URL and postgres is None:
            url = create_database(urlsplit(template.env["DATABASE_URL"]).path[1:]) if copied else create_database()
            request.addfinalizer(lambda: drop_database(url))
        if url and not redis:
            redis = Redis().start()
            request.addfinalizer(redis.stop)
        stack = Stack(tmp_path_factory.mktemp("stack"), url, redis, fork_server)
        request.addfinalizer(stack.close)
        if copied:
            shutil.copytree(template.home, stack.home)
            stack.tokens = template.tokens
        elif not empty:
            stack.add_cast()
        return stack

    return make


@pytest.fixture
def stack(new_stack):
    """An installation with the cast and their tokens, and nothing running yet."""
    return new_stack()
