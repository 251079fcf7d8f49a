"""Keeps this installation's secrets out of whatever is stored, logged or shown."""

from urllib.parse import unquote, urlsplit

from django.conf import settings

KEYS = (
    "ANTHROPIC_API_KEY",
    "CWA_API_KEY",
    "OPEN_METEO_API_KEY",
    "GITHUB_TOKEN",
    "SECRET_KEY",
    "COUNTERSIGN_SIGNING_KEY",
)
URLS = ("EMAIL_URL", "REDIS_URL")
# A shorter secret, such as the password "postgres", is also an ordinary word; replacing it would corrupt users' data.
SHORTEST = 12


def redact(text: str) -> str:
    in_urls = [urlsplit(getattr(settings, name)).password or "" for name in URLS]
    passwords = [*in_urls, *map(unquote, in_urls), str(settings.DATABASES["default"].get("PASSWORD") or "")]
    for secret in [*(getattr(settings, name) for name in KEYS), *passwords]:
        if len(secret) >= SHORTEST:
            text = text.replace(secret, "[secret]")
    for password in filter(None, passwords):
        text = text.replace(f":{password}@", ":[secret]@")
    return text


def storable(text: str) -> str:
    """Redacted text that either database accepts: PostgreSQL refuses NUL, and both refuse lone surrogates."""
    return redact(text).replace("\x00", "\ufffd").encode(errors="replace").decode()
