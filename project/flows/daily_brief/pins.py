"""Pinned queries in a brief. Code writes their results as they are, and none of them is sent to Claude."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from project.accounts.models import User
from project.flows.phrases import as_percent, as_text, number
from project.flows.watch.verdicts import last_updated, shares_in
from workflows import State, describe_sources, query

MOST_ROWS = 10
MOST_COLUMNS = 8


def gather(state: State, reader: User) -> None:
    """One query's failure costs the brief none of the others."""
    figures, failures = [], []
    described = describe_sources(state, for_claude=False).result
    for pin in reader.pins.all():
        known = len(state.warnings)
        try:
            result = query(state, pin.sql, for_claude=False, user=reader).result
        except Exception as error:
            failures.append(_("“%(title)s” could not be read. %(cause)s") % {"title": pin.title, "cause": error})
            state.warn(failures[-1])
        else:
            doubts = result.get("doubts", [])
            problems = [text for text in state.warnings[known:] if text not in doubts]
            notes = [*doubts, *(problems or _age(last_updated(result, described), state.get("now")))]
            figures.append(written(pin.title, result, notes, shares_in(pin.sql, result, described)))
    state.set("figures", figures)
    state.set("figures_missing", failures)


def written(title: str, result: dict[str, Any], notes: list[str], shares: list[str]) -> str:
    columns = result["columns"]
    rows = [
        [
            as_percent(cell) if name in shares and type(cell) in (int, float) else cell
            for name, cell in zip(columns, row, strict=True)
        ]
        for row in result["rows"]
    ]
    if not rows:
        body = _("The query gave no rows.")
    elif len(rows) == len(columns) == 1:
        body = f"**{_cell(rows[0][0])}**"
    else:
        body = _table(columns[:MOST_COLUMNS], [row[:MOST_COLUMNS] for row in rows[:MOST_ROWS]])
    if len(rows) > MOST_ROWS:
        notes = [_("Only the first %(count)d rows are shown.") % {"count": MOST_ROWS}, *notes]
    if len(columns) > MOST_COLUMNS:
        notes = [_("Only the first %(count)d columns are shown.") % {"count": MOST_COLUMNS}, *notes]
    small_print = f"*{as_text(' '.join(notes))}*" if notes else ""
    return "\n\n".join(filter(None, [f"### {as_text(title)}", body, small_print]))


def _age(updated_at: datetime | None, now: datetime) -> list[str]:
    day = updated_at.astimezone(now.tzinfo).date() if updated_at else None
    return [_("Last updated on %(day)s.") % {"day": day}] if day and day < now.date() else []


def _table(columns: list[str], rows: list[list[Any]]) -> str:
    lines = [
        [as_text(name.replace("_", " ")) for name in columns],
        ["---"] * len(columns),
        *([_cell(cell) for cell in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cell(cell: Any) -> str:
    # A whole number of four digits is as likely a year as a count.
    if type(cell) is float or (type(cell) is int and abs(cell) > 9999):
        return number(cell)
    return as_text(str("" if cell is None else cell).removesuffix("T00:00:00")[:200]) or "–"
