"""Lock order: run, action, audit head."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import QuerySet

from approvals.models import Action
from workflows.engine.locks import lock_run
from workflows.support import prepared


@contextmanager
def locked(action: Action) -> Iterator[Action]:
    """A transaction, and the action as it is once nobody else can change it."""
    with transaction.atomic():
        run = lock_run(action.run_id) if action.run_id else None
        [fresh] = _locked(action.pk)
        fresh.run = run
        yield fresh


@prepared.query
def _locked(action_id: int) -> QuerySet[Action]:
    return Action.objects.select_for_update(no_key=True, of=["self"]).select_related("requester").filter(pk=action_id)
