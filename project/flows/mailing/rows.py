"""Which rows can be written to, and the email for each."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from django.utils.translation import gettext as _

from approvals import Email
from project.accounts.models import User
from project.flows.cells import Style
from project.flows.mailing import fields
from project.flows.mailing.terms import Mailing
from workflows import Evidence, Invalid

MOST_ROWS, FIRST_FEW = 10_000, 3
# The result must fit in one value of the state.
LARGEST_BYTES = 4_500_000
CELLS_SAMPLED = 200
AN_ADDRESS = re.compile(r"(?:[^<>@]{0,80}<)?[^\s<>@]{1,64}@[^\s<>@]+\.[^\s<>@]+>?(?:\s*[,;，；、].*)?")
# Saves building a message, ten thousand times, to learn that an ordinary address will do.
PLAINLY_GOOD = re.compile(r"[a-z0-9_.+-]{1,64}@(?:[a-z0-9]{1,30}\.){1,4}[a-z]{2,20}", re.IGNORECASE | re.ASCII)

Row = Mapping[str, Any]


def holds_addresses(cells: Iterable[Any]) -> bool:
    given = [text for cell in cells if cell is not None and (text := str(cell).strip()[:300])]
    return bool(given) and 3 * sum(bool(AN_ADDRESS.fullmatch(text)) for text in given) >= len(given)


def address_columns(result: dict[str, Any]) -> list[str]:
    return [
        name
        for place, name in enumerate(result["columns"])
        if holds_addresses([row[place] for row in result["rows"] if row[place]][:CELLS_SAMPLED])
    ]


def require_usable(found: Evidence) -> None:
    result = found.result
    if result["truncated"] or len(found.model_dump_json().encode()) > LARGEST_BYTES:
        problem = _("The result is too large to write to. Keep to %(limit)s rows, or choose fewer columns.")
        raise Invalid(problem % {"limit": f"{MOST_ROWS:,}"})
    if not result["rows"]:
        raise Invalid(_("No rows matched the query."))
    if len(set(result["columns"])) < len(result["columns"]):
        raise Invalid(_("Two columns of the result have one name. Rename one with AS."))


def records(found: Evidence) -> list[dict[str, Any]]:
    return [dict(zip(found.result["columns"], row, strict=True)) for row in found.result["rows"]]


def _recipients(cell: Any) -> Any:
    """As text, which an email reads as a list of addresses."""
    return "" if cell is None else str(cell)


def why_unreachable(cell: Any, user: User) -> str:
    if PLAINLY_GOOD.fullmatch(typed := _recipients(cell)):
        return ""
    try:
        Email(to=typed, subject="-", body="").resolve(user)
    except Invalid as problem:
        return str(problem)
    except ValueError:
        return _("“%(address)s” is not an email address.") % {"address": typed[:100]}
    return ""


def email(terms: Mailing, row: Row, styles: Mapping[str, Style], body: str | None = None) -> Email:
    subject = " ".join(fields.filled(terms.subject, row, styles).split())
    body = fields.filled(terms.body, row, styles) if body is None else body
    return Email(to=_recipients(row[terms.address_column]), subject=subject[:500], body=body)


def gaps(terms: Mailing, row: Row) -> list[str]:
    empty = [name for name in fields.named_in(f"{terms.subject}\n{terms.body}") if row[name] in (None, "")]
    return [_("This row has nothing in “%(column)s”, which leaves a gap.") % {"column": name} for name in empty]
