"""Tokens and money. Spending is the one thing that a worker may record after losing its lease: it was really spent."""

from decimal import Decimal

from django.db import transaction
from django.db.models import F
from django.utils.translation import gettext as _

from workflows.definitions.workflow import Workflow
from workflows.models import Attempt, Call, Run
from workflows.support.redaction import storable

MAX_TEXT = 500_000


class OverBudget(Exception):
    pass


@transaction.atomic
def record(
    run_id: int, attempt_id: int, input_tokens: int, output_tokens: int, cost: Decimal | float, **call: str
) -> None:
    spent = {
        "input_tokens": int(input_tokens),
        "output_tokens": int(output_tokens),
        "cost_micros": round(Decimal(str(cost)) * 1_000_000),
    }
    if min(spent.values()) < 0:
        raise ValueError(_("Usage can't be negative."))
    more = {column: F(column) + amount for column, amount in spent.items()}
    Run.objects.filter(pk=run_id).update(revision=F("revision") + 1, **more)
    Attempt.objects.filter(pk=attempt_id).update(**more)
    Call.objects.create(
        attempt_id=attempt_id, **spent, **{key: storable(text)[:MAX_TEXT] for key, text in call.items()}
    )


def check_budget(run_id: int, workflow: Workflow) -> None:
    if workflow.max_tokens is None and workflow.max_cost is None:
        return
    run = Run.objects.only("input_tokens", "output_tokens", "cost_micros").get(pk=run_id)
    if workflow.max_tokens is not None and run.tokens > workflow.max_tokens:
        message = _("The run used %(used)d tokens, which is over its budget of %(budget)d.")
        raise OverBudget(message % {"used": run.tokens, "budget": workflow.max_tokens})
    if workflow.max_cost is not None and run.cost > Decimal(str(workflow.max_cost)):
        message = _("The run cost $%(used)s, which is over its budget of $%(budget)s.")
        raise OverBudget(message % {"used": f"{run.cost:f}", "budget": workflow.max_cost})
