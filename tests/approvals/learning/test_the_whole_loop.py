"""From twenty edited replies to approved guidance to untouched drafts, in a browser, with real workers."""

from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.learning import SHOUT, SIGN_OFF, obeying, signed_off
from tests.support.servers import wait_for


def test_corrections_become_guidance_that_is_proved_signed_and_taken_back(stack, claude, page):
    claude.default = obeying
    stack.write_workflows("from tests.support.learning import desk").start("web", "runs", "sending", **claude.env)

    def drafts(count):
        for number in range(count):
            stack.start_run("desk", {"name": f"Customer {number}", "order": 48_000 + number})
        address = "/actions?status=pending_approval"
        rows = wait_for(lambda: len(found := stack.get(address)["items"]) == count and found, "the drafts")
        return [stack.get(f"/actions/{row['id']}") for row in rows]

    for action in drafts(20):
        edit = {"version": 1, "payload": signed_off(action["payload"]), "reason": "No sign-off"}
        stack.post(f"/actions/{action['id']}/approve", edit, "approver")
    sign_in(page, stack, "admin").goto(f"{stack.url}/insight/")
    expect(page.locator("#corrections")).to_contain_text("0% of 20 untouched")
    page.get_by_role("link", name="Desk · send").click()
    page.get_by_role("link", name="Guidance").click()

    page.get_by_label("Guidance").fill(SHOUT)
    page.get_by_role("button", name="Rehearse this").click()
    expect(page.locator("#cases .badge.bad")).to_have_count(20)
    assert stack.get("/actions")["count"] == 20

    page.get_by_role("link", name="← Guidance").click()
    page.get_by_role("button", name="Suggest guidance").click()
    page.get_by_role("link", name="Open the proposed guidance").click()
    expect(page.locator("#tally dd")).to_contain_text(["10", "0", "0"])
    expect(page.locator(".patch")).to_have_text(SIGN_OFF)
    proposal = page.url.split("/")[-2]
    page.get_by_role("button", name="Approve and use from now on").click()
    stack.wait_for_action(proposal)

    for action in drafts(2):
        assert action["payload"]["body"].endswith("Kind regards")
        stack.approve(action["id"])
    page.goto(f"{stack.url}/insight/corrections/?workflow=desk&step=send")
    expect(page.locator(".weeks")).to_contain_text("Guidance 1 from")
    page.get_by_role("link", name="Guidance").click()
    page.get_by_role("button", name="Go back to none").click()
    expect(page.locator("#versions")).to_contain_text("Version 2")
    assert drafts(1)[0]["payload"]["body"].endswith("today.")
