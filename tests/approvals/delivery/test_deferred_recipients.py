"""A mail server takes an email for some recipients and asks to be tried later for others. Nobody gets two copies."""

from datetime import timedelta

import pytest

from approvals.review import decisions
from tests.support.approvals import fresh, text_of
from workflows.testing import advance, drain

ANN, BO, CY = THREE = ["ann@partner.test", "bo@partner.test", "cy@partner.test"]


@pytest.fixture
def put_off(propose, approver, smtp):
    """Ann has it, Bo is put off, and Cy is refused for good."""
    action = propose(to=[ANN, BO], cc=[CY])
    drain()
    smtp.refuse(BO, "450 Greylisted")
    smtp.refuse(CY)
    decisions.approve(action, approver, 1)
    drain()
    smtp.refused.pop(CY)
    return fresh(action)


def copies(smtp):
    return [len(smtp.to(address)) for address in THREE]


def results(action):
    return {entry["recipient"]: entry["status"] for entry in action.deliveries.latest("pk").recipients}


def test_only_who_was_put_off_is_tried_again_with_the_same_message(put_off, smtp, client_for, admin):
    assert (put_off.status, copies(smtp)) == ("approved", [1, 0, 0])
    smtp.fail("mail", "drop")
    advance(timedelta(seconds=2))
    page = text_of(client_for(admin).get(put_off.get_absolute_url()))
    assert f"It has not reached {BO} yet" in page
    assert ("Partly sent" in page, "Not sent yet" in page, "Nothing was sent" in page) == (True, False, False)

    smtp.refused.clear()
    advance(timedelta(seconds=5))

    assert (fresh(put_off).status, copies(smtp)) == ("completed", [1, 1, 0])
    assert results(put_off) == {ANN: "accepted", BO: "accepted", CY: "refused"}
    assert put_off.deliveries.latest("pk").plain_result["accepted"] == [ANN, BO]
    first, second = (smtp.to(address)[0] for address in (ANN, BO))
    assert all(first[name] == second[name] for name in ("To", "Cc", "Message-ID"))


@pytest.mark.parametrize("ending", ["tries run out", "refused for good", "withdrawn", "approval lapses", "revoked"])
def test_however_the_rest_is_given_up_it_ends_as_partly_sent(put_off, smtp, requester, approver, ending):
    if ending == "refused for good":
        smtp.refuse(BO)
    elif ending == "withdrawn":
        decisions.withdraw(put_off, requester)
    elif ending == "revoked":
        approver.is_active = False
        approver.save()
    for _ in range(12 if ending == "tries run out" else 1):
        advance(timedelta(hours=25) if ending == "approval lapses" else timedelta(minutes=11))

    action = fresh(put_off)
    assert (action.status, action.reason, copies(smtp)) == ("completed", f"Sent, but not to {BO}, {CY}.", [1, 0, 0])
    assert results(action) == {ANN: "accepted", BO: "refused", CY: "refused"}
    assert action.deliveries.get(outcome="done").plain_result["accepted"] == [ANN]


@pytest.mark.parametrize(
    ("verdict", "bo", "sent"), [("resend", "accepted", 1), ("failed", "refused", 0), ("completed", None, 0)]
)
def test_a_second_try_that_ends_in_doubt_is_settled_for_the_rest_alone(put_off, smtp, approver, verdict, bo, sent):
    smtp.refused.clear()
    smtp.fail("body", "drop")
    advance(timedelta(seconds=2))
    assert fresh(put_off).status == "outcome_unknown"

    decisions.settle(put_off, approver, 2, verdict, "I read the server's log")
    drain()

    assert (fresh(put_off).status, results(put_off).get(BO), copies(smtp)) == ("completed", bo, [1, sent, 0])


def test_an_address_that_holds_a_password_gets_one_copy_and_is_shown_as_typed(propose, approver, smtp, settings):
    settings.REDIS_URL = "redis://:acme-production@localhost"
    served, late = "ops@acme-production.test", "late@acme-production.test"
    action = propose(to=[served, late])
    smtp.refuse(late, f"450 <{late}> is greylisted")
    decisions.approve(action, approver, 1)

    for _ in range(3):
        advance(timedelta(seconds=5))

    assert len(smtp.to(served)) == 1
    assert action.deliveries.latest("pk").recipients == [
        {"recipient": served, "status": "accepted", "detail": ""},
        {"recipient": late, "status": "deferred", "detail": f"450 <{late}> is greylisted"},
    ]
