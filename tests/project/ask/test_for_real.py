"""Real workers, a real browser and a real mail server. Only Claude is scripted."""

import pytest
from playwright.sync_api import expect

from tests.support.ask import TICKETS, data, draft, message, plan
from tests.support.browser import sign_in


@pytest.mark.once
def test_a_clarification_survives_a_restart_and_the_answer_is_mailed_once_approved(stack, page, claude, smtp):
    (stack.folder / "tickets.csv").write_text(TICKETS)
    stack.manage("sources", "add", "tickets.csv", "--name", "tickets")
    stack.start(**claude.env, EMAIL_URL=smtp.url)
    claude.say(plan(missing={"about": "period", "question": "Over which period?", "choices": ["March", "This year"]}))
    sign_in(page, stack, "requester").goto(f"{stack.url}/ask/")
    page.get_by_label("Your question").fill("How are we doing lately? Email it to ops@example.com")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Over which period?")).to_be_visible()
    conversation = page.url
    page.goto("about:blank")

    stack.kill_everything()
    stack.start()
    claude.say(plan(data(), email="Email it"), draft("Login has 12 tickets."), message("ops@example.com"))
    page.goto(conversation)
    page.get_by_role("button", name="March").click()
    page.get_by_role("link", name="12", exact=True).click()
    expect(page.locator("tr:target")).to_contain_text("Login")
    expect(page.locator(".proposal")).to_contain_text("Waiting for approval")

    run_id = conversation.split("/")[-2]
    assert smtp.to("ops@example.com") == []
    stack.approve(stack.get(f"/runs/{run_id}")["actions"][0])
    assert stack.wait_for_run(run_id)["path"] == [
        *["router", "clarify", "router", "tools", "query", "verify", "draft", "check", "answer"],
        *["compose", "check_action", "propose"],
    ]
    assert len(smtp.to("ops@example.com")) == 1
    assert len(claude.requests) == 4
