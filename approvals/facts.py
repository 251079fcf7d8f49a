"""A version's grounds: the evidence and facts that it was drafted from, and whether they still hold.

Stored as {"evidence": [...], "replay": [indexes], "recheck": ..., "warnings": [...]}. Values are the codec's text, so
that a query is run again with parameters of the same types.
"""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _

from approvals import drafts
from approvals.kinds.base import Kind
from approvals.models import Action, Version
from workflows import codec, evidence
from workflows.engine.loading import state_at
from workflows.evidence import Evidence
from workflows.people import speaking_as
from workflows.refusals import Conflict

if TYPE_CHECKING:
    from approvals.step import ActionStep

Grounds = dict[str, Any]
SHORT_TABLE = 8


@dataclass(frozen=True)
class Change:
    source: str
    query: str
    old: Any
    new: Any
    # How many rows that are the same on both sides were left out.
    same_rows: int = 0

    def to_the_point(self) -> "Change":
        """A long table without the rows that did not change, among which those that did would be lost."""
        tables = [self.old, self.new]
        if not all(map(_is_table, tables)) or max(len(table["rows"]) for table in tables) <= SHORT_TABLE:
            return self
        old, new = (Counter(json.dumps(_comparable(row)) for row in table["rows"]) for table in tables)
        was, now = ([json.loads(row) for row in rows.elements()] for rows in (old - new, new - old))
        return Change(
            self.source, self.query, {**self.old, "rows": was}, {**self.new, "rows": now}, (old & new).total()
        )


def grounds_from(found: Iterable[Evidence], warnings: Iterable[str] = (), *, replay: bool) -> Grounds:
    found = list(found)
    return {
        "evidence": [codec.dumps(dict(one)) for one in found],
        "replay": [index for index, one in enumerate(found) if replay and evidence.can_replay(one)],
        "warnings": [str(warning) for warning in warnings],
    }


def with_recheck(grounds: Grounds, step: "ActionStep", state: Any, payload: Kind) -> Grounds:
    return {**grounds, "recheck": codec.dumps(step.recheck(state, payload))} if step.recheck else grounds


def read_again(action: Action) -> Grounds:
    """The current version's grounds as they are now. Raises whatever stops one from being read."""
    if not need_reading(action.current):
        return action.current.grounds
    grounds = dict(action.current.grounds)
    grounds["evidence"] = list(grounds["evidence"])
    with speaking_as(action.requester):
        for index in grounds["replay"]:
            asked = Evidence.model_construct(**codec.loads(grounds["evidence"][index]))
            grounds["evidence"][index] = codec.dumps(dict(evidence.replay(action.requester, asked)))
        return _rechecked(action, grounds, drafts.model_of(action.current))


def grounds_for_edit(action: Action, payload: Kind) -> Grounds:
    """An edit must not quietly absorb facts that changed and that nobody has seen: those are left for the gate."""
    grounds = action.current.grounds
    if "recheck" not in grounds:
        return grounds
    with speaking_as(action.requester):
        if changes(grounds, _rechecked(action, grounds, drafts.model_of(action.current))):
            return grounds
        return _rechecked(action, grounds, payload)


def changes(old: Grounds, new: Grounds) -> list[Change]:
    found = []
    for index in old.get("replay", []):
        before, after = (codec.plain(grounds["evidence"][index]) for grounds in (old, new))
        found.append(Change(before["source"] or before["tool"], before["query"], before["result"], after["result"]))
    if "recheck" in old:
        found.append(Change("", "", codec.plain(old["recheck"]), codec.plain(new["recheck"])))
    return [change for change in found if _comparable(change.old) != _comparable(change.new)]


def evidence_of(version: Version) -> list[dict[str, Any]]:
    """For showing."""
    if not version.is_intact:
        return []
    found = [codec.plain(text) for text in version.grounds["evidence"]]
    replayed = version.grounds["replay"]
    return [{**one, "at": parse_datetime(one["at"]), "replayed": index in replayed} for index, one in enumerate(found)]


def rechecked_of(version: Version) -> Any:
    """For showing."""
    return codec.plain(version.grounds.get("recheck", "null")) if version.is_intact else None


def _rechecked(action: Action, grounds: Grounds, payload: Kind) -> Grounds:
    if "recheck" not in grounds:
        return grounds
    if not action.wait:
        raise Conflict(_("Its run is no longer kept."))
    step, state = state_at(action.wait)
    recheck = getattr(step, "recheck", None)
    return {**grounds, "recheck": codec.dumps(recheck(state, payload) if recheck else None)}


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and "columns" in value and isinstance(value.get("rows"), list)


def _comparable(value: Any) -> Any:
    """Without what varies between two readings of unchanged data: row order, a sum's last bits, links to versions."""
    if isinstance(value, float):
        return float(f"{value:.14g}")
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    if not isinstance(value, dict):
        return value
    value = {name: _comparable(item) for name, item in value.items()}
    if _is_table(value):
        value["rows"] = sorted(value["rows"], key=json.dumps)
    if isinstance(hits := value.get("hits"), list) and all(isinstance(hit, dict) and "text" in hit for hit in hits):
        value["hits"] = sorted(([hit.get("source"), hit["text"]] for hit in hits), key=json.dumps)
    return value


def need_reading(version: Version) -> bool:
    return bool(version.grounds.get("replay")) or "recheck" in version.grounds


def are_outdated(grounds: Grounds, sent_back: Action) -> bool:
    """Whether a redraft rests on the very evidence that was found to have changed under the draft before it."""
    first, last = sent_back.versions.earliest("number"), sent_back.current
    if first == last or not (first.is_intact and last.is_intact):
        return False
    old, new = first.grounds["evidence"], last.grounds["evidence"]
    reused = [index for index in first.grounds["replay"] if old[index] in grounds["evidence"]]
    return bool(changes({"evidence": old, "replay": reused}, {"evidence": new}))
