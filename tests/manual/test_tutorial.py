"""The tutorial's files and commands, taken from its page and run as a newcomer would."""

import re
import subprocess
import sys

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.stack import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()
FIRST, WHOLE, TESTS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
[DOT_ENV] = re.findall(r"```ini\n(.*?)```", PAGE, re.DOTALL)


def arguments_of(program):
    return re.search(rf"^\.venv/bin/{program} (.*)$", PAGE, re.MULTILINE)[1].split()


def test_the_tutorial_from_an_empty_file_to_an_approved_email(stack, new_page):
    (stack.folder / ".env").write_text(DOT_ENV)
    (stack.folder / "reorder.py").write_text(FIRST)
    assert "3 left" in stack.manage(*arguments_of("countersign")).stdout

    (stack.folder / "reorder.py").write_text(WHOLE)
    page = sign_in(new_page(), stack.up(), "requester")
    page.get_by_role("link", name="Runs", exact=True).click()
    page.get_by_role("link", name="Workflows").click()
    page.get_by_role("link", name="Reorder tea").click()
    page.get_by_label("Product").fill("oolong")
    page.get_by_label("Product").press("Enter")
    page.fill("[name=answer]", "40")
    page.get_by_role("button", name="Answer").click()

    reviewer = sign_in(new_page(), stack, "approver")
    reviewer.get_by_role("link", name="Order: oolong").click()
    reviewer.get_by_role("button", name="Approve and").click()

    expect(page.get_by_text("Sent: Please send 40 boxes of oolong.").first).to_be_visible()


def test_the_tutorials_own_tests_pass(tmp_path):
    (tmp_path / "reorder.py").write_text(WHOLE)
    (tmp_path / "test_reorder.py").write_text(TESTS)
    env = {"PYTHONPATH": str(ROOT), "COUNTERSIGN_HOME": str(tmp_path / "home")}

    command = [sys.executable, "-m", "pytest", *arguments_of("pytest")]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    assert "3 passed" in done.stdout, done.stdout + done.stderr
