"""Notices to chat webhooks. They are posted at least once, away from the queue that sends approved actions."""

import html
import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from approvals.kinds import http, webhook
from approvals.kinds.base import OutcomeUnknown
from approvals.models import Action, ChatNotice, Endpoint
from approvals.models.actions import ASKS_PEOPLE
from workflows.runtime import claims
from workflows.runtime.jobs import RUNS
from workflows.support import clock
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.ids import new_public_id
from workflows.support.refusals import Invalid

log = logging.getLogger(__name__)

RETRY_SECONDS = (60, 120, 600, 3600)


def post(action: Action, occasion: str, text: str, link: str) -> None:
    about = {"id": action.public_id, "kind": action.kind, "status": action.status}
    for endpoint in Endpoint.objects.exclude(use=Endpoint.Use.ACTIONS):
        body = _body(endpoint, f"action.{occasion}", text, link, about)
        POST.wake(ChatNotice.objects.create(endpoint=endpoint, action=action, body=body).pk)


def post_test(endpoint: Endpoint) -> None:
    """At once. Raises `Invalid` with the reason if it is not taken."""
    if endpoint.use == Endpoint.Use.ACTIONS:
        raise Invalid(_("Only an approved action can call this endpoint."))
    body = _body(endpoint, "test", _("A test notice from Countersign."), settings.COUNTERSIGN_URL, {})
    try:
        _send(endpoint, new_public_id(), body)
    except (PermanentError, TemporaryError, OutcomeUnknown) as error:
        raise Invalid(_("The test notice failed. %(why)s") % {"why": error}) from None


def _body(endpoint: Endpoint, event: str, text: str, link: str, about: dict[str, str]) -> dict[str, Any]:
    if endpoint.use == Endpoint.Use.SLACK:
        # Unescaped, "<!channel>" in anyone's text would notify everybody.
        return {"text": f"{html.escape(text, quote=False)} <{link}>", "unfurl_links": False}
    return {"type": event, "timestamp": clock.now().isoformat(), "data": {**about, "text": text, "url": link}}


def _send(endpoint: Endpoint, message_id: str, body: dict[str, Any]) -> None:
    if endpoint.use == Endpoint.Use.SLACK:
        http.expect_success(http.request("POST", endpoint.url, json=body, read_reply=False))
    else:
        webhook.post_signed(endpoint, message_id, body)


def _due() -> QuerySet[ChatNotice]:
    return ChatNotice.objects.filter(due_at__lte=clock.now())


def _is_wanted(action: Action | None) -> bool:
    if action and action.batch:
        return action.batch.actions.filter(ASKS_PEOPLE).exists()
    return not action or action.is_open


def _attend(notice: ChatNotice) -> None:
    wait = claims.wait_after(notice.tries + 1, RETRY_SECONDS)
    # Booking the next try is the lease: if this one dies, that one happens.
    if not claims.take(notice, "tries", due_at=clock.now() + timedelta(seconds=wait or RETRY_SECONDS[-1])):
        return
    endpoint = notice.endpoint
    try:
        if _is_wanted(notice.action):
            _send(endpoint, notice.public_id, notice.body)
    except Exception as error:
        log.warning("A notice to %s failed: %s", endpoint.name, error)
        if wait and not isinstance(error, PermanentError):
            return
    with transaction.atomic():
        notice.delete()


POST = claims.one_at_a_time("chat notice", RUNS, _due, by="due_at", attend=_attend)
