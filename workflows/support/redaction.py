"""Keeps this installation's secrets out of what is logged or shown. Data that a step computes with is never changed.

Masking tells whoever wrote a text whether it held a secret. Keys are too long and random to guess, so they are masked
everywhere. Passwords are chosen by people, so they are masked only in text that no user wrote: see `masks`.
"""

import html
import json
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote, quote_plus, unquote, urlsplit

from django.conf import settings

KEYS = (
    "ANTHROPIC_API_KEY",
    "CWA_API_KEY",
    "OPEN_METEO_API_KEY",
    "EMAIL_OAUTH_CLIENT_SECRET",
    "EMAIL_OAUTH_REFRESH_TOKEN",
    "GITHUB_TOKEN",
    "OIDC_CLIENT_SECRET",
    "SECRET_KEY",
    "COUNTERSIGN_SIGNING_KEY",
)
URLS = (
    "EMAIL_URL",
    "REDIS_URL",
    "ANTHROPIC_BASE_URL",
    "CWA_BASE_URL",
    "OPEN_METEO_BASE_URL",
    "OPEN_METEO_GEOCODING_URL",
    "GITHUB_API_URL",
)
# A shorter secret, such as the password "postgres", is also an ordinary word, and is masked only inside a URL.
SHORTEST = 12


class Secret(NamedTuple):
    forms: tuple[str, ...]
    mask: str = "[secret]"
    # The ways to write what someone would have had to guess. There are none for a key.
    guesses: tuple[str, ...] = ()

    @property
    def is_in_a_url(self) -> bool:
        return self.mask.endswith("@")

    def is_guessed_in(self, text: str) -> bool:
        folded = text.casefold()
        return any(guess.casefold() in folded for guess in self.guesses)


def redact(text: str, keep: Callable[[Secret], bool] = lambda secret: False) -> str:
    """For logs, and for what a service or a driver said. `keep` is asked about each password that is found."""
    for secret in _secrets():
        found = [form for form in secret.forms if form in text]
        if found and not (secret.guesses and keep(secret)):
            for form in found:
                text = text.replace(form, secret.mask)
    return text


def redact_reply(text: str, asked: str) -> str:
    """For a service's answer, which may quote what a user asked of it."""
    return redact(text, keep=lambda password: password.is_guessed_in(asked))


def hide(text: str, secrets: Iterable[str]) -> str:
    """For secrets that are not among the settings. One too short to tell from a word is left."""
    for form in _forms(*(secret for secret in secrets if len(secret) >= SHORTEST // 2)):
        text = text.replace(form, "[secret]")
    return text


def without_keys(text: str) -> str:
    return redact(text, keep=lambda password: True)


def storable(text: str) -> str:
    """A message or a label as it is stored, with no key in it."""
    return text and for_database(without_keys(text))


def for_database(text: str) -> str:
    """PostgreSQL refuses NUL, and both databases refuse lone surrogates."""
    return text.replace("\x00", "\ufffd").encode(errors="replace").decode()


def throughout(value: Any, mask: Callable[[str], str]) -> Any:
    """JSON's values with every text masked. A number that is a secret becomes text."""
    if isinstance(value, dict):
        return {mask(key): throughout(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [throughout(item, mask) for item in value]
    return value if (masked := mask(str(value))) == str(value) else masked


def _secrets() -> list[Secret]:
    return _listed(
        tuple(getattr(settings, name) for name in KEYS),
        tuple(getattr(settings, name) for name in URLS),
        str(settings.DATABASES["default"].get("PASSWORD") or ""),
    )


@lru_cache(maxsize=1)
def _listed(keys: tuple[str, ...], urls: tuple[str, ...], database_password: str) -> list[Secret]:
    secrets = [Secret(_forms(key)) for key in keys if len(key) >= SHORTEST]
    for written in filter(None, {*(urlsplit(url).password for url in urls), database_password}):
        forms = _forms(written, unquote(written))
        in_a_url = tuple(f":{form}@" for form in forms)
        is_long = len(unquote(written)) >= SHORTEST
        secrets.append(Secret(in_a_url, ":[secret]@", forms if is_long else in_a_url))
        secrets += [Secret(forms, guesses=forms)] if is_long else []
    # Longest first, in case one secret is a part of another.
    return sorted(secrets, key=lambda secret: -len(secret.forms[-1]))


@lru_cache(maxsize=64)
def _forms(*secrets: str) -> tuple[str, ...]:
    """As it is, and as it looks inside JSON, HTML, a Python repr or a URL."""
    plain = {form for one in secrets for form in (one, repr(one)[1:-1], quote(one, safe=""), quote_plus(one))}
    plain |= {json.dumps(form, ensure_ascii=ascii)[1:-1] for form in plain for ascii in (True, False)}
    return tuple(sorted(plain | set(map(html.escape, plain)), key=len, reverse=True))
