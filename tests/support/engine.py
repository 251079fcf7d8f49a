import pytest

from workflows import stand_ins
from workflows.definitions import registry


@pytest.fixture(autouse=True)
def _fresh_clock_and_registry():
    installed = dict(registry.load())
    yield
    stand_ins.reset_clock()
    registry.load().clear()
    registry.load().update(installed)
