"""The metrics. Each is read from the database when it is asked for, so every web server gives the same answer.

All are gauges, since `prune` can lower any total. A label holds one of our own words or a random id, and never a name.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, QuerySet, Sum
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from approvals.models import Action, Switches
from approvals.statuses import Status
from workflows.models import Branch, Process, Run
from workflows.runtime import presence
from workflows.runtime.jobs import QUEUES, RUNS, SENDING
from workflows.support import clock
from workflows.triggers.models import Arrival, Trigger
from workflows.triggers.schedules.models import Schedule


class DatabaseCollector(Collector):
    def collect(self) -> Iterable[Metric]:
        clock.sync()
        return [*_work(), *_queues(), *_processes(), *_triggers(), *_spending()]


def _work() -> Iterator[Metric]:
    runs, actions = _counts(Run.objects.all(), "status"), _counts(Action.objects.all(), "status")
    yield _by("status", "runs", "Runs that are kept.", dict.fromkeys(Run.Status.values, 0) | runs)
    yield _by("status", "actions", "Actions.", dict.fromkeys(Status.values, 0) | actions)
    asked = Action.objects.filter(status=Status.PENDING_APPROVAL).aggregate(at=Min("asked_at"))["at"]
    yield _one("oldest_waiting_approval_seconds", "The longest that an action has waited for approval.", _age(asked))
    yield _one("unknown_outcomes", "Actions that a person must settle.", actions.get(Status.OUTCOME_UNKNOWN, 0))


def _queues() -> Iterator[Metric]:
    now = clock.now()
    due: dict[str, QuerySet[Any]] = {
        RUNS: Branch.objects.filter(status=Branch.Status.READY, due_at__lte=now),
        SENDING: Action.objects.filter(status=Status.APPROVED, due_at__lte=now),
    }
    found = {queue: rows.aggregate(depth=Count("pk"), since=Min("due_at")) for queue, rows in due.items()}
    depths, ages = ({queue: each[key] for queue, each in found.items()} for key in ("depth", "since"))
    yield _by("queue", "queue_depth", "Work that is due and not yet under way.", depths)
    ages = {queue: _age(since) for queue, since in ages.items()}
    yield _by("queue", "queue_age_seconds", "How long the oldest of that work has been due.", ages)
    yield _one("sending_paused", "1 while all sending is paused.", Switches.objects.filter(paused=True).exists())


def _processes() -> Iterator[Metric]:
    alive = _counts(Process.objects.filter(seen_at__gte=clock.now() - presence.SILENCE), "duty")
    yield _by("queue", "workers", "Live workers.", {queue: alive.get(queue, 0) for queue in QUEUES})
    yield _one("schedulers", "Live schedulers.", alive.get(presence.SCHEDULER, 0))


def _triggers() -> Iterator[Metric]:
    triggers = list(Trigger.objects.only("public_id", "kind", "is_paused", "checked_at", "failed_at").order_by("pk"))
    queued = _counts(Arrival.objects.filter(outcome=Arrival.Outcome.QUEUED), "trigger")
    for name, meaning, values in (
        ("failing", "1 if its last check or call failed.", [each.is_failing for each in triggers]),
        ("paused", "1 while it is paused.", [each.is_paused for each in triggers]),
        ("queued", "Messages that wait to start a run.", [queued.get(each.pk, 0) for each in triggers]),
    ):
        family = GaugeMetricFamily(f"countersign_trigger_{name}", meaning, labels=["id", "kind"])
        for trigger, value in zip(triggers, values, strict=True):
            family.add_metric([trigger.public_id, trigger.kind], value)
        yield family
    due = Schedule.objects.aggregate(at=Min("next_at"))["at"]
    yield _one("schedule_delay_seconds", "How far past its time the most overdue schedule is.", _age(due))


def _spending() -> Iterator[Metric]:
    sums = {name: Sum(name, default=0) for name in ("input_tokens", "output_tokens", "cost_micros")}
    spent = Run.objects.aggregate(**sums)
    tokens = {direction: spent[f"{direction}_tokens"] for direction in ("input", "output")}
    yield _by("direction", "model_tokens", "Tokens used by the runs that are kept.", tokens)
    yield _one("model_cost_dollars", "What the runs that are kept cost.", spent["cost_micros"] / 1e6)
    recent = Run.objects.filter(created_at__gte=clock.now() - timedelta(days=1))
    cost = recent.aggregate(micros=sums["cost_micros"])["micros"] / 1e6
    yield _one("model_cost_last_day_dollars", "What the runs that began in the last 24 hours cost.", cost)


def _counts(rows: QuerySet[Any], column: str) -> dict[Any, int]:
    return dict(rows.order_by().values_list(column).annotate(Count("pk")))


def _age(since: datetime | None) -> float:
    return max((clock.now() - since).total_seconds(), 0) if since else 0


def _one(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"countersign_{name}", meaning, value=value)


def _by(label: str, name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"countersign_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
