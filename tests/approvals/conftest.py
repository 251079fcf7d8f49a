import pytest

from approvals.kinds import registry
from tests.approvals import payments

# Defining a kind registers it, and other tests should see only the shipped ones.
del registry.everything()["payment"]


@pytest.fixture(autouse=True)
def _no_workers(request):
    if "stack" not in request.fixturenames:
        request.getfixturevalue("no_workers")


@pytest.fixture
def bank(monkeypatch):
    """Installs the kind `payment`. Has its `calls` and its `script`."""
    monkeypatch.setitem(registry.everything(), "payment", payments.Payment)
    payments.calls.clear()
    payments.script.clear()
    return payments


@pytest.fixture
def pay(bank, propose):
    return lambda amount=100, **options: propose("payment", amount=str(amount), **options)
