"""The tools that steps call. Each runs with `state.user`'s permissions and returns evidence, never an answer."""

from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from workflows.definitions.evidence import Evidence
from workflows.definitions.state import State, sheet_of
from workflows.sources import catalog, limits
from workflows.sources.lookups import agenda, as_it_was, searches
from workflows.sources.lookups.agenda import find_events
from workflows.sources.lookups.descriptions import describe
from workflows.sources.lookups.queries import Within, outline, run_query
from workflows.sources.lookups.searches import run_search
from workflows.support import past
from workflows.support.people import User

NO_DOCUMENTS = gettext_lazy("There are no documents to search, so the search found nothing. Add one in Sources.")


def query(
    state: State,
    sql: str,
    params: list[Any] | tuple[Any, ...] | dict[str, Any] | None = None,
    *,
    for_claude: bool | None = None,
    max_rows: int = limits.RESULT_ROWS,
    seconds: float | None = None,
    keep: bool = True,
    user: User | None = None,
    within: Within | None = None,
) -> Evidence:
    """Run one SELECT. The result has `columns`, `types`, `rows`, `truncated` and `tables`.

    `tables` maps each table that was read to those of its columns that the query names. `doubts`, if there
    are any, are the import's open questions that bear on the result. Each is a warning too, unless `keep=False`.

    A column marked never to be sent to Claude can't be named, and under `*` it keeps its place but is blank and listed
    in `withheld`. With `for_claude=True` it does not exist. Only `for_claude=False` reads it.

    Raises PermissionError for a table that the user may not see, TimeoutError at the time limit, and BadQuery (an
    `Invalid`) for anything wrong with the SQL.
    With `keep=False` the evidence is only returned, for a workflow that checks it before `state.add_evidence`.
    `user` reads as someone else, as for `events`.
    With `within={"orders": {"email": address}, "prices": {}}`, only those tables exist, and of each only the rows that
    have those values, whatever the SQL says. Case and outer spaces don't count.
    """
    warnings: list[str] = []
    options: dict[str, Any] = {"for_claude": for_claude, "max_rows": max_rows, "seconds": seconds, "within": within}
    read = partial(run_query, user or state.user, sql, params, warn=warnings.append, **options)
    evidence = as_it_was.look_up(user or state.user, "table", as_it_was.is_query(sql, params, within), read)
    for text in warnings:
        if text not in evidence.result.get("doubts", []) or (keep and text not in state.warnings):
            state.warn(text)
    if evidence.result["truncated"]:
        state.warn(_("The result was cut at row %(row)s.") % {"row": f"{len(evidence.result['rows']):,}"})
    if withheld := evidence.result.get("withheld"):
        blank = _("These columns were read as empty, because they are marked never to be sent to Claude: %(names)s.")
        state.warn(blank % {"names": ", ".join(withheld)})
    if keep and user in (None, state.user):
        return state.add_evidence(evidence)
    if (read_only := outline(evidence)) not in (reasons := sheet_of(state).reasons):
        reasons.append(read_only)
    return evidence


def search(state: State, text: str, *, sources: Sequence[str] = (), limit: int = 5, keep: bool = True) -> Evidence:
    """Search the named documents, or all. Each of the `hits` has `source`, `page`, `heading`, `text`, `url`."""
    names = [sources] if isinstance(sources, str) else sources
    read = partial(run_search, state.user, text, warn=state.warn, sources=names, limit=limit)
    asked = (searches.TOOL, text, {"sources": list(names)} if names else None)
    evidence = as_it_was.look_up(state.user, "document", lambda one: (one.tool, one.query, one.params) == asked, read)
    if not evidence.result["hits"] and not catalog.ready(state.user, "document") and NO_DOCUMENTS not in state.warnings:
        state.warn(str(NO_DOCUMENTS))
    return state.add_evidence(evidence) if keep else evidence


def events(
    state: State, calendar: str = "", *, day: date | None = None, zone: str = "", user: User | None = None
) -> Evidence:
    """One day's `events`: by default today's, in the user's zone, from the user's own calendars.

    `user` reads as someone else, for a workflow that works on each person's behalf. That evidence is theirs, so it
    is not added to the state.
    """
    reader = user or state.user
    if past.current() and not day:
        day = state.now.astimezone(ZoneInfo(zone) if zone else reader.zone).date()

    def is_it(one: Evidence) -> bool:
        return (
            reader == state.user
            and (one.tool, one.query) == (agenda.TOOL, str(day))
            and one.params["calendar"] == calendar
        )

    read = partial(find_events, reader, calendar, day, zone, warn=state.warn)
    evidence = as_it_was.look_up(reader, "calendar", is_it, read)
    if user in (None, state.user):
        state.add_evidence(evidence)
    return evidence


def describe_sources(state: State, *, for_claude: bool = True) -> Evidence:
    """The user's `tables`, `documents` and `calendars`.

    This is not added to the state: it supports no claim, and an action's evidence is shown to reviewers who may
    not use all of the requester's sources.
    """
    return Evidence(tool="describe_sources", result=describe(state.user, for_claude))


def has_calendar(user: User) -> bool:
    return catalog.ready(user, "calendar").filter(owner=user).exists()
