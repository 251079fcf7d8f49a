"""Countersign beside DBOS and LangGraph: one PostgreSQL server with fsync on, one contender at a time, in rounds."""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import psycopg

from benchmarks.installation import ROOT, Stack, installation, postgres_server
from benchmarks.marks import ADDRESS

ROUNDS = 5
Figures = dict[str, dict[str, float]]


def compare(peers_python: str, rounds: int = ROUNDS) -> Figures:
    """Each contender's median of each figure."""
    laps: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with postgres_server() as server, installation(server) as stack:
        urls = {name: _new_database(server.url, name) for name in ("dbos", "langgraph", "floor")}
        redis = {"REDIS_URL": stack.env["REDIS_URL"]}
        contenders = {
            "Countersign": lambda: _ours(stack),
            "DBOS": lambda: _dbos(peers_python, urls["dbos"]),
            "LangGraph": lambda: _run(peers_python, "with_langgraph", {"DATABASE_URL": urls["langgraph"]}),
            "Raw SQL": lambda: _run(sys.executable, "floor", {"DATABASE_URL": urls["floor"], **redis}),
        }
        names = list(contenders)
        for number in range(rounds):
            first = number % len(names)
            for name in names[first:] + names[:first]:
                figures = contenders[name]()
                print(f"Round {number + 1}, {name}:", {key: round(value, 2) for key, value in figures.items()})
                for key, value in figures.items():
                    laps[name][key].append(value)
    return {name: {key: median(values) for key, values in laps[name].items()} for name in names}


def ratios(figures: Figures) -> dict[str, float]:
    ours, dbos = figures["Countersign"], figures["DBOS"]
    return {
        "step": round(ours["step"] / min(dbos["step"], figures["LangGraph"]["step"]), 3),
        "throughput": round(ours["throughput"] / dbos["throughput"], 3),
        "resume": round(ours["after"] / dbos["after"], 3),
    }


def _ours(stack: Stack) -> dict[str, float]:
    Path(stack.env[ADDRESS]).unlink(missing_ok=True)
    stack.start("runs", "runs", "sending", "scheduler").wait_for_workers(4)
    try:
        return _run(sys.executable, "ours", stack.env | {"DJANGO_SETTINGS_MODULE": "project.settings"})
    finally:
        stack.kill_everything()


def _dbos(python: str, url: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as workers:
        env = {"DATABASE_URL": url, ADDRESS: f"{folder}/marks"}
        for _ in range(2):
            workers.enter_context(_dbos_worker(python, env))
        return _run(python, "with_dbos", env)


@contextmanager
def _dbos_worker(python: str, env: dict[str, str]) -> Iterator[None]:
    command = [python, "-m", "benchmarks.contenders.with_dbos", "worker"]
    with subprocess.Popen(command, env=env, cwd=ROOT, stdout=subprocess.PIPE, text=True) as worker:
        try:
            if not worker.stdout or "ready\n" not in worker.stdout:
                raise RuntimeError("A DBOS worker did not start.")
            yield
        finally:
            worker.kill()


def _run(python: str, contender: str, env: dict[str, str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [python, "-m", f"benchmarks.contenders.{contender}"]
        printed = subprocess.check_output(command, env={ADDRESS: f"{folder}/marks", **env}, cwd=ROOT, text=True)
    return dict(json.loads(printed.splitlines()[-1]))


def _new_database(server_url: str, name: str) -> str:
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"{server_url.rpartition('/')[0]}/{name}"
