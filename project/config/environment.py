"""Reads settings from the environment, and says plainly which one is wrong. A message never repeats a secret."""

import math
import os
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import dj_database_url
from dotenv import load_dotenv


class BadSetting(Exception):
    """Not Django's ImproperlyConfigured, which its command runner would swallow and misreport."""


def load_file() -> None:
    path = os.environ.get("COUNTERSIGN_ENV_FILE", ".env")
    try:
        load_dotenv(path, encoding="utf-8-sig", interpolate=False)
    except (OSError, ValueError) as error:
        raise BadSetting(f"{path} could not be read. Save it as UTF-8 text that this user may read.") from error


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def names(name: str, default: str = "") -> list[str]:
    return [part.strip() for part in text(name, default).split(",") if part.strip()]


def secret(name: str) -> str:
    if 0 < len(text(name)) < 32:
        raise BadSetting(f"{name} must have at least 32 characters. Make one with: openssl rand -hex 32")
    return text(name)


def number(name: str, default: float, *, least: float, most: float) -> float:
    try:
        value = float(text(name, str(default)))
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise BadSetting(f"{name} must be a number from {least:g} to {most:g}, not “{text(name)}”.")
    return value


def choice(name: str, default: str, choices: list[str]) -> str:
    value = text(name, default).lower()
    if value not in choices:
        raise BadSetting(f"{name} must be one of {', '.join(choices)}, not “{text(name)}”.")
    return value


def url(name: str, default: str = "", *, schemes: tuple[str, ...] = ("https", "http")) -> str:
    value = text(name, default)
    try:
        parts = urlsplit(value)
        well_formed = parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:
        well_formed = False
    if value and not well_formed:
        raise BadSetting(
            f"{name} must look like {schemes[0]}://host:port (it may begin with {' or '.join(schemes)}). "
            "Percent-encode any punctuation in a password."
        )
    return value.rstrip("/")


def issuer(name: str) -> str:
    value = url(name)
    if value.startswith("http://") and urlsplit(value).hostname not in ("localhost", "127.0.0.1", "::1"):
        raise BadSetting(f"{name} must begin with https://, unless the provider is on this machine.")
    return value


def redis_url(name: str) -> str:
    value = url(name, schemes=("redis", "rediss"))
    # Celery would take a word that it doesn't know to mean "verify nothing".
    words = parse_qs(urlsplit(value).query).get("ssl_cert_reqs", [])
    if set(words) - {"required", "optional", "none", "CERT_REQUIRED", "CERT_OPTIONAL", "CERT_NONE"}:
        raise BadSetting(f"{name} may have ssl_cert_reqs=required, optional or none. Without it, it is required.")
    return value


def site_url(name: str, default: str) -> str:
    value = url(name, default)
    parts = urlsplit(value)
    if parts.path or parts.query or parts.fragment or parts.username:
        raise BadSetting(f"{name} must be a scheme, a host and a port alone, such as https://countersign.example.com.")
    return parts.geturl()


def folder(name: str, default: str) -> Path:
    path = Path(os.path.expanduser(text(name, default))).resolve()  # noqa: PTH111 (Path's raises on an unknown user)
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadSetting(f"{name} must be a folder, and {path} could not be made: {error.strerror}.") from error
    if not os.access(path, os.W_OK):
        raise BadSetting(f"{name} is {path}, which this user may not write to.")
    return path


def database(name: str, default_file: Path) -> dict[str, Any]:
    try:
        found = dict(dj_database_url.parse(text(name))) if text(name) else {"ENGINE": "sqlite3", "NAME": default_file}
    except ValueError:
        found = {}
    engine = str(found.get("ENGINE")).rpartition(".")[2]
    if engine not in ("sqlite3", "postgresql") or found.get("NAME") in ("", ":memory:"):
        raise BadSetting(
            f"{name} must look like postgres://user:password@host:5432/name, or be left unset for SQLite. "
            "Percent-encode any punctuation in the password."
        )
    config: dict[str, Any] = {**found, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
    if engine == "sqlite3":
        config.update(ENGINE="project.config.sqlite", NAME=str(Path(config["NAME"]).resolve()))
        config["OPTIONS"] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        }
    else:
        config.update(ENGINE="project.config.postgres", OPTIONS={"connect_timeout": 5, **config.get("OPTIONS", {})})
    return config
