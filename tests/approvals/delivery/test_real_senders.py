"""What only a real process can show."""

from tests.support.approvals import ASKED, LETTER, OPS
from tests.support.servers import wait_for


def test_a_sender_killed_before_the_250_never_sends_a_second_copy(stack, smtp):
    stack.start("web", "sending", "scheduler", EMAIL_URL=smtp.url, COUNTERSIGN_LEASE_SECONDS="2")
    action = stack.post("/actions", {"kind": "email", "payload": LETTER})["id"]
    wait_for(lambda: len(smtp.messages) == 3, "the notices to the reviewers")
    smtp.fail("kept", "hang")
    stack.approve(action)
    wait_for(smtp.hanging.is_set, "the message")

    stack.restart("sending")
    smtp.release()
    version = stack.wait_for_action(action, "outcome_unknown")["version"]
    wait_for(lambda: smtp.to("requester@example.com"), "the new sender to be at work")
    body = {"version": version, "outcome": "completed", "reason": "Ops has it"}
    history = stack.post(f"/actions/{action}/settle", body, "approver")["history"]

    assert [entry["status"] for entry in history] == [*ASKED, "approved", "executing", "outcome_unknown", "completed"]
    assert len(smtp.to(OPS)) == 1
