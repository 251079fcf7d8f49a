"""Keeps this installation's secrets out of whatever is stored, logged or shown."""

import json
from functools import lru_cache
from urllib.parse import quote, quote_plus, unquote, urlsplit

from django.conf import settings

KEYS = (
    "ANTHROPIC_API_KEY",
    "CWA_API_KEY",
    "OPEN_METEO_API_KEY",
    "GITHUB_TOKEN",
    "SECRET_KEY",
    "COUNTERSIGN_SIGNING_KEY",
)
URLS = ("EMAIL_URL", "REDIS_URL", "ANTHROPIC_BASE_URL", "CWA_BASE_URL", "OPEN_METEO_BASE_URL", "GITHUB_API_URL")
# A shorter secret, such as the password "postgres", is also an ordinary word; replacing it would corrupt users' data.
SHORTEST = 12


def redact(text: str) -> str:
    for secret, mask in _masks(
        tuple(getattr(settings, name) for name in KEYS),
        tuple(getattr(settings, name) for name in URLS),
        str(settings.DATABASES["default"].get("PASSWORD") or ""),
    ):
        text = text.replace(secret, mask)
    return text


def storable(text: str) -> str:
    """Redacted text that either database accepts: PostgreSQL refuses NUL, and both refuse lone surrogates."""
    return redact(text).replace("\x00", "\ufffd").encode(errors="replace").decode()


@lru_cache(maxsize=1)
def _masks(keys: tuple[str, ...], urls: tuple[str, ...], database_password: str) -> list[tuple[str, str]]:
    in_urls = [urlsplit(url).password or "" for url in urls]
    passwords = set(filter(None, [*in_urls, *map(unquote, in_urls), database_password]))
    masks = {f":{form}@": ":[secret]@" for password in passwords for form in _forms(password)}
    masks |= {form: "[secret]" for secret in [*keys, *passwords] if len(secret) >= SHORTEST for form in _forms(secret)}
    # Longest first, in case one secret is a part of another.
    return sorted(masks.items(), key=lambda pair: -len(pair[0]))


def _forms(secret: str) -> set[str]:
    """As it is, and as it looks inside JSON, a Python repr or a URL."""
    plain = {secret, repr(secret)[1:-1], quote(secret, safe=""), quote_plus(secret)}
    return plain | {json.dumps(form, ensure_ascii=ascii)[1:-1] for form in plain for ascii in (True, False)}
