"""The lists that the docs repeat from the code."""

import re

from django.core.management import get_commands
from django.utils.text import slugify

from approvals.testing import approve, run
from project.api.root import api
from project.config.name_clashes import OUR_PACKAGES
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


def test_the_readmes_workflow_runs(requester, claude):
    example = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1], example)
    claude.say("A new one is on its way.")
    complaint = {"customer": "ann@example.com", "complaint": "It leaks."}

    trial = run(example["reply"], complaint, user=requester, decisions={"send": approve()})

    assert [(email.to, email.body) for email in trial.effects] == [(["ann@example.com"], "A new one is on its way.")]


def test_every_link_between_the_docs_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]

    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
        return target.exists() and anchor in ["", *map(slugify, headings)]

    assert len(links) > 50
    assert [link for link in links if not leads_somewhere(*link)] == []
