"""Running a query again before an action is sent. Where no fact has changed, the earlier result is given back."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from django.utils.translation import gettext as _

from workflows.definitions.evidence import Evidence
from workflows.definitions.items import ONE_ROW
from workflows.sources import catalog, limits
from workflows.sources.lookups import bursts
from workflows.sources.lookups.queries import TOOLS, run_query, visible_columns
from workflows.sources.sql import row_order
from workflows.sources.sql.sandbox import BadQuery
from workflows.support.people import User

# How far past the result's end a tie is followed. A longer one counts as a change.
MOST_TIED = 10_000
WAYS = {tool: for_claude for for_claude, tool in TOOLS.items()}

Rows = list[list[Any]]
Key = tuple[str, ...]


def reread(user: User, earlier: Evidence) -> Evidence:
    before = earlier.result if isinstance(earlier.result, dict) else {}
    if ONE_ROW in before:
        return _reread_row(user, earlier)
    old = before.get("rows", [])
    most = len(old) if before.get("truncated") else max(len(old) + 1, limits.RESULT_ROWS)
    fresh = _run_again(user, earlier, most)
    new = fresh.result["rows"]
    is_alike = len(old) == len(new) and all(before.get(key) == fresh.result[key] for key in ("columns", "truncated"))

    # Someone who sorts the sheet changes the order of unordered or tied rows, and the last digit of a sum, but no fact.
    if is_alike and (
        _same(old, new) or _only_ties_moved(user, earlier)
        if fresh.result.get("ordered")
        else _same(sorted(old, key=_key), sorted(new, key=_key))
    ):
        fresh.result = before
    return fresh


def _reread_row(user: User, earlier: Evidence) -> Evidence:
    """A foreach item's row stands while the query still gives it, whatever has become of the others."""
    before = earlier.result
    columns, row = before[ONE_ROW].get("was") or (before["columns"], before["rows"][0])
    known_by = before[ONE_ROW]["known_by"]

    def read() -> tuple[Evidence, Counter[Key], dict[str, Rows]]:
        fresh, by_name = _run_again(user, earlier, limits.MOST_RESULT_ROWS), defaultdict(list)
        if known_by in fresh.result["columns"]:
            place = fresh.result["columns"].index(known_by)
            for each in fresh.result["rows"]:
                by_name[repr(each[place])].append(each)
        return fresh, Counter(map(_key, fresh.result["rows"])), by_name

    fresh, counts, by_name = bursts.once((user.pk, earlier.question), read)
    if fresh.result["columns"] == columns and counts[_key(row)] >= before[ONE_ROW]["copies"]:
        return fresh.model_copy(update={"result": before | {"columns": columns, "rows": [row]}})
    now = by_name.get(repr(row[columns.index(known_by)]), []) if known_by else []
    # The first row stays the one that is looked for, so what a reviewer then approves holds for as long as it stays so.
    changed = {"columns": fresh.result["columns"], "rows": now[:1], ONE_ROW: before[ONE_ROW] | {"was": [columns, row]}}
    return fresh.model_copy(update={"result": before | changed})


def _run_again(user: User, earlier: Evidence, most: int) -> Evidence:
    try:
        return _run(user, earlier, earlier.query, most)
    except BadQuery as error:
        used = earlier.result.get("tables", {}) if isinstance(earlier.result, dict) else {}
        if lost := next(_lost_columns(user, used, WAYS[earlier.tool]), ""):
            raise BadQuery(lost) from error
        raise


def _run(user: User, earlier: Evidence, sql: str, most: int) -> Evidence:
    within = earlier.result.get("within") if isinstance(earlier.result, dict) else None
    return run_query(user, sql, earlier.params, warn=None, for_claude=WAYS[earlier.tool], max_rows=most, within=within)


def _lost_columns(user: User, used: dict[str, list[str]], for_claude: bool | None) -> Iterator[str]:
    for table in catalog.tables_for(user).filter(name__in=used):
        present = {column.name.casefold() for column in table.columns}
        allowed = {column.name.casefold() for column in visible_columns(table, for_claude is not False)}
        for name in used[table.name]:
            names = {"table": table.name, "column": name}
            if name.casefold() not in present:
                yield _("“%(table)s” no longer has the column “%(column)s”.") % names
            elif name.casefold() not in allowed:
                yield _("The column “%(column)s” of “%(table)s” has since been kept from Claude.") % names


def _only_ties_moved(user: User, earlier: Evidence) -> bool:
    """Whether the query could still give the earlier rows in the earlier order.

    What it sorts by need not be in its result, so ties are found by breaking them both ways.
    """
    old, runs = earlier.result["rows"], []
    try:
        for direction in ("ASC", "DESC"):
            sql, offset = row_order.with_ties_broken(earlier.query, len(earlier.result["columns"]), direction)
            most = offset + len(old) + MOST_TIED
            runs.append(_run(user, earlier, sql, most))
    except (BadQuery, TimeoutError):
        return False
    for start, tied in _ties(*(run.result["rows"] for run in runs)):
        end = start + tied.total() - offset
        if not Counter(map(_key, old[max(start - offset, 0) : max(end, 0)])) <= tied:
            return False
        if end >= len(old):
            return True
    return False


def _ties(rising: Rows, falling: Rows) -> Iterator[tuple[int, Counter[Key]]]:
    """Each stretch of tied rows, with where it starts. It ends where both orders have given the same rows."""
    start, unmatched = 0, Counter[Key]()
    for place, pair in enumerate(zip(rising, falling, strict=False), 1):
        for key, step in zip(map(_key, pair), (1, -1), strict=True):
            unmatched[key] += step
            if not unmatched[key]:
                del unmatched[key]
        if not unmatched:
            yield start, Counter(map(_key, rising[start:place]))
            start = place


def _key(row: list[Any]) -> Key:
    return tuple(f"{cell:.14g}" if isinstance(cell, float) else repr(cell) for cell in row)


def _same(before: Rows, after: Rows) -> bool:
    def same(old: Any, new: Any) -> bool:
        floats = isinstance(old, float) and isinstance(new, float)
        return math.isclose(old, new, rel_tol=1e-13, abs_tol=1e-12) if floats else bool(old == new)

    return all(all(map(same, old, new)) for old, new in zip(before, after, strict=True))
