"""Which batch an action belongs to, and deciding on many actions at once."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby

from django.db import transaction

from approvals.models import Action, Batch
from approvals.review import decisions
from workflows.engine import ancestry
from workflows.models import Branch, Run
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Refused

MOST = 10_000
# So many of one run share a commit. With one each, the senders that they wake would take every other turn to write.
AT_ONE_COMMIT = 25


def place_of(run: Run, branch: Branch) -> tuple[Batch | None, str]:
    """The batch of the outermost foreach above this branch, and its item's label. The run is locked."""
    forks = ancestry.forks_in(branch.lineage) if branch.item_json else ()
    if (place := ancestry.first_foreach(run, forks)) is None:
        return None, ""
    fork = forks[place][0]
    batch = Batch.objects.filter(fork=fork).first()
    if not batch and (place < len(forks) - 1 or Branch.objects.filter(fork=fork, index=1).exists()):
        terms = {"requester": run.requester, "workflow": run.workflow, "reference": run.reference}
        batch = Batch.objects.create(run=run, fork_id=fork, **terms)
    return batch, branch.label


@dataclass(frozen=True)
class Decided:
    public_id: str
    # None if there is no such action.
    action: Action | None
    refusal: Refused | None = None

    @property
    def code(self) -> int:
        return self.refusal.status if self.refusal else 200 if self.action else 404


def approve(user: User, seen: list[tuple[str, int]], reason: str) -> list[Decided]:
    """Each by itself, on the version that was seen. Whatever is refused is left, and the rest go on."""
    return _each(seen, lambda action, version: decisions.approve(action, user, version, reason, among=len(seen)))


def reject(user: User, seen: list[tuple[str, int]], reason: str) -> list[Decided]:
    return _each(seen, lambda action, version: decisions.reject(action, user, version, reason))


def _each(seen: list[tuple[str, int]], decide: Callable[[Action, int], Action]) -> list[Decided]:
    results = []
    for run_id, group in _by_run(seen):
        # Whoever locks an action has locked its run, so holding the run's lock first keeps to the order of locks.
        with transaction.atomic() if run_id else nullcontext():
            if run_id:
                Run.objects.select_for_update(no_key=True).only("pk").filter(pk=run_id).first()
            for public_id, version, action in group:
                try:
                    results.append(Decided(public_id, action and decide(action, version)))
                except Refused as refusal:
                    results.append(Decided(public_id, action, refusal))
    return results


def _by_run(seen: list[tuple[str, int]]) -> Iterator[tuple[int | None, Iterator[tuple[str, int, Action | None]]]]:
    for start in range(0, len(seen), AT_ONE_COMMIT):
        some = seen[start : start + AT_ONE_COMMIT]
        ids = [storable(public_id) for public_id, _version in some]
        found = Action.objects.select_related("requester").in_bulk(ids, field_name="public_id")
        rows = [(public_id, version, found.get(public_id)) for public_id, version in some]
        yield from groupby(rows, key=lambda row: row[2].run_id if row[2] else None)
