import pytest


@pytest.fixture(autouse=True)
def _no_workers(request):
    if "stack" not in request.fixturenames:
        request.getfixturevalue("no_workers")
