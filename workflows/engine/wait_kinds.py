"""What a branch can wait for. Questions, timers and approvals are kinds that plug into the one protocol in `waits`."""

from typing import Any

from django.utils.translation import gettext as _

from workflows.models import Wait
from workflows.support import clock
from workflows.support.people import User


class WaitKind:
    """`open` and `cancel` run inside a transaction, under the run's lock: no user code, no network."""

    name: str
    template = ""

    def open(self, wait: Wait) -> None:
        """The wait has just been stored. This may resolve it at once."""

    def cancel(self, wait: Wait) -> bool:
        """Withdraw what was asked. False means that it is too late, and the kind will resolve the wait when it can."""
        return True

    def describe(self, wait: Wait) -> str:
        """One sentence for the run's banner."""
        raise NotImplementedError

    def group(self, wait: Wait) -> tuple[object, int]:
        """Open waits of one group have one banner between them. Also how many are in it."""
        return wait.pk, 1

    def context(self, wait: Wait, user: User) -> dict[str, Any]:
        """What `template` needs beside `wait`. With `hidden`, this person is not told what it is about."""
        return {}


class Timer(WaitKind):
    name = "timer"

    def describe(self, wait: Wait) -> str:
        return _("Sleeping.")


KINDS: dict[str, WaitKind] = {}


def register(kind: WaitKind) -> None:
    KINDS[kind.name] = kind


def withdraw(attempt_id: int) -> bool:
    """Cancel the attempt's open wait, if its kind still can."""
    for wait in Wait.objects.filter(attempt=attempt_id, status=Wait.Status.OPEN):
        # Closed first, so that a kind whose cancelling ends in `resolve` doesn't wake the branch being stopped.
        row = Wait.objects.filter(pk=wait.pk)
        row.update(status=Wait.Status.CANCELLED, closed_at=clock.now())
        if not KINDS[wait.kind].cancel(wait):
            row.update(status=Wait.Status.OPEN, closed_at=None)
            return False
    return True
