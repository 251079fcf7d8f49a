"""What a new user does, in a browser, against a real `up` and a real mail server."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.cast import PASSWORD
from tests.support.servers import wait_for

OPS = "ops@example.com"
WORDED = "Good morning. The bank comes first."


def press(page, name):
    page.get_by_role("button", name=name).or_(page.get_by_role("link", name=name)).first.click()


def open_page(page, name, tab=None):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=name).click()
    if tab:
        page.get_by_role("navigation", name="Related pages").get_by_role("link", name=tab).click()


def run_is(page, status):
    expect(page.locator("#run")).to_have_attribute("data-status", status, timeout=60_000)


def decide(page, button):
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def power_cut(page, stack):
    address = page.url
    page.goto("about:blank")
    stack.kill_everything()
    stack.up()
    page.goto(address)


@pytest.mark.timeout(360)
def test_from_the_first_link_to_an_email_sent_once(new_stack, new_page, smtp, claude, weather):
    weather.rain = 70
    stack = new_stack(empty=True).up(EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="4", **claude.env, **weather.env)
    link = wait_for(lambda: re.search(r"http\S+/setup/\S+", stack.log), "the first admin's link")[0]
    page = new_page(timezone_id="UTC")

    page.goto(link)
    page.get_by_label("Username").fill("mei")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Just me").check()
    press(page, "Create admin and start")
    press(page, "Set your city")
    page.get_by_label("City").fill("London")
    press(page, "Save")

    open_page(page, "Inbox", "Todos")
    for title, due in [("Call the bank", f"{datetime.now(UTC) - timedelta(days=2):%F}"), ("整理發票", "")]:
        page.get_by_label("Title").fill(title)
        page.get_by_label("Due").fill(due)
        press(page, "Add todo")
        expect(page.locator(".todo", has_text=title)).to_be_visible()

    # The machine dies while Claude is writing. The steps before are kept, and the rest arrive with no reload.
    claude.default = WORDED
    claude.hold()
    open_page(page, "Home")
    expect(page.locator("#first-steps .done")).to_have_count(2)
    press(page, "Run daily brief")
    expect(page.locator(".waterfall .completed", has_text="Rain reminder")).to_be_visible()
    assert claude.called.wait(60)
    power_cut(page, stack)
    expect(page.locator(".waterfall .lost", has_text="Compose with Claude")).to_be_visible()
    run_is(page, "running")
    claude.release()
    run_is(page, "completed")
    expect(page.locator("#result")).to_contain_text(WORDED)
    assert weather.routes.count("forecast") == 1
    assert all(fact in claude.prompts[-1] for fact in ("Call the bank", "overdue", "整理發票", "umbrella"))
    brief = page.url

    press(page, "Email this")
    page.get_by_label("To", exact=True).fill(OPS)
    press(page, "Ask for approval")
    run_is(page, "waiting")
    email_run = page.url

    open_page(page, "Home")
    expect(page.locator("#today")).to_contain_text(WORDED)
    press(page, "Propose a task")
    page.get_by_label("Title").fill("Buy a yacht")
    press(page, "Ask for approval")
    run_is(page, "waiting")
    task_run = page.url

    open_page(page, "Inbox")
    power_cut(page, stack)
    press(page, "Buy a yacht")
    page.locator("#reason").fill("Not this year")
    decide(page, "Reject")
    open_page(page, "Inbox")
    expect(page.locator("[data-row]")).to_have_count(1)
    press(page, "Daily brief for")
    expect(page.get_by_role("main")).to_contain_text(WORDED)
    assert smtp.to(OPS) == []
    page.locator("#reason").fill("Reads well")
    decide(page, "Approve and send to 1 person")

    page.goto(email_run)
    run_is(page, "completed")
    expect(page.get_by_role("main")).to_contain_text(re.compile("mei.*Self-approved.*Reads well", re.DOTALL))
    page.goto(task_run)
    run_is(page, "cancelled")
    expect(page.get_by_role("main")).to_contain_text("Not this year")
    page.goto(brief)
    expect(page.locator("#result")).to_contain_text(re.compile("Email a result.*Completed", re.DOTALL))
    open_page(page, "Inbox", "Todos")
    expect(page.locator(".todo-title")).to_have_text(["Call the bank", "整理發票"])

    [message] = smtp.to(OPS)
    assert WORDED in message.text
    assert "Traceback" not in stack.log
