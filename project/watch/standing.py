"""How each watch stands, from its latest check."""

from dataclasses import dataclass

from django.db.models import Count, Prefetch, QuerySet
from django.utils.translation import gettext as _

from project.accounts.models import User
from project.flows.watch import wording
from project.flows.watch.terms import Terms
from project.watch.models import Alert
from workflows.models import Run
from workflows.schedules.models import Schedule, Tick


@dataclass(frozen=True)
class Standing:
    watch: Schedule
    terms: Terms
    tick: Tick | None
    tone: str
    label: str
    detail: str = ""

    @property
    def condition(self) -> str:
        return wording.condition(self.terms)


def watches() -> QuerySet[Schedule]:
    latest = Tick.objects.select_related("run").defer("run__input_json").order_by("-id")[:1]
    found = Schedule.objects.filter(workflow="watch").select_related("owner").order_by("-id")
    return found.prefetch_related(Prefetch("ticks", latest, to_attr="latest"))


def standings(listed: list[Schedule]) -> list[Standing]:
    """Takes what `watches` found."""
    alerts = Alert.objects.filter(owner__in={watch.owner_id for watch in listed})
    met = {(row["owner"], row["key"]) for row in alerts.values("owner", "key").annotate(Count("pk"))}
    return [_standing(watch, met) for watch in listed]


def in_trouble(user: User) -> list[Standing]:
    return [each for each in standings(list(watches().filter(owner=user))) if each.tone == "bad"]


def _standing(watch: Schedule, met: set[tuple[int, str]]) -> Standing:
    terms, tick = Terms.model_validate(watch.input), next(iter(watch.latest), None)  # type: ignore[attr-defined]
    run = tick.run if tick else None
    if watch.is_paused:
        return Standing(watch, terms, tick, "plain", _("Paused"))
    if tick and tick.outcome != Tick.Outcome.STARTED:
        return Standing(watch, terms, tick, "bad", _("Not checked"), tick.detail)
    if run is None:
        return Standing(watch, terms, tick, "plain", _("Not checked yet"))
    if run.status == Run.Status.FAILED:
        return Standing(watch, terms, tick, "bad", _("Check failed"), run.error)
    if run.status in (Run.Status.QUEUED, Run.Status.RUNNING):
        return Standing(watch, terms, tick, "running", _("Checking"))
    detail = " ".join(run.warnings)
    if (watch.owner_id, terms.key) in met:
        return Standing(watch, terms, tick, "warn", _("Condition met"), detail)
    if detail or run.status != Run.Status.COMPLETED:
        return Standing(watch, terms, tick, "warn", _("Needs a look"), detail or run.error)
    return Standing(watch, terms, tick, "good", _("All clear"))
