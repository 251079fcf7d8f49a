"""A machine's clock may be wrong, or be set while Countersign runs. Only the database's counts."""

import json
import time
from datetime import UTC, datetime, timedelta

import pytest

from workflows.support import clock

SKEWED = """
import json, time
from pathlib import Path
from django.db import close_old_connections, connection
from chaos import skew
from workflows.support import clock

true_time, errors = time.time, {}
offsets = skew.offsets_in(Path("clocks"))
skew.follow(Path("clocks"), 0)

offsets[0] = 240
errors["its own"] = clock.datetime.now(clock.UTC).timestamp() - true_time()
errors["after a jump"] = clock.now().timestamp() - true_time()

clock._zero = None  # as in a process that starts on such a machine
connection.close()
connection.ensure_connection()
errors["once connected"] = clock.now().timestamp() - true_time()

clock._zero -= 3600  # as after the machine has slept
close_old_connections()
connection.cursor()
errors["in the next request"] = clock.now().timestamp() - true_time()
print(json.dumps({when: round(error / 10) * 10 for when, error in errors.items()}))
"""


@pytest.mark.once
def test_any_process_keeps_the_databases_time_whatever_its_machine_says(new_stack, own_postgres):
    errors = json.loads(new_stack(postgres=own_postgres, empty=True).shell(SKEWED))
    assert errors == {"its own": 240, "after a jump": 0, "once connected": 0, "in the next request": 0}


@pytest.mark.parametrize(("database_is_ahead_by", "moved_by"), [(-3, 0), (240, 240), (-240, -235)])
def test_a_slow_answer_moves_the_clock_only_as_far_as_it_proves(monkeypatch, database_is_ahead_by, moved_by):
    monkeypatch.setattr(clock, "_zero", None)
    with monkeypatch.context() as patched:
        patched.setattr(clock, "monotonic", iter([time.monotonic() - 5, time.monotonic()]).__next__)
        clock.follow(lambda: datetime.now(UTC) + timedelta(seconds=database_is_ahead_by))
    assert (clock.now() - datetime.now(UTC)).total_seconds() == pytest.approx(moved_by, abs=0.5)
