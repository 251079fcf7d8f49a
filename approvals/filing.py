"""Keeping each waiting action in the right inboxes when the policy changes.

Lists read a copy of the policy on the action's row. Decisions never do, so a stale copy can only misplace a row.
"""

from collections import defaultdict
from datetime import timedelta
from functools import cache
from typing import Any

from django.db import transaction

from approvals import drafts
from approvals.models import Action, Rule, Switches
from approvals.statuses import OPEN
from approvals.terms import Rulebook, Terms
from workflows import clock
from workflows.engine import sweep

BATCH = 500
# Long enough for a proposal that read the old policy to have been committed.
SECOND_LOOK = timedelta(seconds=5)


def book(switches: Switches) -> None:
    """Refile once this transaction commits, and again by the sweep, which covers a crash and any row in use."""
    switches.refile_at = clock.now() + SECOND_LOOK
    switches.save(update_fields=["refile_at"])
    transaction.on_commit(refile, robust=True)


@sweep.every(2)
def refile_if_booked() -> None:
    booked = Switches.objects.filter(refile_at__lte=clock.now()).values_list("refile_at", flat=True).first()
    if booked and refile():
        with transaction.atomic():
            Switches.objects.filter(refile_at=booked).update(refile_at=None)


def refile() -> bool:
    """Returns whether every row could be reached."""
    rulebook, complete, after = cache(Rulebook), True, 0
    while batch := list(Action.objects.filter(status__in=OPEN, pk__gt=after).order_by("pk")[:BATCH]):
        moves = defaultdict(list)
        for action in batch:
            wanted = _terms(rulebook(action.kind), action).filing
            if any(getattr(action, name) != value for name, value in wanted.items()):
                moves[tuple(wanted.items())].append(action)
        for values, actions in moves.items():
            complete &= _write(actions, dict(values))
        after = batch[-1].pk
    return complete


def _terms(rulebook: Rulebook, action: Action) -> Terms:
    policy = rulebook.policy_for(action.workflow)
    if any(rule.effect == Rule.Effect.REVIEW for rule in rulebook.rules_of(policy)):
        return rulebook.terms(action.workflow, drafts.draft_of(action.current))
    return Terms(policy, "", None, None)


@transaction.atomic
def _write(actions: list[Action], values: dict[str, Any]) -> bool:
    """This holds many actions without their runs, against the lock order, so it never waits for one."""
    seen = {(action.pk, action.revision) for action in actions}
    free = Action.objects.select_for_update(skip_locked=True, no_key=True).filter(pk__in=[pk for pk, _ in seen])
    unchanged = [pk for pk, revision in free.values_list("pk", "revision") if (pk, revision) in seen]
    return Action.objects.filter(pk__in=unchanged).update(**values) == len(actions)
