"""What only a browser can show: the keyboard, and typing that survives refreshes and a lost login."""

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from approvals.models import Rule
from approvals.policy.policies import set_policy
from approvals.review import decisions
from tests.support.approvals import ASKED, fresh, statuses
from tests.support.browser import sign_in
from workflows.support.refusals import NotAllowed

pytestmark = [pytest.mark.once, pytest.mark.django_db(transaction=True)]


@pytest.fixture
def reviewing(page, live_server, approver):
    """The page's timers run on a clock that the test can move."""
    page.clock.install()
    sign_in(page, live_server, approver)
    return lambda path: page.goto(live_server.url + path)


def test_the_inbox_by_keyboard(reviewing, page, propose):
    first, second, third, fourth = (propose(subject=name) for name in ("One", "Two", "Three", "Four"))
    reviewing("/inbox/")
    expect(page.locator("#inbox-badge")).to_have_text("4")
    for key in "jjjxjx":
        page.keyboard.press(key)
    page.get_by_role("button", name="Duplicate").click()
    page.get_by_role("button", name="Reject the ticked actions").click()
    expect(page.locator("#inbox-badge")).to_have_text("2")

    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.keyboard.press("a")
    assert fresh(first).status == "pending_approval"
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Two")

    outcomes = [(fresh(one).status, fresh(one).reason) for one in (first, second, third, fourth)]
    assert outcomes == [("approved", ""), ("pending_approval", ""), *[("rejected", "Duplicate")] * 2]


def test_a_double_click_does_not_approve_the_next_action_too(reviewing, page, propose):
    first, second = propose(subject="One"), propose(subject="Two")
    reviewing(first.get_absolute_url())
    page.click("[value=approve]")
    expect(page.locator("h1")).to_have_text("Two")

    page.hover("[value=approve]")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    page.fill("#reason", "No")
    with page.expect_navigation():
        page.click("[value=reject]")
    assert (fresh(first).status, fresh(second).status) == ("approved", "rejected")


def test_a_reason_is_typed_through_ten_refreshes(reviewing, page, propose, second_approver, outsider):
    action = decisions.edit(propose(), second_approver, 1, {"to": "a@x.test", "subject": "S", "body": "line\n" * 60})
    reviewing(action.get_absolute_url())
    page.get_by_text("Version 2, edited by").click()
    box = page.locator("#reason")
    box.fill("!")
    box.press("Home")
    page.keyboard.type("#")
    scrolled = page.evaluate("scrollY")

    for count in range(1, 11):
        with pytest.raises(NotAllowed):
            decisions.approve(action, outsider, 2)
        page.keyboard.type(str(count % 10))
        type(action).objects.update(revision=100 + count)
        page.clock.fast_forward(2100)
        expect(page.get_by_text("Attempt refused")).to_have_count(count)

    state = box.evaluate("box => [box.value, box.selectionStart, box === document.activeElement, scrollY]")
    assert state == ["#1234567890!", 11, True, scrolled]
    assert scrolled > 0
    assert not page.locator("details", has_text="Version 2").evaluate("panel => panel.open")


def test_a_lost_login_keeps_the_reason_and_claims_no_success(reviewing, page, propose, live_server, approver):
    action = propose()
    reviewing(action.get_absolute_url())
    page.fill("#reason", "Wrong week")
    Session.objects.all().delete()
    page.clock.fast_forward(2100)
    expect(page.get_by_text("You have been signed out")).to_be_visible()
    with page.expect_response("**/decide/") as refused:
        page.get_by_role("button", name="Reject").click()
    expect(page.locator("#reason")).to_have_value("Wrong week")
    assert (refused.value.status, statuses(action)) == (401, ASKED)

    sign_in(page.context.new_page(), live_server, approver).close()
    page.get_by_role("button", name="Reject").click()

    expect(page.get_by_text("Rejected “Today”.")).to_be_visible()
    assert (statuses(action), fresh(action).reason) == ([*ASKED, "rejected"], "Wrong week")
    page.errors[:] = [error for error in page.errors if "Code 401" not in error]


def test_an_admin_writes_a_rule_replays_it_and_switches_it_on(page, live_server, admin, approver, pay):
    set_policy(admin, "payment", autonomy="automatic")
    decisions.approve(pay(100), approver, 1), decisions.reject(pay(900), approver, 1, "No")
    sign_in(page, live_server, admin).get_by_role("link", name="Admin", exact=True).click()
    page.locator("section", has_text="Payment").get_by_role("link", name="Add a rule").click()
    page.get_by_label("Name").fill("Small")
    page.get_by_role("button", name="Add a condition").click()
    for row, (test, value) in enumerate([("is at most", "500"), ("is above", "0")]):
        page.get_by_label("Field").nth(row).fill("amount")
        page.get_by_label("Test").nth(row).select_option(label=test)
        page.get_by_label("Value").nth(row).fill(value)
    page.get_by_label("Value").last.press("Enter")
    expect(page.get_by_text("It would have approved 1 of the last 2")).to_be_visible()
    page.get_by_role("button", name="Save and switch on").click()
    expect(page.get_by_text("The rule “Small” is on.")).to_be_visible()
    assert (len(Rule.objects.get().conditions), pay(5).status) == (2, "approved")


def test_a_reason_stays_apart_from_a_preset_and_follows_into_the_editor(reviewing, page, propose):
    reviewing(propose().get_absolute_url())
    page.get_by_role("button", name="Duplicate").click()
    page.keyboard.type("Sent on Monday")
    page.get_by_role("link", name="Edit").click()
    page.wait_for_url("**/edit/")
    expect(page.locator("#reason")).to_have_value("Duplicate\nSent on Monday")


def test_on_a_phone_approve_is_in_view_and_the_receipt_fits_a4(reviewing, page, propose, approver):
    action = propose()
    page.set_viewport_size({"width": 375, "height": 667})
    reviewing(action.get_absolute_url())
    page.locator("[value=approve]").click(trial=True)
    assert page.evaluate("scrollY") == 0

    decisions.edit(action, approver, 1, {**action.current.payload, "body": "Reworded"}, "A long reason. " * 20)
    page.set_viewport_size({"width": 718, "height": 1000})
    page.emulate_media(media="print")
    reviewing(f"{action.get_absolute_url()}receipt/")
    assert page.evaluate("[...document.querySelectorAll('.scroll, html')].every((e) => e.scrollWidth <= e.clientWidth)")
    assert page.locator("time").count() == 0
