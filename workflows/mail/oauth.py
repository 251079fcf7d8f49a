"""Access tokens for mail servers that take no password, such as Google's and Microsoft 365's."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from cachetools import TLRUCache
from django.utils.translation import gettext as _

from workflows.mail.addresses import THIS_MACHINE
from workflows.support.cutoff import Cutoff
from workflows.support.redaction import storable
from workflows.support.refusals import Invalid

MICROSOFT_SCOPE = "https://outlook.office365.com/.default"
SECONDS = 20
# A token is dropped this long before it lapses, so that it can't lapse on its way to the server.
MARGIN_SECONDS = 120

_tokens: TLRUCache["Grant", tuple[str, float]] = TLRUCache(100, lambda _grant, held, now: now + held[1])
_lock = threading.Lock()


class NoToken(OSError):
    """Like a connection that failed, it comes before anything has been sent."""


@dataclass(frozen=True)
class Grant:
    """With a refresh token it is a person's consent, as at Google. Without, an application's own, as at Microsoft."""

    token_url: str
    client_id: str
    client_secret: str = field(repr=False)
    refresh_token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if not (self.token_url and self.client_id and self.client_secret):
            raise Invalid(_("OAuth needs the token address, the client id and the client secret."))
        with suppress(ValueError):
            parts = urlsplit(self.token_url)
            if parts.hostname and (
                parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in THIS_MACHINE)
            ):
                return
        raise Invalid(_("The OAuth token address must start with https://."))

    def token(self) -> str:
        with _lock:
            held = _tokens.get(self)
        if not held:
            held = self._fetch()
            with _lock:
                _tokens[self] = held
        return held[0]

    def forget(self) -> None:
        """After the server has refused its token."""
        with _lock:
            _tokens.pop(self, None)

    def _fetch(self) -> tuple[str, float]:
        import httpx2

        form = {"client_id": self.client_id, "client_secret": self.client_secret}
        if self.refresh_token:
            form |= {"grant_type": "refresh_token", "refresh_token": self.refresh_token}
        else:
            form |= {"grant_type": "client_credentials", "scope": MICROSOFT_SCOPE}
        reply: Any = None
        try:
            with Cutoff(SECONDS) as cutoff, httpx2.Client(timeout=SECONDS, event_hooks=cutoff.hooks) as client:
                reply = client.post(self.token_url, data=form).json()
            return str(reply["access_token"]), float(reply.get("expires_in", 0)) - MARGIN_SECONDS
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError) as error:
            said = reply if isinstance(reply, dict) else {}
            why = str(said.get("error_description") or said.get("error") or error)
            for secret in filter(None, (self.client_secret, self.refresh_token)):
                why = why.replace(secret, "[secret]")
            raise NoToken(_("No OAuth token was given: %(reason)s") % {"reason": storable(why)[:300]}) from None
