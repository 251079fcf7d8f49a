"""A step may use databases of its own. Their failures are the step's, and no outage of ours."""

import pytest
from django.db import connection
from django.db.utils import ConnectionHandler

from tests.support.servers import free_port
from workflows import Step, Workflow, testing


@pytest.mark.parametrize(
    "engine", ["django.db.backends.sqlite3", "django.db.backends.postgresql", "project.config.postgres"]
)
def test_a_step_whose_own_database_fails_is_retried_and_then_fails_with_the_cause(db, tmp_path, engine):
    config = {"ENGINE": engine, "NAME": "sales", "HOST": "127.0.0.1", "PORT": free_port()}
    if engine.endswith("sqlite3"):
        config["NAME"] = tmp_path / "no such folder" / "sales"
    tries = []

    def read(state):
        tries.append(state.idempotency_key)
        ConnectionHandler({"default": config})["default"].cursor()

    ours = connection.connection
    trial = testing.run(Workflow("warehouse", [Step("read", read, retries=1)]))

    assert (trial.status, len(tries), "OperationalError" in trial.error) == ("failed", 2, True)
    assert connection.connection is ours
