"""The numbers behind the Insight page, over the runs and actions that its reader may see."""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from statistics import median
from typing import Any

from django.db.models import Avg, Count, F, Q, QuerySet, Sum
from django.db.models.functions import TruncDate
from django.utils.translation import gettext as _

from approvals.models import Action, Decision
from project.accounts.models import User
from project.web.insight.reasons import commonest
from workflows.definitions import registry
from workflows.models import Attempt, Run
from workflows.support import clock

# Steps and decisions are read one by one, so only the latest are, to keep the page quick.
LATEST = 2000
TOP = 6
WAIT_EDGES = [timedelta(minutes=5), timedelta(hours=1), timedelta(hours=4), timedelta(days=1)]


@dataclass(frozen=True)
class Day:
    date: date
    runs: int
    failed: int


@dataclass(frozen=True)
class Bar:
    label: str
    value: Any
    note: str = ""
    out_of: int = 0


class Figures:
    def __init__(self, user: User, days: int) -> None:
        today = clock.now().astimezone(user.zone).date()
        dates = [today - timedelta(days=back) for back in reversed(range(days))]
        self.since = since = datetime.combine(dates[0], time(), user.zone)
        runs = (Run.objects.all() if user.reads_everything else user.runs.all()).filter(created_at__gte=since)

        self.days = _days(runs.annotate(day=TruncDate("created_at", tzinfo=user.zone)), dates)
        self.runs, self.failed = sum(day.runs for day in self.days), sum(day.failed for day in self.days)
        self.spending = _spending(runs)
        self.cost, self.tokens = sum(bar.value for bar in self.spending), sum(bar.out_of for bar in self.spending)
        self.slowest, self.failing = _steps(runs)

        decisions = _decisions(user, since)
        waits = [decided - proposed for _verdict, _reason, decided, proposed in decisions]
        self.median_wait = timedelta(seconds=median(wait.total_seconds() for wait in waits)) if waits else None
        self.waits = _waits(waits)
        refusals = [reason for verdict, reason, *_times in decisions if verdict == "reject"]
        self.reasons = [Bar(label, count) for _key, label, count in commonest(refusals, TOP)]
        self.is_sampled = self.runs > LATEST or len(decisions) == LATEST


def _days(runs: QuerySet[Any], dates: list[date]) -> list[Day]:
    rows = runs.values_list("day").annotate(runs=Count("pk"), failed=Count("pk", filter=Q(status=Run.Status.FAILED)))
    counts = {day: (total, failed) for day, total, failed in rows}
    return [Day(day, *counts.get(day, (0, 0))) for day in dates]


def _spending(runs: QuerySet[Run]) -> list[Bar]:
    rows = runs.values_list("workflow").annotate(
        micros=Sum("cost_micros"), used=Sum(F("input_tokens") + F("output_tokens"))
    )
    return [
        Bar(registry.label(workflow), Decimal(micros) / 1_000_000, out_of=int(tokens))
        for workflow, micros, tokens in rows.order_by("-micros", "-used")
        if micros or tokens
    ]


def _steps(runs: QuerySet[Run]) -> tuple[list[Bar], list[Bar]]:
    done, failed = Q(status=Attempt.Status.COMPLETED), Q(status=Attempt.Status.FAILED)
    # Time spent waiting for a person, a timer or other branches is not slowness.
    working = done & Q(waits=None, branches=None)
    latest = Attempt.objects.filter(run__in=runs.order_by("-created_at").values("pk")[:LATEST])
    by_step = ("run__workflow", "step")
    took = latest.filter(working).values_list(*by_step).annotate(took=Avg(F("finished_at") - F("started_at")))
    tries = latest.filter(done | failed).values_list(*by_step).annotate(bad=Count("pk", filter=failed), all=Count("pk"))
    slowest, failing = took.order_by("-took")[:TOP], tries.filter(bad__gt=0).order_by("-bad", "all")[:TOP]
    return [_step_bar(*row) for row in slowest], [_step_bar(*row) for row in failing]


def _step_bar(workflow: str, name: str, value: Any, out_of: int = 0) -> Bar:
    defined = registry.find(workflow)
    step = defined.find([], name) if defined else None
    return Bar(str(step.label) if step else name, value, registry.label(workflow), out_of)


def _decisions(user: User, since: datetime) -> list[tuple[str, str, datetime, datetime]]:
    by_people = Decision.objects.filter(created_at__gte=since, actor__isnull=False).exclude(verdict="resend")
    if not user.reads_everything:
        by_people = by_people.filter(action__in=Action.objects.visible_to(user))
    # From the proposal, not the version: an edit that is approved at once would otherwise count as no wait at all.
    return list(by_people.order_by("-pk").values_list("verdict", "reason", "created_at", "action__created_at")[:LATEST])


def _waits(waits: list[timedelta]) -> list[Bar]:
    labels = [_("Under 5 minutes"), _("5 to 60 minutes"), _("1 to 4 hours"), _("4 to 24 hours"), _("Over a day")]
    counts = Counter(bisect_right(WAIT_EDGES, wait) for wait in waits)
    return [Bar(label, counts[index]) for index, label in enumerate(labels)] if waits else []
