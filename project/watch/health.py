"""How each watch stands, from its latest check."""

from dataclasses import dataclass, replace

from django.db.models import Prefetch, QuerySet
from django.utils.translation import gettext as _

from approvals.models import Action
from approvals.statuses import Status
from project.accounts.models import User
from project.flows.watch import sentences
from project.flows.watch.terms import Terms
from project.saved_queries.models import Alert
from workflows.models import Run
from workflows.triggers.schedules.models import Schedule, Tick


@dataclass(frozen=True)
class Standing:
    watch: Schedule
    terms: Terms
    tick: Tick | None
    tone: str
    label: str
    detail: str = ""

    @property
    def key(self) -> str:
        return self.terms.key(self.watch.public_id)

    @property
    def condition(self) -> str:
        return sentences.condition(self.terms)


def watches() -> QuerySet[Schedule]:
    latest = Tick.objects.select_related("run").defer("run__result_json").order_by("-id")[:1]
    found = Schedule.objects.filter(workflow="watch").select_related("owner").order_by("-id")
    return found.prefetch_related(Prefetch("ticks", latest, to_attr="latest"))


def standings(listed: list[Schedule]) -> list[Standing]:
    """Takes what `watches` found."""
    alerts = Alert.objects.filter(owner__in={watch.owner_id for watch in listed})
    met = set(alerts.values_list("owner", "key").distinct())
    return [_standing(watch, met) for watch in listed]


def in_trouble(user: User) -> list[Standing]:
    failures = (_failure(_unjudged(watch)) for watch in watches().filter(owner=user, next_at__isnull=False))
    return list(filter(None, failures))


def proposals(stands: Standing) -> QuerySet[Action]:
    runs = Alert.objects.filter(owner=stands.watch.owner, key=stands.key).values("run")
    return Action.objects.filter(run__in=runs).exclude(status=Status.SENT_BACK).order_by("-id")[:10]


def _unjudged(watch: Schedule) -> Standing:
    terms, tick = Terms.model_validate(watch.input), next(iter(watch.latest), None)  # type: ignore[attr-defined]
    if tick and tick.run and Terms.model_validate(tick.run.input) != terms:
        return Standing(watch, terms, None, "plain", _("Not checked since it was changed"))
    return Standing(watch, terms, tick, "plain", _("Not checked yet"))


def _failure(stands: Standing) -> Standing | None:
    tick = stands.tick
    if tick and tick.outcome != Tick.Outcome.STARTED:
        return replace(stands, tone="bad", label=_("Not checked"), detail=tick.detail)
    if tick and tick.run and tick.run.status == Run.Status.FAILED:
        return replace(stands, tone="bad", label=_("Check failed"), detail=tick.run.error)
    return None


def _standing(watch: Schedule, met: set[tuple[int, str]]) -> Standing:
    stands = _unjudged(watch)
    if watch.is_paused:
        return replace(stands, label=_("Paused"))
    if failure := _failure(stands):
        return failure
    if not (stands.tick and (run := stands.tick.run)):
        return stands
    if run.status in (Run.Status.QUEUED, Run.Status.RUNNING):
        return replace(stands, tone="running", label=_("Checking"))
    detail = " ".join(run.warnings)
    if (watch.owner_id, stands.key) in met:
        return replace(stands, tone="warn", label=_("Condition met"), detail=detail)
    if detail or run.status != Run.Status.COMPLETED:
        return replace(stands, tone="warn", label=_("Needs a look"), detail=detail or run.error)
    return replace(stands, tone="good", label=_("All clear"))
