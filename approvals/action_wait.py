"""How an action plugs into the engine's waits. The engine calls these holding the run's lock."""

from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from approvals import gate
from approvals.audit import history
from approvals.models import Action, Delivery, Version, locked
from approvals.models.actions import with_current
from approvals.proposals.drafts import Draft
from approvals.review import batches, intake
from approvals.statuses import OPEN, Status
from approvals.transitions import move, save
from workflows.engine import wait_kinds, waits
from workflows.models import Wait
from workflows.support import prepared
from workflows.support.people import User


def is_standing(key: str) -> bool:
    """Whether an action under this key is under way or done. A retried run takes it up, and does not ask again."""
    return any(status in (*OPEN, Status.COMPLETED) for _pk, status in _under_key(key))


@prepared.query
def _under_key(key: str) -> QuerySet[Action, tuple[int, str]]:
    return Action.objects.filter(idempotency_key=key).order_by("pk").values_list("pk", "status")


def as_it_ended(public_id: str) -> tuple[Action, Delivery | None]:
    """With the delivery that was carried out and has not been undone."""
    with prepared.together():
        _effect.ahead(public_id)
        action = with_current(_latest_version(public_id))
        assert action, "an action outlasts the run that waits for it"
        return action, next(iter(_effect(public_id)), None)


@prepared.query
def _latest_version(public_id: str) -> QuerySet[Version]:
    return Version.objects.filter(action__public_id=public_id).select_related("action").order_by("-number")[:1]


@prepared.query
def _effect(public_id: str) -> QuerySet[Delivery]:
    return Delivery.objects.filter(action__public_id=public_id, outcome=Delivery.Outcome.DONE).order_by("pk")


class ActionWait(wait_kinds.WaitKind):
    name = "action"
    template = "approvals/wait.html"

    def open(self, wait: Wait) -> None:
        data = wait.data
        earlier = _under_key(data["key"])
        if earlier and ("draft" not in data or is_standing(data["key"])):
            action = self._take_up(Action.objects.get(pk=earlier[-1][0]), wait)
        else:
            action = self._propose(wait)
        # From here on the payload lives only in its sealed version.
        prepared.write(Wait, {"id": wait.pk}, data_json=f'{{"action":"{action.public_id}"}}')

    def cancel(self, wait: Wait) -> bool:
        with locked(_action_of(wait)) as action:
            if action.status in (Status.PENDING_APPROVAL, Status.APPROVED):
                move(action, Status.CANCELLED, reason=gate.RUN_STOPPED)
            return not action.is_open

    def describe(self, wait: Wait) -> str:
        action = _action_of(wait)
        if action.batch and (count := self.group(wait)[1]) > 1:
            return ngettext("%(n)d action of this batch is open.", "%(n)d actions of this batch are open.", count) % {
                "n": count
            }
        words = {
            Status.PENDING_APPROVAL: _("“%(title)s” is waiting for approval."),
            Status.APPROVED: _("“%(title)s” is approved, and waiting to be sent."),
            Status.OUTCOME_UNKNOWN: _("“%(title)s” may or may not have been sent. A reviewer must settle it."),
        }.get(Status(action.status), _("“%(title)s” is being sent."))
        return words % {"title": action.title}

    def group(self, wait: Wait) -> tuple[object, int]:
        batch = _action_of(wait).batch
        return (batch, batch.actions.filter(status__in=OPEN).count()) if batch else super().group(wait)

    def context(self, wait: Wait, user: User) -> dict[str, Any]:
        action = _action_of(wait)
        if not Action.objects.visible_to(user).filter(pk=action.pk).exists():
            return {"action": action, "hidden": True}
        return {
            "action": action,
            "batch_needs_me": action.batch and Action.objects.waiting_for(user).filter(batch=action.batch).exists(),
            "events": history.events_of(action, brief=True),
            "needs_me": action.is_open and Action.objects.waiting_for(user).filter(pk=action.pk).exists(),
        }

    def _propose(self, wait: Wait) -> Action:
        run, attempt, data = wait.run, wait.attempt, wait.data
        earlier = Wait.objects.filter(attempt__branch=attempt.branch_id, attempt__step=attempt.step)
        sent_back = (
            list(earlier.values_list("action__status", flat=True)).count(Status.SENT_BACK) if attempt.visit > 1 else 0
        )
        batch, label = batches.place_of(run, attempt.branch)
        action = Action(
            requester=run.requester,
            workflow=run.workflow,
            step=attempt.step,
            run=run,
            wait=wait,
            batch=batch,
            label=label,
            idempotency_key=data["key"],
            round=sent_back + 1,
            may_send_back=sent_back < data["max_send_backs"],
        )
        return intake.submit(action, Draft(**data["draft"]), data["grounds"], data.get("problem", ""))

    def _take_up(self, earlier: Action, wait: Wait) -> Action:
        with locked(earlier) as action:
            action.wait = wait
            save(action)
            if not action.is_open:
                waits.resolve_locked(wait.pk, action.resolution)
        return action


def _action_of(wait: Wait) -> Action:
    return Action.objects.get(public_id=wait.data["action"])


def runs_to_judge(user: User) -> QuerySet[Action] | None:
    return Action.objects.visible_to(user) if user.is_reviewer else None


def actions_not_theirs(user: User) -> QuerySet[Action]:
    return Action.objects.filter(~Exists(Action.objects.visible_to(user).filter(pk=OuterRef("pk"))))
