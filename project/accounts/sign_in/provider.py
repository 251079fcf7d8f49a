"""OpenID Connect's code flow, with PKCE, a state and a nonce."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cachetools.func import ttl_cache
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext as _

from workflows.support.redaction import redact
from workflows.support.refusals import NotAllowed

log = logging.getLogger(__name__)

Claims = dict[str, Any]
SECONDS = 10


def return_address() -> str:
    return f"{settings.COUNTERSIGN_URL}{reverse('sso_return')}"


def begin(request: HttpRequest) -> str:
    """The provider's address to send the browser to."""
    with _refusing():
        client = _client(settings.OIDC_ISSUER)
        has_groups = "groups" in client.load_server_metadata().get("scopes_supported", [])
        return str(
            client.authorize_redirect(
                request, return_address(), scope="openid email profile" + " groups" * has_groups
            ).url
        )


def finish(request: HttpRequest) -> Claims:
    with _refusing():
        client = _client(settings.OIDC_ISSUER)
        issuer = client.load_server_metadata()["issuer"]
        wanted = {"iss": [issuer], "aud": [settings.OIDC_CLIENT_ID]}
        checks = {name: {"essential": True, "values": values} for name, values in wanted.items()}
        token = client.authorize_access_token(request, claims_options=checks)
        # The library checks a token only if there is one.
        claims = dict(token["id_token"] and token["userinfo"])
        if not (isinstance(subject := claims["sub"], str) and 0 < len(subject) <= 255 and subject.isprintable()):
            raise ValueError("The subject is not valid.")
        return claims


@ttl_cache(maxsize=1, ttl=3600)
def _client(issuer: str) -> Any:
    from authlib.integrations.django_client import OAuth

    options = {"code_challenge_method": "S256", "default_timeout": SECONDS}
    client = OAuth().register(
        "provider",
        client_id=settings.OIDC_CLIENT_ID,
        client_secret=settings.OIDC_CLIENT_SECRET or None,
        server_metadata_url=f"{issuer}/.well-known/openid-configuration",
        client_kwargs=options,
    )
    if (named := client.load_server_metadata()["issuer"]).rstrip("/") != issuer:
        raise ValueError(f"The provider calls itself {named}, which is not COUNTERSIGN_OIDC_ISSUER.")
    return client


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Anyone can put words into the address that the provider returns to, so they go to the log and not the page.
        log.warning("Single sign-on failed: %s", redact(repr(error))[:500])
        raise NotAllowed(
            _("Single sign-on did not work. Try again. If it goes on, an admin can see why in the log.")
        ) from None
