from playwright.sync_api import expect

from approvals.models import Action
from tests.support.browser import sign_in


def test_a_batch_is_edited_rejected_and_approved_in_place_by_keyboard(live_server, start_reminders, page):
    _trial, actions = start_reminders(5)
    sign_in(page, live_server, "approver").goto(live_server.url + actions[0].batch.get_absolute_url())
    rows, approve = page.locator(".lines > li"), page.locator(".stroke [value=approve]")

    page.keyboard.type("jxje")
    expect(page.locator("[name=payload-body]")).to_be_focused()
    page.fill("[name=payload-body]", "Just this once, pay by Friday.")
    page.get_by_role("button", name="Save").dblclick()
    expect(rows.nth(1)).to_contain_text("Edited")
    expect(rows.nth(1).locator("[data-row]")).to_be_focused()

    page.keyboard.type("jd")
    expect(page.locator("#reason")).to_be_focused()
    page.keyboard.type("Disputed.")
    page.keyboard.press("Escape")
    page.keyboard.type("d\n")
    expect(rows.nth(2)).to_contain_text("RejectedDisputed.")
    expect(approve).to_have_text("Approve these 3")
    page.keyboard.type("rA reason, and Enter, decide nothing.\n")
    page.keyboard.press("Escape")
    assert not Action.objects.filter(status="approved").exists()
    page.keyboard.type("a\n")

    expect(page.get_by_text("Approved 3 actions.")).to_be_visible()
    found = Action.objects.order_by("pk")
    assert [each.status for each in found] == ["pending_approval", "approved", "rejected", "approved", "approved"]
    assert found[1].current.payload["body"] == "Just this once, pay by Friday."
