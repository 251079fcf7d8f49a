"""How often one workflow's low-risk actions of one kind are corrected, and whether that has earned them a rule."""

import math
from dataclasses import dataclass

from django.db.models import Count
from django.utils.translation import gettext as _

from approvals.learning import cases
from approvals.models import Action, Policy, Rule, Switches, Version
from approvals.policy import policies, probation
from approvals.statuses import Risk
from workflows.models import Call, Guidance

CONFIDENCE, WORST_RATE = 0.95, 0.05
# With none corrected, the fewest that bring the bound down to that.
FEWEST = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - WORST_RATE))
LATEST, SAMPLE_PERCENT = 500, 10


@dataclass(frozen=True)
class Record:
    policy: Policy
    corrected: int
    total: int

    @property
    def bound(self) -> float:
        return upper_bound(self.corrected, self.total)

    @property
    def sentence(self) -> str:
        words = _("%(corrected)d of %(total)d corrected: under %(bound)s%% with 95%% confidence.")
        return words % {
            "corrected": self.corrected,
            "total": self.total,
            "bound": f"{math.ceil(self.bound * 1000) / 10:g}",
        }


def upper_bound(corrected: int, total: int) -> float:
    """Clopper and Pearson's: the rate at which so few corrections would be seen only one time in twenty."""
    low, high = 0.0, 1.0
    for _halving in range(40):
        rate = (low + high) / 2
        chance = sum(math.comb(total, n) * rate**n * (1 - rate) ** (total - n) for n in range(corrected + 1))
        low, high = (rate, high) if chance > 1 - CONFIDENCE else (low, rate)
    return high


def of(workflow: str, kind: str) -> Record | None:
    """Since its guidance or its model last changed, or a sample was corrected. A batch of any size is one look."""
    guided = Guidance.objects.filter(workflow=workflow).order_by("-pk").values_list("created_at", flat=True).first()
    actions = cases.decided().filter(workflow=workflow, kind=kind, versions__number=1, versions__risk=Risk.LOW)
    found = cases.newest(actions.filter(run__created_at__gt=guided) if guided else actions, LATEST)
    corrected = Version.objects.filter(action__in=[each.action for each in found if each.is_corrected], number=1)
    struck = set(corrected.filter(grounds_json__contains=f'"{probation.SAMPLE_OF}"').values_list("action", flat=True))
    models: dict[int, set[str]] = {}
    calls = Call.objects.filter(attempt__run__in={each.action.run_id for each in found}).exclude(model="")
    for run, model in calls.values_list("attempt__run", "model").distinct():
        models.setdefault(run, set()).add(model)

    changed_at, newest, looks = Switches.read().model_changed_at, None, dict[object, bool]()
    for case in found:
        action = case.action
        used = models.get(action.run_id or 0)
        newest = newest or used
        if used and (used != newest or (changed_at and action.created_at < changed_at)):
            break
        if action.pk in struck:
            break
        look = action.batch_id or action.public_id
        looks[look] = looks.get(look, False) or case.is_corrected
    return Record(policies.find(kind, workflow), sum(looks.values()), len(looks)) if looks else None


def earned(workflow: str | None = None) -> list[Record]:
    """Those that have no automatic rule that is on."""
    recent = cases.decided().filter(risk=Risk.LOW, **({"workflow": workflow} if workflow else {})).order_by("-pk")
    classes = Action.objects.filter(pk__in=recent.values("pk")[: LATEST * 10]).values_list("workflow", "kind")
    records = (of(name, kind) for name, kind, _count in classes.annotate(count=Count("pk")).filter(count__gte=FEWEST))
    return [each for each in records if each and each.bound <= WORST_RATE and _wants_a_rule(each.policy)]


def _wants_a_rule(policy: Policy) -> bool:
    """A workflow's first rule gives it a policy of its own, and its kind's general rules would stop applying to it."""
    on = Rule.objects.filter(enabled=True, policy__kind=policy.kind)
    has_rule = (
        on.filter(policy=policy, effect=Rule.Effect.AUTOMATIC) if policy.pk else on.filter(policy__workflow="")
    ).exists()
    return policy.autonomy != Policy.Autonomy.DRAFT_ONLY and not has_rule
