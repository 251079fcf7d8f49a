"""One streamed request, and its failures in the engine's terms. The SDK is large, so it loads on first use."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.support import correlation, retry_after, tls
from workflows.support.cutoff import Cutoff
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.redaction import redact, storable
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from anthropic import Anthropic, APIStatusError
    from anthropic.types import Message

CONNECT_SECONDS = 5.0
# While Claude thinks, the API still sends pings.
SILENCE_SECONDS = 90.0
# These come as 429, but no wait that a run could sit through will clear them.
SPENT = {"enforced_spend_limit_reached", "contract_spend_limit_reached"}
# An error in the middle of a stream has status 200, so its type stands in. Any other type is the server's fault.
STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}
# What the SDK raises at a stream that is malformed or out of order.
UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, AssertionError, RuntimeError)
# About right for Chinese, and a little dear for English.
BYTES_A_TOKEN = 3


class Busy(TemporaryError):
    """Claude is overloaded, rate-limited or out of reach, so waiting is likely to help."""


def has_claude() -> bool:
    """Whether an API key is set."""
    return bool(settings.ANTHROPIC_API_KEY)


def check() -> None:
    """Try the key and the model with a call of a few tokens. Raises `Invalid` with the reason."""
    hello = [{"role": "user", "content": "Say OK."}]
    try:
        Exchange(model=settings.COUNTERSIGN_MODEL, max_tokens=16, messages=hello).complete(within=20)
    except (PermanentError, TemporaryError) as error:
        raise Invalid(str(error)) from error


class Exchange:
    """One request, with no retry: the engine schedules those, and holds no worker while it waits."""

    def __init__(self, **request: Any) -> None:
        self.request = request
        # What may be charged for, however the exchange ends: the reply, or an estimate from what was seen of it.
        self.billable: Message | None = None

    def complete(self, within: float) -> "Message":
        if not has_claude():
            raise PermanentError(_("Claude is not set up. Set ANTHROPIC_API_KEY and restart Countersign."))
        ends_at = time.monotonic() + within  # Loading the SDK takes some of it.
        import anthropic
        import httpx2

        seen, went_silent = None, False
        failure = TemporaryError(_("Something other than Claude answered. Check ANTHROPIC_BASE_URL and any proxy."))
        with Cutoff(ends_at - time.monotonic()) as cutoff, _client(cutoff) as client:
            try:
                for snapshot in self._snapshots(client):
                    seen = snapshot
            except anthropic.APIStatusError as error:
                self.billable = seen and self._estimate(seen)
                raise _by_class(error) from error
            except (anthropic.APIError, httpx2.HTTPError) as error:
                went_silent = isinstance(error, anthropic.APITimeoutError | httpx2.TimeoutException)
                failure = Busy(_("Claude could not be reached."))
        if seen and seen.stop_reason:
            self.billable = seen
            return seen
        if cutoff.has_passed or (went_silent and cutoff.request_was_sent):
            self.billable = self._estimate(seen) if cutoff.request_was_sent else None
            failure = TemporaryError(_("Claude did not answer in time."))
        elif seen:
            self.billable = self._estimate(seen)
            failure = TemporaryError(_("Claude's reply broke off before its end."))
        raise failure

    def _snapshots(self, client: "Anthropic") -> Iterator["Message"]:
        """The reply so far, as it grows. It ends early at anything that is not the API's."""
        from anthropic.types import Message

        with client.messages.stream(**self.request) as stream, suppress(*UNREADABLE):
            if "json" in stream.response.headers.get("content-type", ""):
                # Some gateways answer in one piece, whatever was asked for.
                whole = Message.construct(**json.loads(stream.response.read()))
                if whole.usage and isinstance(whole.content, list):
                    yield whole
                return
            for event in stream:
                if event.type == "message_stop":
                    return
                if event.type.startswith(("message_", "content_block_")):
                    yield stream.current_message_snapshot

    def _estimate(self, seen: "Message | None") -> "Message":
        """The API counts input when a reply starts and output when it ends. The rest is judged by size."""
        from anthropic.types import Message, Usage

        if not seen:
            return Message.construct(content=[], usage=Usage(input_tokens=_tokens_in(self.request), output_tokens=0))
        written = _tokens_in([block.to_dict(mode="json") for block in seen.content]) if seen.content else 0
        seen.usage.output_tokens = max(seen.usage.output_tokens, written)
        return seen


def _tokens_in(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str).encode(errors="replace")) // BYTES_A_TOKEN


def _client(cutoff: Cutoff) -> "Anthropic":
    """A client for one request: only a connection of its own can be hung up on."""
    from anthropic import Anthropic, DefaultHttpxClient, Timeout

    headers = {"X-Correlation-ID": correlation.current(), "anthropic-workspace-id": settings.ANTHROPIC_WORKSPACE_ID}
    return Anthropic(
        api_key=settings.ANTHROPIC_API_KEY,
        base_url=settings.ANTHROPIC_BASE_URL,
        default_headers={name: value for name, value in headers.items() if value},
        max_retries=0,
        timeout=Timeout(SILENCE_SECONDS, connect=min(CONNECT_SECONDS, cutoff.seconds_left)),
        http_client=DefaultHttpxClient(event_hooks=cutoff.hooks, verify=tls.for_http()),
    )


def _by_class(error: "APIStatusError") -> Exception:
    headers = error.response.headers
    found = error.body.get("error") if isinstance(error.body, dict) else None
    found = found if isinstance(found, dict) else {}
    status = STATUSES.get(str(found.get("type")), 500) if error.response.is_success else error.status_code
    message = _("Claude answered %(status)s: %(reason)s") % {
        "status": status,
        "reason": storable(redact(str(found.get("message") or error.response.reason_phrase)))[:500],
    }
    if status == 401:
        return PermanentError(_("Claude did not accept the API key. Check ANTHROPIC_API_KEY."))
    usually = "true" if status in (408, 409, 429) or status >= 500 else "false"
    if error.error_code in SPENT or headers.get("x-should-retry", usually) != "true":
        return PermanentError(message)
    return Busy(message, retry_after=retry_after.in_headers(headers))
