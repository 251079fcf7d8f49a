"""What a mailing would write, and whom it can't reach. Nothing is proposed."""

from hashlib import sha256
from typing import Any

from django.utils.translation import gettext as _

from project.accounts.models import User
from project.flows.ask.checker import selections
from project.flows.cells import styles_of
from project.flows.mailing import rows
from project.flows.mailing.flow import write_to_each_row
from project.flows.mailing.terms import Mailing
from project.flows.phrases import shortened
from workflows import Evidence
from workflows.definitions.items import items_in
from workflows.engine import runs
from workflows.models import Run
from workflows.sources.lookups.descriptions import describe

MOST_NAMED = 50


def reach(user: User, found: Evidence, address_column: str) -> dict[str, Any]:
    items = items_in(found, "rows", is_evidence=False)
    problems = [(item, rows.why_unreachable(item.value[address_column], user)) for item in items]
    unreachable = [f"{item.label}: {problem}" for item, problem in problems if problem]
    is_limited = selections.is_limited(found.query, len(items))
    return {
        "reachable": [item.value for item, problem in problems if not problem],
        "unreachable": shortened(unreachable, MOST_NAMED),
        "unreachable_count": len(unreachable),
        "limit": _("The query has a LIMIT, so rows may have been left out.") if is_limited else "",
    }


def filled(user: User, found: Evidence, terms: Mailing, reachable: list[rows.Row]) -> list[dict[str, Any]]:
    styles = styles_of(found, describe(user, for_claude=False))
    return [
        {**dict(rows.email(terms, row, styles)), "flags": rows.gaps(terms, row)} for row in reachable[: rows.FIRST_FEW]
    ]


def by_claude(user: User, found: Evidence, terms: Mailing, *, afresh: bool) -> Run | None:
    """The run that drafts the first few on these terms. It costs money, so it starts only when asked for."""
    key = "preview:" + sha256(f"{terms.model_dump_json()} {found.version}".encode()).hexdigest()
    earlier = user.runs.filter(workflow=write_to_each_row.name, idempotency_key__startswith=key)
    latest = earlier.order_by("pk").last()
    if not afresh or (latest and not latest.is_over):
        return latest
    given, key = terms.model_dump() | {"preview": True}, f"{key}:{latest.pk if latest else 0}"
    return runs.start(write_to_each_row, user, given, idempotency_key=key, reference=_("Preview"))
