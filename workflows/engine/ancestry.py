"""What a run did before a fork. That can't change while the fork's branches live, so they all share one reading of it.

Without this, each of a foreach's items would read the whole list that it came from, and the cost would be its square.
"""

import json
import threading
from typing import NamedTuple

from cachetools import TTLCache, cached
from django.db.models import Q, QuerySet

from workflows.engine import readings
from workflows.models import Attempt, Branch, Run
from workflows.support import codec

Forks = tuple[tuple[int, int], ...]
MOST_CHARACTERS, SECONDS = 30_000_000, 60


class Notes(NamedTuple):
    warnings: list[str]
    readings: list[readings.Reading]

    def size(self) -> int:
        return 1000 + sum(len(each.evidence_json) for each in self.readings)


def forks_in(lineage: str) -> Forks:
    """Each fork above a branch, outermost first: its attempt's id, and which of its branches leads here."""
    return tuple((int(fork), int(index)) for fork, index in (part.split(".") for part in lineage.split("/") if part))


def unpack(output_json: str) -> dict[str, str]:
    return {key: codec.as_text(tree) for key, tree in json.loads(output_json or "{}").items()}


@cached(
    TTLCache(MOST_CHARACTERS, SECONDS, getsizeof=lambda found: 1000 + sum(map(len, found[1].values()))),
    key=lambda run, fork: (run.public_id, fork),
    lock=threading.Lock(),
)
def at_fork(run: Run, fork: int) -> tuple[str, dict[str, str]]:
    """The kind of step that forked, and what its own branch had written by then."""
    line = Attempt.objects.filter(branch__attempts=fork, id__lte=fork).order_by("id")
    *earlier, (kind, *_rest) = line.values_list("kind", "status", "output_json")
    outputs = (output for _kind, status, output in earlier if status != Attempt.Status.WAITING)
    return kind, {key: text for output in outputs for key, text in unpack(output).items()}


def first_foreach(run: Run, forks: Forks) -> int | None:
    """Its place among the forks."""
    return next((place for place, (fork, _index) in enumerate(forks) if at_fork(run, fork)[0] == "foreach"), None)


@cached(
    TTLCache(MOST_CHARACTERS, SECONDS, getsizeof=Notes.size),
    key=lambda run, above, fork: (run.public_id, fork),
    lock=threading.Lock(),
)
def noted_before(run: Run, above: Forks, fork: int) -> Notes:
    attempts = without_siblings(run.attempts.filter(id__lt=fork), above)
    return Notes(warnings_of(attempts), readings.of(attempts))


def warnings_of(attempts: QuerySet[Attempt]) -> list[str]:
    stored = attempts.exclude(warnings_json="").values_list("warnings_json", flat=True)
    return [text for found in stored for text in codec.loads(found)]


def without_siblings(attempts: QuerySet[Attempt], forks: Forks) -> QuerySet[Attempt]:
    """In order, less those of branches running beside this one, whose timing is chance."""
    prefix = ""
    for fork, index in forks:
        siblings, prefix = f"{prefix}{fork}.", f"{prefix}{fork}.{index}/"
        attempts = attempts.exclude(Q(branch__lineage__startswith=siblings) & ~Q(branch__lineage__startswith=prefix))
    return attempts.order_by("id")


def of_item(branch: Branch, forks: Forks, place: int) -> QuerySet[Attempt]:
    """The attempts of the item that this branch is, or is part of, found without looking at any other item's."""
    fork, index = forks[place]
    is_its_line = place == len(forks) - 1 and not branch.undoes_id
    found = (
        [branch.pk] if is_its_line else list(Branch.objects.filter(fork=fork, index=index).values_list("pk", flat=True))
    )
    below = found
    while below := list(Branch.objects.filter(fork__branch__in=below).values_list("pk", flat=True)):
        found = [*found, *below]
    attempts = Attempt.objects.filter(branch__in=[*found, branch.pk])
    return attempts.order_by("id") if is_its_line else without_siblings(attempts, forks)
