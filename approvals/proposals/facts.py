"""A version's grounds: the evidence and facts that it was drafted from, and whether they still hold.

Stored as {"evidence": [...], REREAD: [indexes], "recheck": ..., "warnings": [...]}. Values are the codec's text, so
that a query is run again with parameters of the same types. "unreadable" gives the cause for each fact, by its index or
as "recheck", that could not be read again; its last value stays in place. An outside agent's proposal also has
"agent", with its reason and its token's name, and "read_here", the indexes of evidence that it did not supply itself.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from cachetools.func import ttl_cache
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _

from approvals.kinds.base import Kind
from approvals.models import Action, Version
from approvals.models.shared_evidence import SHORTEST, whole
from approvals.proposals import drafts
from workflows.definitions import evidence
from workflows.definitions.evidence import Evidence, Stored
from workflows.definitions.items import ONE_ROW, is_one_row
from workflows.engine.masks import Mask
from workflows.engine.position import state_at
from workflows.engine.retries import describe
from workflows.runtime import outages
from workflows.sources.links.addresses import Unreachable
from workflows.sources.lookups import bursts
from workflows.support import codec
from workflows.support.coroutines import call
from workflows.support.errors import PermanentError
from workflows.support.people import User, speaking_as
from workflows.support.refusals import Conflict, Invalid, NotAllowed

Grounds = dict[str, Any]
# Which evidence is read again before sending. The key is inside signed text, so its spelling is fixed.
REREAD = "replay"
SHORT_TABLE = 8
# What a query's result says about itself.
NO_FACTS = ("ordered", "doubts", "withheld", ONE_ROW)


@dataclass(frozen=True)
class Change:
    # The evidence's index, or "recheck".
    name: str
    source: str
    query: str
    old: Any
    new: Any
    # How many rows that are the same on both sides were left out.
    same_rows: int = 0
    # Why there is no new value, if there is none.
    problem: str = ""

    def to_the_point(self) -> "Change":
        """A long table without the rows that did not change, among which those that did would be lost."""
        tables = [self.old, self.new]
        if not all(map(_is_table, tables)) or max(len(table["rows"]) for table in tables) <= SHORT_TABLE:
            return self
        old, new = ([json.dumps(_comparable(row)) for row in table["rows"]] for table in tables)
        was, now = (list(rows.elements()) for rows in (Counter(old) - Counter(new), Counter(new) - Counter(old)))
        if not was and not now:
            moved = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
            was, now = [row for row, _ in moved], [row for _, row in moved]
        before, after = (
            {**table, "rows": list(map(json.loads, rows))} for table, rows in ((self.old, was), (self.new, now))
        )
        return replace(self, old=before, new=after, same_rows=len(old) - len(was))


def grounds_from(found: Iterable[Stored], warnings: Iterable[str] = (), *, reread: bool) -> Grounds:
    found = list(found)
    return {
        "evidence": [one.text for one in found],
        REREAD: [index for index, one in enumerate(found) if reread and evidence.can_reread(one)],
        "warnings": [str(warning) for warning in warnings],
    }


def with_own(grounds: Grounds, found: Iterable[Evidence]) -> Grounds:
    """With more evidence, which Countersign has read itself."""
    more, first = grounds_from(map(Stored.of, found), reread=True), len(grounds["evidence"])
    if not more["evidence"]:
        return grounds
    return grounds | {
        "evidence": [*grounds["evidence"], *more["evidence"]],
        REREAD: [*grounds[REREAD], *(first + index for index in more[REREAD])],
        "read_here": list(range(first, first + len(more["evidence"]))),
    }


def with_recheck(grounds: Grounds, step: Any, state: Any, payload: Kind) -> Grounds:
    return {**grounds, "recheck": _recheck(step, state, payload)} if step.recheck else grounds


def read_again(action: Action, *, last_chance: bool = False) -> Grounds:
    """The current version's grounds as they are now. Raises whatever stops one from being read for the time being."""
    before = action.current.grounds
    if not need_reading(action.current):
        return before
    grounds = {**before, "evidence": list(before["evidence"]), "unreadable": {}}

    @contextmanager
    def reading(name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            is_lasting = isinstance(error, Invalid | NotAllowed | PermanentError) and not isinstance(error, Unreachable)
            if outages.is_outage(error) or not (is_lasting or last_chance or name in before.get("unreadable", {})):
                raise
            grounds["unreadable"][name] = cause_of(error, action)

    # An approved action's last change is its approval, or later.
    burst = bursts.sharing(action.batch.public_id, action.changed_at) if action.batch else nullcontext()
    with speaking_as(action.requester), burst:
        for index in grounds[REREAD]:
            with reading(str(index)):
                read = partial(_reread, action.requester, text := grounds["evidence"][index])
                is_shared = not is_one_row(text)  # Rows share their query's reading instead.
                grounds["evidence"][index] = bursts.once((action.requester_id, text), read) if is_shared else read()
        with reading("recheck"):
            grounds = _rechecked(action, grounds, drafts.model_of(action.current))
    return grounds


def _reread(user: User, text: str) -> str:
    return codec.dumps(dict(evidence.reread(user, Evidence.model_construct(**codec.loads(text)))))


def cause_of(error: Exception, action: Action) -> str:
    return describe(error, Mask(action.run).text) if action.run else describe(error)


def grounds_for_edit(action: Action, payload: Kind) -> Grounds:
    """An edit must not quietly absorb facts that changed and that nobody has seen: those are left for the gate."""
    grounds = action.current.grounds
    if "recheck" not in grounds or "recheck" in grounds.get("unreadable", {}):
        return grounds
    with speaking_as(action.requester):
        if changes(grounds, _rechecked(action, grounds, drafts.model_of(action.current))):
            return grounds
        return _rechecked(action, grounds, payload)


def changes(old: Grounds, new: Grounds) -> list[Change]:
    """A fact that has become unreadable is a change. One that was unreadable already is not."""
    found = [_compare(str(index), old["evidence"][index], new["evidence"][index]) for index in old.get(REREAD, [])]
    if "recheck" in old:
        before, after = codec.plain(old["recheck"]), codec.plain(new["recheck"])
        found.append((Change("recheck", "", "", before, after), _same(before, after)))
    lost = {name: why for name, why in new.get("unreadable", {}).items() if name not in old.get("unreadable", {})}
    return [
        replace(change, new=None, problem=lost[change.name]) if change.name in lost else change
        for change, is_same in found
        if change.name in lost or not is_same
    ]


def between_stored(old_json: str, new: Grounds) -> list[Change]:
    """The same of grounds as they are stored, for a list that has no time to check each seal. Damage is no change."""
    try:
        return changes(whole(json.loads(old_json)), whole(new))
    except (PermanentError, ValueError, LookupError, TypeError):
        return []


def _compare(name: str, old: str, new: str) -> tuple[Change, bool]:
    return (_compare_shared if len(old) >= SHORTEST else _compare_texts)(name, old, new)


def _compare_texts(name: str, old: str, new: str) -> tuple[Change, bool]:
    before, after = codec.plain(old), codec.plain(new)
    change = Change(name, before["source"] or before["tool"], before["query"], before["result"], after["result"])
    return change, _same(change.old, change.new)


# Each action of a batch compares the same two long texts.
_compare_shared = ttl_cache(maxsize=8, ttl=60)(_compare_texts)


def shown(action: Action, stored: str) -> Any:
    """A stored value without the secrets that its run's page leaves out."""
    return Mask(action.run).plain(stored) if action.run else codec.plain(stored)


def evidence_of(version: Version) -> list[dict[str, Any]]:
    """For showing."""
    if not version.is_intact:
        return []
    found = [shown(version.action, text) for text in version.grounds["evidence"]]
    reread, unreadable = version.grounds[REREAD], version.grounds.get("unreadable", {})
    return [
        {
            **one,
            "at": parse_datetime(one["at"]),
            "reread": index in reread,
            "is_unreadable": str(index) in unreadable,
            "is_supplied": not version.action.step and index not in version.grounds.get("read_here", []),
        }
        for index, one in enumerate(found)
    ]


def rechecked_of(version: Version) -> Any:
    """For showing."""
    return shown(version.action, version.grounds.get("recheck", "null")) if version.is_intact else None


def _rechecked(action: Action, grounds: Grounds, payload: Kind) -> Grounds:
    if "recheck" not in grounds:
        return grounds
    if not action.wait:
        raise Conflict(_("Its run is no longer kept."))
    step, state = state_at(action.wait)
    return {**grounds, "recheck": _recheck(step, state, payload, codec.plain(grounds["recheck"]))}


def _recheck(step: Any, state: Any, payload: Kind, before: Any = None) -> str:
    found = call(step.recheck, state, payload) if step.recheck else None
    if not isinstance(found, Evidence):
        return codec.dumps(found)
    if _is_table(before) and before.get("ordered") and evidence.can_reread(found) and not _same(before, found.result):
        # Only its tool can tell ties that have changed places from a new ranking.
        found = evidence.reread(state.user, found.model_copy(update={"result": before}))
    # The time at which evidence was read is never the same twice.
    return codec.dumps(found.result)


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and "columns" in value and isinstance(value.get("rows"), list)


def _same(old: Any, new: Any) -> bool:
    """Whether two readings differ only as those of unchanged data do."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return bool(_comparable(old) == _comparable(new))
    if _is_table(old) and _is_table(new):
        if not (old.get("ordered") or new.get("ordered")):
            old, new = ({**table, "rows": sorted(_comparable(table["rows"]), key=json.dumps)} for table in (old, new))
        return all(_same(value, new.get(name)) for name, value in old.items() if name not in NO_FACTS)
    if _is_passages(old) and _is_passages(new):
        old, new = ({**found, "hits": _passages(found)} for found in (old, new))
    return old.keys() == new.keys() and all(_same(value, new[name]) for name, value in old.items())


def _is_passages(value: dict[str, Any]) -> bool:
    return isinstance(hits := value.get("hits"), list) and all(isinstance(hit, dict) and "text" in hit for hit in hits)


def _passages(found: dict[str, Any]) -> list[list[Any]]:
    """Without their ranking, and the links that name a version."""
    return sorted(([hit.get("source"), hit["text"]] for hit in found["hits"]), key=json.dumps)


def _comparable(value: Any) -> Any:
    """Without a sum's last bits."""
    if isinstance(value, float):
        return float(f"{value:.14g}")
    return [_comparable(item) for item in value] if isinstance(value, list) else value


def need_reading(version: Version) -> bool:
    return bool(version.grounds.get(REREAD)) or "recheck" in version.grounds
