import pytest

from workflows import clock
from workflows.definitions import registry


@pytest.fixture(autouse=True)
def _fresh_clock_and_registry():
    installed = dict(registry.load())
    yield
    clock.reset()
    registry.load().clear()
    registry.load().update(installed)
