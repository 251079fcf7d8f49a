"""The lists, examples, links and paths in the docs."""

import re

from django.core.management import get_commands
from django.utils.text import slugify

from approvals.testing import approve, run
from project.api.root import api
from project.config.name_clashes import OUR_PACKAGES
from tests.support.stack import ROOT

PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)


def unmentioned(names, page):
    text = (ROOT / "docs/reference" / page).read_text()
    assert names
    return [name for name in names if not re.search(rf"{re.escape(name)}[ `?]", text)]


def test_every_setting_and_command_is_listed():
    settings = re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', (ROOT / "project/settings.py").read_text())
    commands = [name for name, app in get_commands().items() if app.partition(".")[0] in OUR_PACKAGES]

    assert unmentioned([f"`{name}" for name in settings], "settings.md") == []
    assert unmentioned([f"`{name}" for name in commands], "commands.md") == []


def test_every_route_is_listed():
    endings = [re.sub(r"\{\w+\}", "{id}", path[path.rindex("/") :]) for path in api.get_openapi_schema()["paths"]]

    assert unmentioned(endings, "api.md") == []


def test_the_readmes_workflow_runs(requester, claude):
    example = {}
    exec(*examples("README.md"), example)
    claude.say("A new one is on its way.")
    complaint = {"customer": "ann@example.com", "complaint": "It leaks."}

    trial = run(example["apology"], complaint, user=requester, decisions={"send": approve()})

    assert [(email.to, email.body) for email in trial.effects] == [(["ann@example.com"], "A new one is on its way.")]


def test_the_guide_to_testing_passes_its_own_test(db, tmp_path):
    example = {}
    exec("\n".join(examples("docs/how-to/test-a-workflow.md")), example)

    example["test_only_low_stock_is_ordered"](db, tmp_path)


def test_the_contents_list_every_page():
    docs = ROOT / "docs"
    listed = set(re.findall(r"\]\(([\w/-]+\.md)", (docs / "README.md").read_text()))

    assert listed == {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - {"README.md"}


def test_every_path_that_the_docs_name_exists():
    path = r"`((?:approvals|deploy|docs|project|templates|tests|workflows)/[\w./-]+)`"
    named = {name for page in PAGES for name in re.findall(path, page.read_text())}

    assert len(named) > 30
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_link_between_the_docs_leads_somewhere():
    links = [(page, *link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text())]

    def leads_somewhere(page, path, anchor):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
        return target.exists() and anchor in ["", *map(slugify, headings)]

    assert len(links) > 50
    assert [link for link in links if not leads_somewhere(*link)] == []
