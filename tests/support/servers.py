"""Real PostgreSQL, PgBouncer, MariaDB and Redis servers that belong to one test, which may stop and restart them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest


def wait_for(condition, what="the condition", seconds=60, *, pause=0.05):
    """Return the condition's first true value, or fail saying what never happened."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Waited {seconds} s in vain for {what() if callable(what) else what}.")
        time.sleep(pause)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def program(*names):
    """The path of the first of these programs that is installed; without any, the test is skipped."""
    # Debian keeps server programs off the PATH.
    path = os.pathsep.join(
        [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin")))]
    )
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or pytest.skip(f"{names[0]} is not installed")


class Redis:
    def __init__(self, certificate=None):
        """With `certificate`, a file that also holds its key, it speaks only TLS."""
        self.program, self.port = program("redis-server"), free_port()
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}/0"
        tls = ["--tls-cert-file", certificate, "--tls-key-file", certificate, "--tls-auth-clients", "no"]
        self.listening = ["--port", 0, "--tls-port", self.port, *tls] if certificate else ["--port", self.port]

    def start(self):
        command = [self.program, *map(str, self.listening), "--bind", "127.0.0.1", "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_for(lambda: is_listening(self.port), "Redis to start")
        return self

    def stop(self):
        """Kill it. Nothing is saved, so it starts again empty."""
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def flush(self):
        import redis

        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class Postgres:
    def __init__(self, *, durable=True):
        self.fsync = "on" if durable else "off"
        self.pg_ctl, self.port = program("pg_ctl"), free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.folder = tempfile.mkdtemp(prefix="countersign-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self._control("init", "-o", "--username=postgres --auth=trust --no-sync --encoding=UTF8 --locale=C")

    def start(self):
        options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 -N 300 -c fsync={self.fsync}"
        self._control("start", "-l", f"{self.folder}/log", "-o", options)
        return self

    @property
    def pid(self):
        return int(Path(self.folder, "data", "postmaster.pid").read_text().split()[0])

    def stop(self):
        """Crash it: there is no checkpoint, and clients get no warning."""
        self._control("stop", "-m", "immediate")

    def restart(self):
        self.stop()
        self.start()

    def remove(self):
        if is_listening(self.port):
            self.stop()
        shutil.rmtree(self.folder)

    def _control(self, *arguments):
        command = [self.pg_ctl, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, user=self.user, cwd=self.folder)


class PgBouncer:
    """In transaction mode. It takes its sessions in turn, so whatever is left in one is soon missed, or met again."""

    def __init__(self, postgres):
        self.program, self.postgres, self.port = program("pgbouncer"), postgres, free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"

    def start(self):
        config = Path(self.postgres.folder, "pgbouncer.ini")
        config.write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 5\nserver_round_robin = 1\nserver_login_retry = 1\n"
        )
        self.process = subprocess.Popen([self.program, config], stderr=subprocess.DEVNULL, user=self.postgres.user)
        wait_for(lambda: is_listening(self.port), "PgBouncer to start")
        return self

    def stop(self):
        self.process.kill()
        self.process.wait()


class MariaDB:
    def __init__(self, certificate):
        """`certificate` is a file that also holds its key. The user root has no password."""
        self.program, self.port, self.certificate = program("mariadbd"), free_port(), certificate
        self.folder = tempfile.mkdtemp(prefix="countersign-mariadb-")
        self.options = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=4M"]
        self.options += ["--innodb-flush-method=nosync", *["--user=root"] * (os.geteuid() == 0)]
        setup = [program("mariadb-install-db"), *self.options, "--auth-root-authentication-method=normal"]
        subprocess.run([*setup, "--skip-test-db"], check=True, capture_output=True)

    def start(self):
        listening = ["--bind-address=127.0.0.1", f"--port={self.port}", f"--socket={self.folder}/socket"]
        tls = [f"--ssl-cert={self.certificate}", f"--ssl-key={self.certificate}"]
        command = [self.program, *self.options, *listening, *tls, "--skip-name-resolve"]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "MariaDB to start")
        return self

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)


@pytest.fixture
def own_redis():
    server = Redis().start()
    yield server
    server.stop()


@pytest.fixture
def own_postgres():
    server = Postgres().start()
    yield server
    server.remove()
