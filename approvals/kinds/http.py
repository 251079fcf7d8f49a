"""One HTTP call, with its failure sorted into provably not done, and can't tell."""

from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext as _

from approvals.kinds.base import OutcomeUnknown
from workflows.support import correlation, retry_after, tls
from workflows.support.errors import PermanentError, TemporaryError

if TYPE_CHECKING:
    from httpx2 import Response

TIMEOUT_SECONDS = 20.0
# The statuses by which a server says that it has not acted. Any 5xx may come after it has, from a proxy in front of it.
NOT_ACTED = (408, 425, 429)


def request(method: str, url: str, *, read_reply: bool = True, **options: Any) -> "Response":
    """Follows no redirect. Messages leave the address out, as it may hold a credential."""
    import httpx2

    if trace := correlation.current():
        options["headers"] = {**options.get("headers", {}), "X-Correlation-ID": trace}
    try:
        with httpx2.stream(method, url, timeout=TIMEOUT_SECONDS, verify=tls.for_http(), **options) as response:
            if read_reply:
                response.read()
            return response
    except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
        raise TemporaryError(_("Could not connect: %(why)s") % {"why": error}) from None
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise PermanentError(_("The address is not one that can be called.")) from None
    except httpx2.HTTPError as error:
        raise OutcomeUnknown(_("The request went out, but no answer came back: %(why)s") % {"why": error}) from None


def expect_success(response: "Response", detail: str = "") -> None:
    if response.is_success:
        return
    answer = _("The service answered %(status)d.") % {"status": response.status_code}
    answer = f"{answer} {detail}".strip()
    if response.status_code in NOT_ACTED:
        raise TemporaryError(answer, retry_after=retry_after.in_headers(response.headers))
    # A 302 or 303 is how many servers say "done, now look here".
    if response.status_code >= 500 or response.status_code in (302, 303):
        raise OutcomeUnknown(answer)
    raise PermanentError(answer)
