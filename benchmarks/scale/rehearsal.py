"""Drafting past cases again on a slow model, by the command and by the page."""

import json
import time

import httpx2

from benchmarks.installation import Stack
from benchmarks.scale.visitor import cookie_for
from tests.support.claude import Claude, saying
from tests.support.servers import wait_for

CASES, MODEL_SECONDS = 200, 1
DESK = """
from approvals import ActionStep, Email
from workflows import Step, Workflow, ask_claude

write = Step("write", lambda state: state.set("body", ask_claude(state, "Where is my order?")))
send = ActionStep("send", lambda state: Email(to=["mei@customer.test"], subject="Your order", body=state.get("body")))
desk = Workflow("desk", [write, send])
"""


def past_cases(stack: Stack) -> None:
    claude = Claude()
    try:
        stack.write_workflows(DESK).up(**claude.env).wait_for_workers()
        _decide(stack)
        claude.default = saying(claude.default, delay=MODEL_SECONDS)
        command, page = _by_the_command(stack), _by_the_page(stack)
    finally:
        claude.stop()
    print(
        f"Rehearsing {CASES} cases, on a model that takes {MODEL_SECONDS} s, took {command:.1f} s by the command "
        f"and {page:.1f} s by the page"
    )


def _decide(stack: Stack) -> None:
    asker, approver = stack.api(), stack.api("approver")
    for _each in range(CASES):
        asker.post("/runs", json={"workflow": "desk"}).raise_for_status()
    waiting = "SELECT public_id FROM approvals_action WHERE status = 'pending_approval'"
    wait_for(lambda: len(stack.sql(waiting)) == CASES, "every draft", 120, pause=0.5)
    for (action,) in stack.sql(waiting):
        approver.post(f"/actions/{action}/approve", json={"version": 1}).raise_for_status()
    unfinished = "SELECT id FROM workflows_run WHERE finished_at IS NULL"
    wait_for(lambda: not stack.sql(unfinished), "every run to end", 120, pause=0.5)


def _by_the_command(stack: Stack) -> float:
    began = time.monotonic()
    found = json.loads(stack.manage("rehearse", "desk", "--step", "write", "--last", CASES, "--json").stdout)
    assert found["same"] == CASES
    return time.monotonic() - began


def _by_the_page(stack: Stack) -> float:
    """From the press of its button until the results are drawn, polling as the page does."""
    cookie, page = cookie_for(stack, "admin"), "/insight/guidance/?workflow=desk&step=write"
    with httpx2.Client(base_url=stack.url, cookies=dict([cookie.split("=", 1)]), timeout=60) as browser:
        token = browser.get(page).text.partition('name="csrfmiddlewaretoken" value="')[2].partition('"')[0]
        began = time.monotonic()
        pressed = browser.post(page, data={"csrfmiddlewaretoken": token, "do": "rehearse", "last": CASES})
        address = pressed.headers["Location"]
        wait_for(lambda: not browser.get(address, headers={"HX-Request": "true"}).text, "its end", 300, pause=1)
        results = browser.get(address).text
    assert f"<dt>The same</dt><dd>{CASES}</dd>" in results
    return time.monotonic() - began
