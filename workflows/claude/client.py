"""The shared SDK client, and its failures in the engine's terms. The SDK is large, so it loads on first use."""

import math
import threading
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.utils.translation import gettext as _

from workflows import correlation
from workflows.errors import PermanentError, TemporaryError
from workflows.redaction import storable
from workflows.refusals import Invalid

if TYPE_CHECKING:
    from anthropic import Anthropic, APIStatusError
    from anthropic.types import Message

TIMEOUT_SECONDS = 300.0
# These come as 429, but no wait that a run could sit through will clear them.
SPENT = {"enforced_spend_limit_reached", "contract_spend_limit_reached"}

_making = threading.Lock()


def has_claude() -> bool:
    """Whether an API key is set."""
    return bool(settings.ANTHROPIC_API_KEY)


def create(timeout: float = TIMEOUT_SECONDS, **request: Any) -> "Message":
    """One request, with no retry: the engine schedules those, and holds no worker while it waits."""
    if not has_claude():
        raise PermanentError(_("Claude is not set up. Set ANTHROPIC_API_KEY and restart Countersign."))
    with _making:
        client = _client(settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL)
    import anthropic

    headers = {"X-Correlation-ID": current} if (current := correlation.current()) else {}
    try:
        message = client.messages.create(
            **request, extra_headers=headers, timeout=anthropic.Timeout(timeout, connect=5)
        )
    except anthropic.APITimeoutError as error:
        raise TemporaryError(_("Claude did not answer in time.")) from error
    except anthropic.APIConnectionError as error:
        raise TemporaryError(_("Claude could not be reached.")) from error
    except anthropic.APIStatusError as error:
        raise _by_class(error) from error
    # A proxy's sign-in page comes back as a string, and other JSON as a Message with nothing in it.
    if not (isinstance(message, anthropic.types.Message) and message.usage and isinstance(message.content, list)):
        raise TemporaryError(_("Something other than Claude answered. Check ANTHROPIC_BASE_URL and any proxy."))
    return message


def check() -> None:
    """Try the key and the model with a call of a few tokens. Raises `Invalid` with the reason."""
    try:
        create(20, model=settings.COUNTERSIGN_MODEL, max_tokens=16, messages=[{"role": "user", "content": "Say OK."}])
    except (PermanentError, TemporaryError) as error:
        raise Invalid(str(error)) from error


@lru_cache(maxsize=1)
def _client(api_key: str, base_url: str) -> "Anthropic":
    from anthropic import Anthropic

    return Anthropic(api_key=api_key, base_url=base_url, max_retries=0)


def _by_class(error: "APIStatusError") -> Exception:
    status, headers = error.status_code, error.response.headers
    found = error.body.get("error") if isinstance(error.body, dict) else None
    reason = found.get("message") if isinstance(found, dict) else None
    message = _("Claude answered %(status)s: %(reason)s") % {
        "status": status,
        "reason": storable(str(reason or error.response.reason_phrase))[:500],
    }
    if status == 401:
        return PermanentError(_("Claude did not accept the API key. Check ANTHROPIC_API_KEY."))
    usually = "true" if status in (408, 409, 429) or status >= 500 else "false"
    if error.error_code in SPENT or headers.get("x-should-retry", usually) != "true":
        return PermanentError(message)
    milliseconds = _number(headers.get("retry-after-ms"))
    wait = _number(headers.get("retry-after")) if milliseconds is None else milliseconds / 1000
    return TemporaryError(message, retry_after=wait)


def _number(header: str | None) -> float | None:
    try:
        number = float(header or "")
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None
