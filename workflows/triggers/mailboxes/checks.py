"""Checking a mailbox: each new message becomes an arrival, once.

The server's numbers only say where to read on from. A message is known by its mark, so it is safe to read any of them
again, as must be done when the server numbers them anew.
"""

import logging
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.dispatch import Signal
from django.utils.translation import gettext as _

from workflows.runtime import claims, heartbeat, outages
from workflows.runtime.jobs import RUNS, Job
from workflows.sources import sandbox
from workflows.support import clock
from workflows.support.people import speaking_as
from workflows.support.refusals import Invalid
from workflows.triggers import arrivals
from workflows.triggers.mailboxes import imap, messages, sorting
from workflows.triggers.mailboxes.imap import Account, Listed
from workflows.triggers.models import Arrival, Mark, Trigger

log = logging.getLogger(__name__)

MOST_BYTES = 25_000_000
BATCH, BATCH_BYTES = 50, 5_000_000
SLICE_SECONDS = 60
# A failure this many times running is no hiccup: the owner is told, and a message that is withheld is passed over.
PATIENCE = 3
LONGEST_REST = 300

# Sent with `arrival`, in the transaction that stores a bounce.
bounced = Signal()


class Overtaken(Exception):
    """Another worker has taken over the check, or an admin has paused or removed the trigger."""


def begin(trigger: Trigger, account: Account) -> None:
    """Save a new trigger so that only what arrives from now on is read."""
    with imap.opened(account) as folder:
        trigger.uid_validity, trigger.read_to, trigger.old_to = folder.uid_validity, folder.last_uid, folder.last_uid
    trigger.checked_at = trigger.due_at = clock.now()


def due() -> list[tuple[int, datetime]]:
    found = _free().filter(due_at__lte=clock.now()).order_by("due_at")
    return [(pk, at) for pk, at in found.values_list("pk", "due_at")[:200] if at]


def check_if_due(trigger_id: int) -> None:
    for trigger in _free().filter(pk=trigger_id, due_at__lte=clock.now()):
        check(trigger)


def check(trigger: Trigger, seconds: float = SLICE_SECONDS) -> None:
    """Read for about that long, unless someone else is reading. What goes wrong becomes the trigger's last error."""
    is_free = trigger.lease_until <= clock.now() and not trigger.is_paused
    if not (is_free and claims.take(trigger, "fence", if_same=["lease_until"], lease_until=heartbeat.lease_until())):
        return
    reading = Reading(trigger, seconds)
    try:
        with heartbeat.holding(lambda: claims.held(trigger, "fence")), speaking_as(trigger.owner):
            rest, changes = reading.attempt()
        reading.advance(
            due_at=clock.now() + timedelta(seconds=rest), lease_until=clock.now(), fence=F("fence") + 1, **changes
        )
    except Overtaken:
        return


def _free() -> QuerySet[Trigger]:
    return Trigger.objects.filter(is_paused=False, lease_until__lte=clock.now())


class Reading:
    def __init__(self, trigger: Trigger, seconds: float) -> None:
        self.trigger, self.until = trigger, time.monotonic() + seconds

    def attempt(self) -> tuple[float, dict[str, Any]]:
        """The seconds until the next check, and how this one went."""
        trigger = self.trigger
        try:
            self.account = Account.decrypt(trigger.secret)
            with imap.opened(self.account) as self.folder:
                is_done = self._read_new() and self._note_old()
        except Exception as error:
            if isinstance(error, Overtaken) or outages.is_outage(error):
                raise
            if not isinstance(error, Invalid):
                log.exception("Trigger %s could not read its mailbox", trigger.public_id)
            failures = trigger.failures + 1
            arrivals.report_trouble(trigger, str(error), tell_owner=failures >= PATIENCE)
            # Servers lock an account that keeps giving a wrong password.
            rest = trigger.every * 2 ** min(max(failures - PATIENCE, 0), 9)
            return min(rest, max(trigger.every, LONGEST_REST)), {"failures": failures}
        return trigger.every if is_done else 0, {"failures": 0, "checked_at": clock.now()}

    @transaction.atomic
    def advance(self, **changes: Any) -> None:
        """This also takes the trigger's lock."""
        if not claims.held(self.trigger, "fence").update(**changes):
            raise Overtaken
        vars(self.trigger).update(changes)

    @property
    def _is_time_to_stop(self) -> bool:
        return time.monotonic() > self.until or heartbeat.stopping.is_set()

    def _read_new(self) -> bool:
        trigger, folder = self.trigger, self.folder
        if folder.uid_validity != trigger.uid_validity:
            # Old messages that have no mark yet can no longer be found by their numbers.
            unnoted = {"noted_to": -1, "old_to": 0} if trigger.noted_to < trigger.old_to else {}
            self.advance(uid_validity=folder.uid_validity, read_to=0, renumbered_to=folder.last_uid, **unnoted)
        most = 1 if trigger.stalls else BATCH  # One at a time, to find the message that is at fault.
        for window in folder.listed(trigger.read_to, folder.last_uid):
            for batch in _batches(window, most):
                self._store(list(self._arrivals(self._without_old(batch))), read_to=batch[-1].uid)
                if self._is_time_to_stop:
                    return False
        return True

    def _note_old(self) -> bool:
        """Mark the messages that were there before the trigger. Their dates won't do: moving a mailbox resets them."""
        trigger = self.trigger
        if 0 <= trigger.noted_to < trigger.old_to:
            for window in filter(None, self.folder.listed(trigger.noted_to, trigger.old_to)):
                marks = [Mark(trigger=trigger, value=value) for value in _old_marks(window)]
                with transaction.atomic():
                    self.advance(noted_to=window[-1].uid)
                    Mark.objects.bulk_create(marks, ignore_conflicts=True)
                if self._is_time_to_stop:
                    return False
            self.advance(noted_to=trigger.old_to)
        return True

    def _without_old(self, batch: list[Listed]) -> list[Listed]:
        trigger = self.trigger
        if batch[0].uid > trigger.renumbered_to:
            return batch
        marks = _old_marks(batch)
        noted = set(trigger.marks.filter(value__in=marks).values_list("value", flat=True))
        by_date = trigger.noted_to < 0
        return [
            each
            for each, mark in zip(batch, marks, strict=True)
            if each.uid > trigger.renumbered_to
            or not (mark in noted or (by_date and each.received_at < trigger.created_at))
        ]

    def _arrivals(self, batch: list[Listed]) -> Iterator[tuple[str, Arrival, list[str]]]:
        """Each with its mark and the Message-IDs that it follows."""
        problem, bodies = _("It is larger than the limit of %(limit)d MB.") % {"limit": MOST_BYTES // 1_000_000}, {}
        if is_passed_over := self.trigger.stalls >= PATIENCE:
            problem = _("The mail server would not hand over a message: %(reason)s") % {"reason": self.trigger.error}
        else:
            try:
                bodies = self.folder.bodies([each.uid for each in batch if each.size <= MOST_BYTES])
            except Exception:
                self.advance(stalls=self.trigger.stalls + 1)
                raise
        for each in batch:
            if each.uid in bodies or each.size > MOST_BYTES or is_passed_over:
                letter, why = _letter(each, bodies.pop(each.uid, None), problem)
                arrival = sorting.arrival_of(letter, self.trigger, self.account.username, each.received_at, why)
                yield letter.mark, arrival, letter.references

    @transaction.atomic
    def _store(self, found: list[tuple[str, Arrival, list[str]]], read_to: int) -> None:
        self.advance(read_to=read_to, stalls=0)
        trigger = self.trigger
        known = set(trigger.marks.filter(value__in=[mark for mark, *_rest in found]).values_list("value", flat=True))
        marks = []
        for mark, arrival, references in found:
            if mark in known:
                continue
            known.add(mark)
            if references and arrival.thread and arrival.outcome != Arrival.Outcome.BOUNCED:
                # Some programs name only the message that they answer.
                earlier = trigger.arrivals.filter(message_id__in=references[-20:]).exclude(thread="")
                arrival.thread = earlier.values_list("thread", flat=True).first() or arrival.thread
            arrival.save()
            marks.append(Mark(trigger=trigger, value=mark, arrival=arrival))
        Mark.objects.bulk_create(marks)
        for each in marks:
            if each.arrival and each.arrival.outcome == Arrival.Outcome.BOUNCED:
                bounced.send(Arrival, arrival=each.arrival)


def _batches(window: list[Listed], most: int) -> Iterator[list[Listed]]:
    batch: list[Listed] = []
    for each in window:
        if batch and (len(batch) == most or sum(one.size for one in [*batch, each]) > BATCH_BYTES):
            yield batch
            batch = []
        batch.append(each)
    if batch:
        yield batch


def _old_marks(batch: list[Listed]) -> list[str]:
    return [messages.old_mark(each.headers) for each in batch]


def _letter(listed: Listed, raw: bytes | None, problem: str) -> tuple[messages.Letter, str]:
    """The whole message or else its headers, with the reason."""
    if raw is not None:
        try:
            return sandbox.read_file(messages.read, raw), ""
        except (Invalid, RuntimeError) as error:
            problem = _("It could not be read: %(reason)s") % {"reason": str(error)[:200]}
    try:
        letter = sandbox.read_file(messages.read, listed.headers)
    except (Invalid, RuntimeError):
        letter = messages.read(b"")
    letter.mark = sha256(listed.headers + b"%d" % listed.size).hexdigest()
    return letter, problem


CHECK = Job("mailbox", RUNS, check_if_due, due)
