"""The lists that the docs repeat from the code."""

import re

from django.core.management import get_commands

from project.api.root import api
from project.shadowing import OUR_PACKAGES
from tests.support.stack import ROOT


def unmentioned(names, page):
    text = (ROOT / "docs" / page).read_text()
    assert names
    return [name for name in names if not re.search(rf"{re.escape(name)}[ `?]", text)]


def test_every_setting_and_command_is_listed():
    settings = re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', (ROOT / "project/settings.py").read_text())
    commands = [name for name, app in get_commands().items() if app.partition(".")[0] in OUR_PACKAGES]

    assert unmentioned([f"`{name}" for name in settings + commands], "settings.md") == []


def test_every_route_is_listed():
    endings = [re.sub(r"\{\w+\}", "{id}", path[path.rindex("/") :]) for path in api.get_openapi_schema()["paths"]]

    assert unmentioned(endings, "api.md") == []
