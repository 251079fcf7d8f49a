"""The earlier turns of a conversation, and which of them Claude may be told."""

from django.utils.translation import gettext as _

from project.flows.ask.records import Turn
from workflows import Invalid, PermanentError, State, describe_sources, earlier_state, query

MOST_TURNS = 6


def earlier_turns(state: State) -> list[Turn]:
    if not state.input.get("follows"):
        return []
    earlier = earlier_state(state, state.input["follows"])
    if earlier is None:
        raise PermanentError(_("The question that this follows up is not one of yours, or is no longer kept."))
    return [*earlier.get("turns", []), *filter(None, [earlier.get("turn")])][-MOST_TURNS:]


def fit_for_claude(state: State, turns: list[Turn]) -> list[Turn]:
    """Empty each turn that used a private column: its title, its filters and its answer may all quote the values.

    The marks are read afresh, since a column may have been marked after the turn.
    """
    private = _private_columns(state) if turns else {}
    fit = [Turn("", [], "", []) if _uses(state, turn, private) else turn for turn in turns]
    if fit != turns:
        state.warn(_("Claude was not told of an earlier question, which used a column that is never sent to it."))
    return fit


def _private_columns(state: State) -> dict[str, set[str]]:
    every, allowed = (
        {
            table["name"].casefold(): {column["name"] for column in table["columns"]}
            for table in describe_sources(state, for_claude=for_claude).result["tables"]
        }
        for for_claude in (False, True)
    )
    return {table: names for table in every if (names := every[table] - allowed.get(table, set()))}


def _uses(state: State, turn: Turn, private: dict[str, set[str]]) -> bool:
    for sql in (part.query for part in turn.parts if part.needs == "data"):
        names = {name for table in private if table in sql.casefold().replace('""', '"') for name in private[table]}
        if names and ((turn.answer and names & set(turn.columns)) or not _runs_for_claude(state, sql)):
            return True
    return False


def _runs_for_claude(state: State, sql: str) -> bool:
    try:
        query(state, f"FROM (\n{sql.rstrip().rstrip(';')}\n) LIMIT 0", for_claude=True, keep=False)
    except (Invalid, PermissionError, TimeoutError):
        return False
    return True
