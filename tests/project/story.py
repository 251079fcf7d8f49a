"""What the tests of deployments have each one do."""

import httpx2

LETTER = {"to": ["ops@example.com"], "subject": "Today", "body": "Sales are up."}


def brief_then_approve(stack, smtp):
    brief = stack.wait_for_run(stack.start_run("daily_brief"))
    action = stack.post("/actions", {"kind": "email", "payload": {**LETTER, "body": brief["result"]}})
    assert action["status"] == "pending_approval"
    assert not smtp.to("ops@example.com")

    stack.approve(action["id"])
    stack.wait_for_action(action["id"])

    assert len(smtp.to("ops@example.com")) == 1
    assert httpx2.get(f"{stack.url}/static/css/base.css").status_code == 200
