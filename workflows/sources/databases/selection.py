"""What every driver takes and gives: one SELECT in, and its rows out as the database writes them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.text import shorten
from workflows.support.redaction import for_database
from workflows.support.refusals import Invalid

CONNECT_SECONDS = 10
_READS = re.compile(r"(?:[\s(]|--[^\n]*|#[^\n]*|/\*.*?\*/)*+(select|with|values|table)\b", re.IGNORECASE | re.DOTALL)


@dataclass
class Selection:
    names: list[str]
    # For each column, DuckDB's types for what the database says it is. The first that holds every value is used, and
    # failing that, text. They are looked at only after the rows have been read.
    types: list[list[str]]
    rows: Iterable[Sequence[str | bytes | None]]
    account_may_write: bool = False


def checked_select(sql: str) -> str:
    """This only words the commonest mistake early. What stops a write is in each driver."""
    sql = sql.strip().rstrip("; \t\r\n")
    if len(sql) > limits.QUERY_CHARACTERS:
        raise Invalid(_("A SELECT may have %(count)s characters.") % {"count": f"{limits.QUERY_CHARACTERS:,}"})
    if for_database(sql) != sql:
        raise Invalid(_("The query holds a character that is not text. Type it again."))
    if not _READS.match(sql):
        raise not_one_select()
    return sql


def not_one_select() -> Invalid:
    return Invalid(_("Give one SELECT that only reads. Nothing was changed in the database."))


def not_connected(cause: object) -> Invalid:
    problem = _("Could not connect to the database. Check the host, port, name, user and password. It said: %(cause)s")
    return Invalid(problem % {"cause": _quoted(cause)})


def failed(cause: object) -> Invalid:
    return Invalid(_("The database could not run the SELECT. It said: %(cause)s") % {"cause": _quoted(cause)})


def _quoted(cause: object) -> str:
    return shorten(" ".join(str(cause).split()), 400)
