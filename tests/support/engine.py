import pytest

from workflows.definitions import registry
from workflows.support import clock


@pytest.fixture(autouse=True)
def _fresh_clock_and_registry():
    installed = dict(registry.load())
    yield
    clock.reset()
    registry.load().clear()
    registry.load().update(installed)
