"""Which batch an action belongs to, and deciding on many actions at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from approvals.models import Action, Batch
from approvals.review import decisions
from workflows.engine import ancestry
from workflows.models import Branch, Run
from workflows.support.people import User
from workflows.support.redaction import storable
from workflows.support.refusals import Refused

MOST = 10_000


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
    for (public_id, version), action in zip(seen, _found(each for each, _version in seen), strict=True):
        try:
            results.append(Decided(public_id, action and decide(action, version)))
        except Refused as refusal:
            results.append(Decided(public_id, action, refusal))
    return results


def _found(public_ids: Iterable[str]) -> Iterator[Action | None]:
    ids = list(map(storable, public_ids))
    for start in range(0, len(ids), 200):
        found = Action.objects.select_related("requester").in_bulk(ids[start : start + 200], field_name="public_id")
        yield from map(found.get, ids[start : start + 200])
