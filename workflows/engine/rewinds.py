"""Going back along a branch to read something again, without doing again what was done or answered on the way."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from workflows.definitions.evidence import Evidence
from workflows.definitions.state import State
from workflows.engine.position import Position, position_of
from workflows.models import Attempt
from workflows.support import codec

# It acted, asked, slept, can be undone, or took the key by which a step changes something outside.
LASTING = Q(kind__in=["action", "question", "sleep"]) | ~Q(undo_when="") | Q(reasons_json__contains='"kind":"keyed"')


@dataclass(frozen=True)
class Rewind:
    step: str
    # The steps on the way that are passed over, each with where it led.
    kept: dict[str, str]


def to_reread(state: State, wanted: Sequence[Evidence], *, from_the_start: bool = False) -> Rewind | None:
    """The way back to the first step that read any of this. None if one is out of this branch's reach."""
    position = position_of(state)
    here = position.branch.step
    line = list(position.branch.attempts.exclude(visit=0).order_by("id").only("step", "went_to"))
    lasting = {on.step for on in _steps_holding(position, line, LASTING).values()} - {here}
    read_by = _steps_holding(position, line, ~Q(evidence_json=""))
    latest: dict[tuple[str, ...], Attempt] = {}
    for pk, stored in position.run.attempts.filter(pk__in=read_by).order_by("id").values_list("pk", "evidence_json"):
        latest |= {Evidence(**fields).question: read_by[pk] for fields in codec.loads(stored)}
    readers = [latest.get(one.question) for one in wanted]
    if from_the_start:
        readers.append(next(one for one in line if one.step not in lasting))
    if not readers or any(one is None or one.step in lasting for one in readers):
        return None
    first = min(one.pk for one in readers if one)
    way = {one.step: one.went_to for one in line if one.pk >= first}
    steps = position.workflow.steps
    if any(name not in steps or _is_used_up(position, name) for name in way):
        return None
    return Rewind(next(iter(way)), {name: went_to for name, went_to in way.items() if name in lasting})


def _steps_holding(position: Position, line: list[Attempt], test: Q) -> dict[int, Attempt]:
    """Each attempt that passes the test, on the line or in a fork from it, with the line's attempt that holds it."""
    branch, on_line = position.branch, {one.pk: one for one in line}
    below = position.run.attempts.filter(test, branch__lineage__startswith=branch.lineage, branch__undoes=None)
    found = {}
    for pk, lineage in below.values_list("pk", "branch__lineage"):
        fork = lineage.removeprefix(branch.lineage).partition(".")[0]
        if holder := on_line.get(int(fork) if fork else pk):
            found[pk] = holder
    return found


def _is_used_up(position: Position, name: str) -> bool:
    limit = position.workflow.steps[name].max_visits
    return limit is not None and position.visits.get(name, 0) >= limit
