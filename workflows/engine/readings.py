"""The evidence that a run's steps have read, less what they have read afresh since going back for new facts."""

import threading
from collections import defaultdict
from typing import NamedTuple

from cachetools import TTLCache, cached
from django.db.models import Q, QuerySet

from workflows.definitions.evidence import Evidence, Stored
from workflows.models import Attempt
from workflows.support import codec

# Among the reasons of the attempt that went back.
WENT_BACK = {"kind": "went_back"}
_WENT_BACK = Q(reasons_json__contains=codec.as_text(WENT_BACK))


class Reading(NamedTuple):
    pk: int
    lineage: str
    scope: list[str]
    step: str
    visit: int
    evidence_json: str
    went_back: bool


def of(attempts: QuerySet[Attempt]) -> list[Reading]:
    found = attempts.filter(~Q(evidence_json="") | _WENT_BACK).annotate(went_back=_WENT_BACK)
    columns = ("pk", "branch__lineage", "branch__scope", "step", "visit", "evidence_json", "went_back")
    return list(map(Reading._make, found.values_list(*columns)))


def standing(rows: list[Reading]) -> list[str]:
    """Each attempt's evidence, as it stored it."""
    readings = [row for row in rows if row.evidence_json]
    for turn in (row for row in rows if row.went_back):
        replaced = _replaced(readings, turn)
        readings = [one for one in readings if one.pk not in replaced]
    return [one.evidence_json for one in readings]


def evidence_in(evidence_json: str) -> list[Evidence]:
    return [Evidence(**fields) for fields in codec.loads(evidence_json)]


def _size(found: list[Stored]) -> int:
    return 1000 + sum(len(one.text) for one in found)


@cached(
    TTLCache(30_000_000, 60, getsizeof=_size),
    key=lambda evidence_json: evidence_json,
    lock=threading.Lock(),
)
def stored_in(evidence_json: str) -> list[Stored]:
    return [Stored.of(one) for one in evidence_in(evidence_json)]


def _replaced(readings: list[Reading], turn: Reading) -> set[int]:
    """A step may ask other questions the second time. But what it gathered in a loop, one more pass can't replace."""
    by_step = defaultdict(list)
    for one in readings:
        if one.lineage.startswith(turn.lineage):
            by_step[(*one.scope, one.step)].append(one)
    replaced = set()
    for of_step in by_step.values():
        before = [one for one in of_step if one.pk <= turn.pk]
        passes = {(one.lineage.removeprefix(turn.lineage).partition(".")[0], one.visit) for one in before}
        if len(passes) == 1 and len(before) < len(of_step):
            replaced |= {one.pk for one in before}
    return replaced
