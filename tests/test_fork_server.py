import pytest


@pytest.mark.once
def test_every_preloaded_module_imports_without_settings(stack):
    errors = stack.fork_server.ask(errors=True) if stack.fork_server else {}

    assert errors == {}, "Correct the list in tests/support/site/preloaded.py."
