"""Notices to chat webhooks. They are posted at least once, away from the queue that sends approved actions."""

import html
import logging
import threading
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils.translation import gettext as _

from approvals.kinds import http, webhook
from approvals.kinds.base import OutcomeUnknown
from approvals.models import Action, ChatNotice, Endpoint
from workflows.runtime.jobs import RUNS, Job
from workflows.support import clock
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.ids import new_public_id
from workflows.support.refusals import Invalid

log = logging.getLogger(__name__)

RETRY_SECONDS = (60, 120, 600, 3600)
# A silent chat server may keep one thread waiting, and no more.
_turn = threading.Lock()


def post(action: Action, occasion: str, text: str, link: str) -> None:
    about = {"id": action.public_id, "kind": action.kind, "status": action.status}
    for endpoint in Endpoint.objects.exclude(use=Endpoint.Use.ACTIONS):
        body = _body(endpoint, f"action.{occasion}", text, link, about)
        POST.wake(ChatNotice.objects.create(endpoint=endpoint, body=body).pk)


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


def _due() -> list[tuple[int, datetime]]:
    return list(ChatNotice.objects.filter(due_at__lte=clock.now()).order_by("due_at").values_list("pk", "due_at")[:20])


def _post_due(_woken_for: int) -> None:
    if _turn.acquire(blocking=False):
        try:
            for pk, _at in _due():
                if notice := _claim(pk):
                    _try(notice)
        finally:
            _turn.release()


@transaction.atomic
def _claim(pk: int) -> ChatNotice | None:
    """Booking the next try is the lease: if this one dies, that one happens."""
    notice = ChatNotice.objects.select_for_update().filter(pk=pk, due_at__lte=clock.now()).first()
    if notice:
        notice.due_at = clock.now() + timedelta(seconds=RETRY_SECONDS[min(notice.tries, len(RETRY_SECONDS) - 1)])
        notice.tries += 1
        notice.save()
    return notice


def _try(notice: ChatNotice) -> None:
    endpoint = notice.endpoint
    try:
        _send(endpoint, notice.public_id, notice.body)
    except Exception as error:
        log.warning("A notice to %s failed: %s", endpoint.name, error)
        if not isinstance(error, PermanentError) and notice.tries <= len(RETRY_SECONDS):
            return
    with transaction.atomic():
        notice.delete()


POST = Job("chat notice", RUNS, _post_due, _due)
