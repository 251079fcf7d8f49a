"""Lock order: run, action, audit head."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from approvals.models import Action
from workflows.engine.locks import lock_run


@contextmanager
def locked(action: Action) -> Iterator[Action]:
    """A transaction, and the action as it is once nobody else can change it."""
    with transaction.atomic():
        run = lock_run(action.run_id) if action.run_id else None
        fresh = Action.objects.select_for_update(no_key=True).get(pk=action.pk)
        fresh.run = run
        yield fresh
