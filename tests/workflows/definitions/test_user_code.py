"""Which files are the user's own, and whether they have changed."""

import pytest

from workflows.definitions import registry, user_code

FILES = {
    "shop/__init__.py": "",
    "shop/flows.py": "import json, pydantic, workflows\nfrom . import prices\ndef step():\n    import loose.deep.words",
    "shop/prices.py": "from .taxes import RATE",
    "shop/taxes.py": "RATE = (",
    "shop/unused.py": "",
    "loose/deep/words.py": "",
}


@pytest.fixture
def shop(tmp_path, settings, monkeypatch):
    registry.load()
    for name, source in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    settings.COUNTERSIGN_WORKFLOWS = ["shop.flows"]
    user_code.running.cache_clear()
    yield user_code.running()
    user_code.running.cache_clear()


def test_it_is_what_the_workflows_import_and_no_library(shop):
    assert set(shop) == {"shop", "shop.flows", "shop.prices", "shop.taxes", "loose.deep.words"}


def test_the_pages_say_when_the_code_on_disk_is_newer(shop, tmp_path, client, requester):
    client.force_login(requester)
    (tmp_path / "shop/unused.py").write_text("# edited")
    assert "is newer" not in client.get("/workflows/").text
    (tmp_path / "shop/taxes.py").write_text("RATE = 5")
    for page in ("/workflows/", "/workflows/daily_brief/"):
        assert "newer than what is running: taxes.py." in client.get(page).text
