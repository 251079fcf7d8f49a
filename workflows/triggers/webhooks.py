"""A signed POST that starts a run. Nothing of a call is read or kept until its signature has been checked."""

import base64
import hmac
import secrets
from hashlib import sha256

from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.http import HttpRequest, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from workflows.models import Run
from workflows.support import clock, codec, vault
from workflows.support.json_bodies import read_object
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid, Refused, TooLarge
from workflows.triggers import arrivals
from workflows.triggers.models import Arrival, Trigger

MOST_BYTES = 1_000_000


class BadlySigned(Refused):
    status = 401


class Unavailable(Refused):
    """The sender should try again later."""

    status = 503


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


@csrf_exempt
@login_not_required
@require_POST
def receive(request: HttpRequest, public_id: str) -> JsonResponse:
    trigger = get_object_or_404(Trigger, public_id=public_id, kind=Trigger.Kind.WEBHOOK)
    try:
        if len(body := request.read(MOST_BYTES + 1)) > MOST_BYTES:
            raise TooLarge(_("The body is larger than the limit of 1 MB."))
        is_githubs = "X-Hub-Signature-256" in request.headers and "webhook-signature" not in request.headers
        mark = (_signed_by_github if is_githubs else _signed_as_standard)(request, body, vault.decrypt(trigger.secret))
        event = request.headers.get("X-GitHub-Event", "")[:100] if is_githubs else ""
        if event == "ping":
            Trigger.objects.filter(pk=trigger.pk).update(checked_at=clock.now())
            return JsonResponse({"run": None})
        if is_githubs and body.startswith(b"payload="):
            body = str(QueryDict(body)["payload"]).encode()
        run, is_new = _start_once(trigger.pk, mark, body, event)
    except Refused as refusal:
        # Anyone can send a call that is not signed, so that is no reason to write to the owner.
        arrivals.report_trouble(trigger, str(refusal), tell_owner=not isinstance(refusal, BadlySigned | TooLarge))
        raise
    return JsonResponse({"run": run.public_id if run else None}, status=202 if is_new else 200)


def _signed_as_standard(request: HttpRequest, body: bytes, secret: str) -> str:
    from standardwebhooks import Webhook, WebhookVerificationError

    try:
        Webhook(secret).verify(body, dict(request.headers), json_parse=False)
    except (WebhookVerificationError, ValueError, OverflowError) as error:
        if "timestamp too" in str(error):
            raise BadlySigned(_("The webhook-timestamp is more than five minutes from now. Check the clock.")) from None
        raise _wrong_signature() from None
    return sha256(f"id {request.headers['webhook-id']}".encode()).hexdigest()


def _signed_by_github(request: HttpRequest, body: bytes, secret: str) -> str:
    expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
    if not hmac.compare_digest(request.headers["X-Hub-Signature-256"].encode(), expected.encode()):
        raise _wrong_signature()
    # Not its delivery's id, which is not signed: anyone who saw a call could send it again under another.
    return sha256(b"body " + body).hexdigest()


def _wrong_signature() -> BadlySigned:
    return BadlySigned(_("The signature is missing, or was not made with this trigger's secret."))


@transaction.atomic
def _start_once(trigger_id: int, mark: str, body: bytes, event: str) -> tuple[Run | None, bool]:
    """The run, unless it is too old to be kept, and whether it is new."""
    trigger = get_object_or_404(Trigger.objects.select_for_update(), pk=trigger_id)
    if earlier := trigger.marks.filter(value=mark).first():
        return earlier.arrival.run if earlier.arrival else None, False
    if problem := _("This trigger is paused.") if trigger.is_paused else arrivals.why_not_start(trigger):
        raise Unavailable(problem)
    try:
        arrival = Arrival(trigger=trigger, is_mail=False, input_json=codec.dumps(read_object(body)))
    except codec.Unstorable as error:
        raise Invalid(str(error)) from None
    arrival.subject = storable(event)
    arrivals.start(trigger, arrival)
    trigger.marks.create(value=mark, arrival=arrival)
    trigger.checked_at = clock.now()
    trigger.save(update_fields=["checked_at"])
    return arrival.run, True
