"""`up --reload`: an edit is tried in a process of its own, and only one that loads reaches the others."""

import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from workflows.definitions import user_code
from workflows.definitions.user_code import SNAPSHOT, Code

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.5
LOAD_SECONDS = 60
LONGEST_PROBLEM = 4000


@contextmanager
def watching() -> Iterator[threading.Event]:
    """Gives an event that is set whenever there is new code, which any process started from then on will have."""
    edited, done = threading.Event(), threading.Event()
    with TemporaryDirectory(prefix="countersign-", ignore_cleanup_errors=True) as folder:
        code = user_code.on_disk()
        os.environ[SNAPSHOT] = str(_save(code, Path(folder, "0.json")))
        threading.Thread(target=_watch, args=(Path(folder), code, edited, done), name="reloader", daemon=True).start()
        try:
            yield edited
        finally:
            done.set()


def _watch(folder: Path, tried: Code, edited: threading.Event, done: threading.Event) -> None:
    numbers = count(1)
    while not done.wait(LOOK_SECONDS):
        if (code := user_code.on_disk()) == tried:
            continue
        tried, snapshot = code, _save(code, folder / f"{next(numbers)}.json")
        problem = _problem_loading(snapshot)
        if done.is_set():
            return
        user_code.problem_file(snapshot).write_text(problem, encoding="utf-8")
        if problem:
            log.error("The edit was not loaded, and the last code that worked goes on running. %s", problem)
        else:
            log.info("The workflows were edited; restarting with the new code")
            os.environ[SNAPSHOT] = str(snapshot)
            edited.set()


def _save(code: Code, snapshot: Path) -> Path:
    snapshot.write_text(json.dumps(code))
    return snapshot


def _problem_loading(snapshot: Path) -> str:
    try:
        trial = subprocess.run(
            [sys.executable, sys.argv[0], "up", "--load-only"],
            env=os.environ | {SNAPSHOT: str(snapshot)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=LOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"Loading took more than {LOAD_SECONDS} seconds. Move slow work from the top of the module into a step."
    if trial.returncode == 0:
        return ""
    return trial.stderr.strip()[-LONGEST_PROBLEM:] or f"Loading ended the process, with code {trial.returncode}."
