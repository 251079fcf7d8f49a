"""Drafting past cases again, and measuring each new draft against what reviewers approved."""

from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from statistics import fmean
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, Field

from approvals.learning import cases, guidance
from approvals.learning.distance import distance
from approvals.models import Action
from approvals.statuses import Status
from workflows.engine import rehearsal, retries, runs
from workflows.models import Attempt
from workflows.support.past import CannotRehearse
from workflows.support.redaction import redact

USUAL_CASES, MOST_CASES, USUAL_BUDGET, SIDE_BY_SIDE = 50, 1000, 10, 8
COMPARED = ("closer", "same", "further")
MEASURE = gettext_lazy(
    "A draft's distance is the share of words that differ between it and what the reviewer approved; a new draft is "
    "closer if its distance is smaller than the old one's."
)
# {"verdict", "action", "first"}, with "draft", "before" and "after" if it was compared, or else "why".
Result = dict[str, Any]


class Plan(BaseModel):
    workflow: str = Field(max_length=200)
    step: str = Field(max_length=200)
    last: int = Field(USUAL_CASES, ge=1, le=MOST_CASES)
    # None is the guidance in use.
    guidance: str | None = Field(None, max_length=guidance.LONGEST)
    model: str = Field("", max_length=100)
    budget: float = Field(USUAL_BUDGET, gt=0, le=100_000)


class Stopped(BaseException):
    pass


class Meter:
    """No call begins once the budget is spent, but those under way are paid for."""

    def __init__(self, budget: float, spent: Callable[[], Decimal | None], spend: Callable[..., None]) -> None:
        """`spent` gives None once the rehearsal is cancelled."""
        self._budget, self._spent, self._spend = budget, spent, spend

    def spend(self, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str) -> None:
        self._spend(input_tokens, output_tokens, cost, **call)

    def check_budget(self) -> None:
        if (spent := self._spent()) is None:
            raise Stopped(_("The rehearsal was cancelled."))
        if spent >= self._budget:
            raise Stopped(_("The budget was used up."))


def through(workflow: str, step: str) -> QuerySet[Action]:
    """The decided actions whose runs took that step before drafting them."""
    guidance.find_step(workflow, step)
    taken = Attempt.objects.filter(run=OuterRef("run"), step=step, pk__lte=OuterRef("wait__attempt"))
    return cases.decided().filter(Exists(taken), workflow=workflow)


def approved(actions: QuerySet[Action]) -> QuerySet[Action]:
    """Only these have something to come closer to."""
    return actions.exclude(status__in=[Status.REJECTED, Status.SENT_BACK]).order_by("-pk")


def chosen(plan: Plan) -> list[str]:
    return list(approved(through(plan.workflow, plan.step)).values_list("public_id", flat=True)[: plan.last])


def rehearse(plan: Plan, action_id: str, meter: Meter) -> Result:
    about = {"action": action_id, "first": action_id}
    try:
        meter.check_budget()
        action = Action.objects.filter(public_id=action_id, blanked=False, wait__isnull=False).first()
        if not action or not (first := first_round_of(action)).wait:
            raise CannotRehearse(_("Its run is no longer kept."))
        if not cases.may_reach_claude(first):
            raise CannotRehearse(_("Its run read a private column."))
        about["first"], workflow = first.public_id, runs.find_workflow(plan.workflow)
        draft = rehearsal.redraft(workflow, first.wait.attempt, plan.step, meter, plan.guidance, plan.model)
    except CannotRehearse as why:
        return about | {"verdict": "skipped", "why": str(why)}
    except (rehearsal.Failed, Stopped) as why:
        return about | {"verdict": "failed", "why": str(why)}
    except Exception as error:  # Such as a stored value whose class has gone. The other cases go on.
        return about | {"verdict": "failed", "why": retries.describe(error, redact)}
    final = action.current.payload
    before, after = (
        distance(first.versions.earliest("number").payload, final),
        1 if draft is None else distance(draft, final),
    )
    verdict = "further" if draft is None or after > before else "closer" if after < before else "same"
    return about | {"verdict": verdict, "draft": draft, "before": before, "after": after}


def first_round_of(action: Action) -> Action:
    """One that was approved after being sent back is judged by its very first draft."""
    if action.round == 1 or not action.wait:
        return action
    line = Action.objects.filter(
        run=action.run_id, step=action.step, wait__attempt__branch=action.wait.attempt.branch_id
    )
    return line.filter(round=1, pk__lt=action.pk).order_by("pk").last() or action


def tally(given: Iterable[Result | None]) -> dict[str, Any]:
    """A case that gave no result has failed."""
    results = [each or {"verdict": "failed"} for each in given]
    counts, compared = Counter(each["verdict"] for each in results), [each for each in results if "after" in each]
    means = {
        f"distance_{when}": fmean(each[when] for each in compared) if compared else None for when in ("before", "after")
    }
    return {"cases": len(compared), **{name: counts[name] for name in (*COMPARED, "skipped", "failed")}, **means}
