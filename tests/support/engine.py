import pytest
from django.db import connection

from workflows import stand_ins
from workflows.definitions import registry


@pytest.fixture(autouse=True)
def _fresh_clock_and_registry():
    installed = dict(registry.load())
    yield
    stand_ins.reset_clock()
    registry.load().clear()
    registry.load().update(installed)


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """PostgreSQL won't drop a database that is in use, and a thread that a test left behind keeps its connection."""
    yield
    if connection.vendor == "postgresql":
        others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_terminate_backend(pid) {others} AND backend_type = 'client backend'")
