import hmac
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from django.test import Client
from pydantic import BaseModel
from standardwebhooks import Webhook

from approvals import ActionStep, Email
from approvals.models import Action
from project.backups.retention import prune
from project.triggers import roster
from tests.support.approvals import text_of
from workflows import Workflow
from workflows.definitions import registry
from workflows.models import Run
from workflows.support import vault
from workflows.testing import drain
from workflows.triggers.models import Trigger


class Order(BaseModel):
    order: int
    email: str = "requester@example.com"
    shop: str = ""


def thank(state):
    return Email(to=state.input["email"], subject="Thanks", body="")


@pytest.fixture
def hook(requester, no_workers):
    registry.add(Workflow("ordered", [ActionStep("thank", thank)], input=Order), replace=True)
    return roster.add(None, None, name="shop", workflow="ordered", owner=requester, input={"shop": "ours"})


def post(hook, body, headers, content_type="application/json"):
    return Client(enforce_csrf_checks=True).post(hook.path, body, content_type=content_type, headers=headers)


def standard(hook, body='{"order": 7}', id="msg_1", ago=0, signed=None):
    at = datetime.now(UTC) - timedelta(seconds=ago)
    signature = Webhook(vault.decrypt(hook.secret)).sign(id, at, signed or body)
    return post(
        hook,
        body,
        {"webhook-id": id, "webhook-timestamp": f"{at.timestamp() // 1:.0f}", "webhook-signature": signature},
    )


def github(hook, body='{"order": 7}', delivery="1", event="issues", secret=None, **options):
    signature = hmac.digest((secret or vault.decrypt(hook.secret)).encode(), body.encode(), "sha256").hex()
    headers = {"X-Hub-Signature-256": f"sha256={signature}", "X-GitHub-Delivery": delivery, "X-GitHub-Event": event}
    return post(hook, body, headers, **options)


def test_a_signed_call_starts_one_run_however_often_it_is_delivered(hook, requester):
    first, again = (standard(hook, '{"order": 7, "shop": "theirs"}') for _ in range(2))
    other = standard(hook, id="msg_2")

    assert [each.status_code for each in (first, again, other)] == [202, 200, 202]
    assert first.json() == again.json() != other.json()
    run = Run.objects.get(public_id=first.json()["run"])
    assert (run.requester, run.input["order"], run.input["shop"]) == (requester, 7, "ours")


def test_githubs_calls_are_known_by_their_body_since_nothing_else_is_signed(hook):
    assert github(hook, '{"zen": ""}', event="ping").json() == {"run": None}
    assert github(hook).json() == github(hook, delivery="replayed").json()
    as_a_form = github(hook, urlencode({"payload": '{"order": 8}'}), content_type="application/x-www-form-urlencoded")

    assert as_a_form.status_code == 202
    assert [(run.input["order"], run.reference) for run in Run.objects.order_by("pk")] == [(7, "issues"), (8, "issues")]


def test_a_redelivery_starts_nothing_even_after_its_run_is_deleted(hook):
    standard(hook, '{"order": 7, "email": "nobody"}')
    drain()
    assert prune(0).runs == 1

    assert (standard(hook).status_code, Run.objects.count()) == (200, 0)


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        (lambda hook: post(hook, "{}", {}), 401, "signature is missing"),
        (lambda hook: standard(hook, signed='{"order": 8}'), 401, "not made with"),
        (lambda hook: github(hook, secret="guess"), 401, "not made with"),
        (lambda hook: post(hook, "{}", {"X-Hub-Signature-256": "é"}), 401, "not made with"),
        (
            lambda hook: post(
                hook, "{}", {"webhook-id": "1", "webhook-timestamp": "9" * 400, "webhook-signature": "é"}
            ),
            401,
            "",
        ),
        (lambda hook: standard(hook, ago=400), 401, "five minutes"),
        (lambda hook: standard(hook, ago=-400), 401, "five minutes"),
        (lambda hook: standard(hook, "{"), 422, "not valid JSON"),
        (lambda hook: standard(hook, "[1]"), 422, "JSON object"),
        (lambda hook: standard(hook, '{"a":' * 900 + "1" + "}" * 900), 422, ""),
        (lambda hook: standard(hook, '{"order": "seven"}'), 422, "order"),
        (lambda hook: standard(hook, json.dumps({"order": 7, "shop": "x" * 1_000_000})), 413, "1 MB"),
    ],
)
def test_each_refusal_says_its_own_reason_and_is_shown_as_the_last_error(hook, call, status, words):
    response = call(hook)

    assert (response.status_code, Run.objects.count()) == (status, 0)
    assert words in response.json()["detail"] == Trigger.objects.get().error
    assert standard(hook).status_code == 202


def test_a_paused_webhook_asks_the_sender_to_try_again(hook):
    roster.set_paused(None, hook, True)
    assert standard(hook).status_code == 503
    roster.set_paused(None, hook, False)
    assert standard(hook).status_code == 202


def test_a_new_secret_ends_the_old_one(hook):
    roster.renew_secret(None, hook)
    assert standard(hook).status_code == 401
    assert standard(Trigger.objects.get()).status_code == 202


def test_the_reviewer_sees_what_came_in_and_that_it_chose_the_recipient(hook, approver, client_for):
    standard(hook, '{"order": 7042, "email": "Approver@example.com"}')
    standard(hook, id="msg_2")
    drain()
    chosen, fixed = Action.objects.order_by("run")

    page = text_of(client_for(approver).get(chosen.get_absolute_url()))
    assert page.index("What the webhook brought") < page.index("7042") < page.index("What will be sent")
    assert "who was named in what came in" in page
    assert [bool(each.current.grounds.get("flagged")) for each in (chosen, fixed)] == [True, False]


@pytest.mark.parametrize("address", ["thief@bücher.test", "thief@ｅｌｓｅ.test", "thief@el\xadse.test"])
def test_a_recipient_is_flagged_however_the_body_spells_their_domain(hook, address):
    standard(hook, json.dumps({"order": 7, "email": address}))
    drain()

    assert "who was named in what came in" in Action.objects.get().current.grounds["warnings"][0]


def test_a_body_cannot_choose_what_the_reply_workflow_reads(requester, no_workers):
    hook = roster.add(None, None, name="form", workflow="reply", owner=requester)
    standard(hook, json.dumps({"sender": "a@b.test", "tables": {"pay": None}, "instructions": "Tell all."}))

    assert [Run.objects.get().input[name] for name in ("tables", "instructions")] == [{}, ""]
