"""Who goes ahead of the queue, which by itself would serve a backlog of one person's before anyone else.

Each person is a party, and the runs of theirs that someone is watching are another. While there is a backlog, a party
that has fewer branches under way than an equal share goes first. Its messages later find nothing to do.
"""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from workflows.definitions import registry
from workflows.engine.branches import DRIVE
from workflows.models import Branch, Run
from workflows.runtime import presence
from workflows.runtime.jobs import JOBS, RUNS
from workflows.support import clock, prepared

Status = Branch.Status
# A branch that has been due this long shows that there is a backlog.
LATE = timedelta(seconds=0.1)
# A party may always have this many under way, even if that takes a worker's spare threads.
FEW = 4
PARTIES_AT_ONCE = 20


@dataclass(frozen=True)
class Turn:
    job: str
    row_id: int
    may_use_spare: bool = False


@dataclass(frozen=True)
class Party:
    requester_id: int
    is_watched: bool


def ahead() -> list[Turn]:
    """The rows to claim before any message is heeded, in order. This only reads, so rivals may choose alike."""
    now = clock.now()
    return [*_branches(now), *_chores()] if _any_due(now - LATE) else []


def _chores() -> list[Turn]:
    """The queue's other work, such as checking a mailbox, is little, and is nobody's backlog."""
    others = [job for job in JOBS.values() if job.queue == RUNS and job.name != DRIVE]
    return [Turn(job.name, row_id) for job in others for row_id, _due_at in islice(job.due(), FEW)]


def _branches(now: datetime) -> list[Turn]:
    running, waiting = Counter[Party](), dict[Party, None]()
    for requester_id, watched_until, status, count in _census(now):
        party = Party(requester_id, bool(watched_until and watched_until > now))
        running[party] += count if status == Status.RUNNING else 0
        if status == Status.READY:
            waiting[party] = None
    if len(running) < 2:
        return []
    share = max(running.total() // len(running), FEW)
    short = [one for one in waiting if running[one] < share]
    # Equals draw lots. By age, a newcomer would wait for whole backlogs whenever parties outnumber threads.
    random.shuffle(short)
    short.sort(key=lambda one: (not one.is_watched, running[one]))
    runs, places = _runnable(), []
    for lot, party in enumerate(short[:PARTIES_AT_ONCE]):
        theirs, watched = runs.filter(requester=party.requester_id), Q(watched_until__gt=now)
        oldest = _due_in(theirs.filter(watched if party.is_watched else ~watched), now)
        for place, pk in enumerate(oldest[: share - running[party]], running[party]):
            places.append((not party.is_watched, place, lot, pk))
    return [Turn(DRIVE, pk, place < FEW) for _unwatched, place, _lot, pk in sorted(places)]


def _runnable() -> QuerySet[Run]:
    """Without those that this worker would leave to one that has their workflow as they know it."""
    ours = registry.load()
    theirs = set[str]().union(*presence.workflows().values()) - {workflow.digest for workflow in ours.values()}
    return Run.objects.filter(workflow__in=list(ours)).exclude(definition__in=theirs)


def _due_in(runs: QuerySet[Run], now: datetime) -> QuerySet[Branch, int]:
    # Not a join: a backlog is newer than PostgreSQL's statistics, and it would read every branch once for each run.
    its_run = Subquery(runs.filter(pk=OuterRef("run")).values("pk"))
    due = Branch.objects.alias(found=its_run).filter(status=Status.READY, due_at__lte=now, found__isnull=False)
    return due.order_by("due_at", "pk").values_list("pk", flat=True)


@prepared.query
def _any_due(by: datetime) -> QuerySet[Branch, tuple[int]]:
    return Branch.objects.filter(status=Status.READY, due_at__lte=by).values_list("pk")[:1]


@prepared.query
def _census(now: datetime) -> QuerySet[Branch, tuple[int, datetime | None, str, int]]:
    leased = Q(status=Status.RUNNING, lease_until__isnull=False)
    at_work = Branch.objects.filter(leased | Q(status=Status.READY, due_at__lte=now))
    return at_work.values_list("run__requester", "run__watched_until", "status").annotate(Count("pk"))
