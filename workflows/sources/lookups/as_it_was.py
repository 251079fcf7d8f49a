"""A rehearsal's look-ups: what the run read then, or else a reading of sources that have not changed since."""

from collections.abc import Callable
from typing import Any

from workflows.definitions.evidence import Evidence
from workflows.definitions.items import ONE_ROW
from workflows.sources import catalog
from workflows.sources.lookups import queries
from workflows.sources.sql.values import plain
from workflows.support import past
from workflows.support.people import User


def look_up(user: User, kind: str, is_it: Callable[[Evidence], bool], read: Callable[[], Evidence]) -> Evidence:
    """Outside a rehearsal this only reads."""
    if not (then := past.current()):
        return read()
    if recalled := past.recalled(is_it):
        return recalled
    found = read()
    changed = catalog.ready(user, kind).filter(current__created_at__gt=then.when).values_list("name", flat=True)
    if any(kind != "table" or name in found.source for name in changed):
        raise past.not_kept()
    return found


def is_query(sql: str, params: queries.Params, within: queries.Within | None) -> Callable[[Evidence], bool]:
    def is_it(found: Evidence) -> bool:
        if found.tool not in queries.TOOLS.values() or found.query != sql or ONE_ROW in found.result:
            return False
        only = {catalog.folded(name): dict(values) for name, values in (within or {}).items()}
        was = found.result.get("within", {}).items()
        is_as_narrow = ("within" in found.result) == (within is not None)
        is_same = _plain(found.params) == _plain(params)
        return is_same and is_as_narrow and all(only.get(catalog.folded(name)) == values for name, values in was)

    return is_it


def _plain(params: Any) -> list[Any]:
    return [
        (name, plain(value))
        for name, value in (params.items() if isinstance(params, dict) else enumerate(params or []))
    ]
