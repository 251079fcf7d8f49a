"""One GET to a weather service. Keys travel in the URL, so no message or log line here may quote it."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from django.utils.translation import gettext as _

from workflows.support import correlation, retry_after
from workflows.support.cutoff import Cutoff
from workflows.support.errors import PermanentError, TemporaryError

TIMEOUT_SECONDS = 8.0
# Nobody wants their brief held back longer than this for the weather.
LONGEST_WAIT_SECONDS = 5


class NotServed(PermanentError):
    """That server has no such route."""


def get_json(service: str, url: str, params: dict[str, Any]) -> Any:
    import httpx2

    logging.getLogger("httpx2").setLevel(logging.WARNING)
    headers = {"X-Correlation-ID": current} if (current := correlation.current()) else {}
    try:
        with Cutoff(TIMEOUT_SECONDS) as cutoff, httpx2.Client(verify=_tls(), event_hooks=cutoff.hooks) as client:
            response = client.get(url, params=params, headers=headers, timeout=TIMEOUT_SECONDS)
    except httpx2.HTTPError:
        raise TemporaryError(_("%(service)s could not be reached.") % {"service": service}) from None
    status = response.status_code
    if status in (401, 403):
        raise PermanentError(_("%(service)s did not accept the API key.") % {"service": service})
    if status != 200:
        message = _("%(service)s answered with error %(status)s.") % {"service": service, "status": status}
        if status < 500 and status not in (408, 429):
            raise (NotServed if status == 404 else PermanentError)(message)
        wait = retry_after.in_headers(response.headers)
        if wait and wait > LONGEST_WAIT_SECONDS:
            raise PermanentError(message)
        raise TemporaryError(message, retry_after=wait)
    with reading(service):
        return response.json()


@contextmanager
def reading(service: str) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise TemporaryError(_("%(service)s sent a reply that could not be read.") % {"service": service}) from error


@cache
def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context()
    # The CWA's chain fails this check, which Python 3.13 turns on. Chain and host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
