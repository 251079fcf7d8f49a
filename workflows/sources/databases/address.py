"""A database's URL, taken apart so that the password is kept away from all that is shown. No refusal quotes it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid

SCHEMES = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql", "sqlite": "sqlite"}
PRODUCTS = {"postgres": "PostgreSQL", "mysql": "MySQL", "sqlite": "SQLite"}
SSL_MODES = ("disable", "prefer", "require", "verify-full")
# Not `urlsplit`, which takes part of a password for the path if it has a / in it, as generated ones do.
SERVER = re.compile(
    r"(?P<user>[^:/?]+)(:(?P<password>.*))?@(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?"
    r"/(?P<database>[^@?/]+)(\?(?P<options>[^@]*))?"
)


@dataclass(frozen=True)
class Address:
    scheme: str
    # For SQLite, the file's path.
    database: str
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        """The URL with no password."""
        if self.scheme == "sqlite":
            return f"sqlite:///{quote(self.database)}"
        host = (f"[{self.host}]" if ":" in self.host else self.host) + (f":{self.port}" if self.port else "")
        options = f"?{urlencode(self.options, safe='/')}" if self.options else ""
        return f"{self.scheme}://{quote(self.user, safe='')}@{host}/{quote(self.database, safe='')}{options}"

    def with_password(self, password: str) -> "Address":
        return replace(self, password=password or self.password)


def is_database(url: str) -> bool:
    return url.strip().partition(":")[0].lower() in SCHEMES


def product_of(url: str) -> str:
    return PRODUCTS[url.partition(":")[0]]


def without_password(typed: str) -> str:
    """For showing a form again. Of a URL that makes no sense, any part could be the password."""
    try:
        return str(parse(typed))
    except Invalid:
        return "" if "@" in typed or "=" in typed else typed


def parse(url: str) -> Address:
    written, _separator, rest = url.strip().partition("://")
    scheme = SCHEMES.get(written.lower())
    if not scheme or not unquote(rest).isprintable():
        raise _malformed()
    if scheme == "sqlite":
        if not re.fullmatch(r"/.+", rest):
            raise _malformed()
        # As elsewhere, three slashes start a relative path. People often mean the other, so that is tried next.
        path = Path(unquote(rest[1:]))
        return Address(scheme, str(path.absolute() if _is_file(path) else "/" / path))
    found = SERVER.fullmatch(rest)
    if not found or not 0 < int(found["port"] or 1) < 65536:
        raise _malformed()
    options = dict(parse_qsl(found["options"] or "", keep_blank_values=True))
    if not set(options) <= {"sslmode", "sslrootcert"} or options.get("sslmode", "prefer") not in SSL_MODES:
        problem = _("After the ?, a database's URL may have only sslrootcert, and sslmode as one of: %(modes)s.")
        raise Invalid(problem % {"modes": ", ".join(SSL_MODES)})
    user, password, database = (unquote(found[part] or "") for part in ("user", "password", "database"))
    return Address(
        scheme, database, found["host"].strip("[]"), int(found["port"] or 0) or None, user, password, options
    )


def check_file(address: Address) -> None:
    """Countersign's own files hold everyone's sources and the keys. Asked at each fetch, since links can be moved."""
    if address.scheme != "sqlite":
        return
    path, own = Path(address.database), Path(settings.DATABASES["default"]["NAME"])
    if not _is_file(path):
        raise Invalid(_("There is no file at %(path)s on Countersign's machine.") % {"path": path})
    if path.resolve().is_relative_to(Path(settings.COUNTERSIGN_HOME).resolve()) or (
        _is_file(own) and path.samefile(own)
    ):
        raise Invalid(_("Countersign's own database, and the files in its data folder, can't be a source."))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:
        return False


def _malformed() -> Invalid:
    forms = "postgres://user:password@host:5432/name, mysql://user:password@host:3306/name, sqlite:////path/to/file"
    return Invalid(_("Write the database's URL like one of these: %(forms)s") % {"forms": forms})
