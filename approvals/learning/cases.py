"""An action that people have decided, as an example: what was drafted, and what they made of it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_lazy as _

from approvals.learning.distance import distance
from approvals.models import Action, AuditEntry, Decision, Version
from approvals.statuses import Status
from workflows.definitions.evidence import Evidence
from workflows.engine import access
from workflows.engine.masks import Mask
from workflows.sources.lookups.queries import may_hold_private, run_may_hold_private
from workflows.support import codec
from workflows.support.people import User

AT_A_TIME = 200
UNDECIDED = (Status.PENDING_APPROVAL, Status.EXPIRED, Status.CANCELLED)


class Outcome(models.TextChoices):
    APPROVED = "approved", _("Approved untouched")
    EDITED = "edited", _("Edited")
    SENT_BACK = "sent_back", _("Sent back")
    REJECTED = "rejected", _("Rejected")


@dataclass
class Case:
    action: Action
    draft: dict[str, Any]
    # None unless it was approved.
    final: dict[str, Any] | None
    reason: str
    decided_at: datetime

    @property
    def outcome(self) -> Outcome:
        if self.final is None:
            return Outcome(self.action.status)
        return Outcome.APPROVED if self.final == self.draft else Outcome.EDITED

    @property
    def is_corrected(self) -> bool:
        return self.outcome != Outcome.APPROVED

    @cached_property
    def change(self) -> float:
        return distance(self.draft, self.final) if self.final else 0

    def input_for(self, reader: User | None) -> Any:
        run = self.action.run
        return Mask(run).plain(run.input_json) if run and (not reader or access.sees_values(reader, run)) else None

    def as_line(self, reader: User | None) -> dict[str, Any]:
        """No reader means the command line."""
        action = self.action
        return {
            "run": action.run.public_id if action.run else None,
            "step": action.step,
            "input": self.input_for(reader),
            "draft": self.draft,
            "final": self.final,
            "outcome": self.outcome.value,
            "reason": self.reason,
            "action": action.public_id,
            "decided_at": self.decided_at.isoformat(),
        }


def decided(reader: User | None = None) -> QuerySet[Action]:
    """What a rule approved is no example, and what a private run did is shown to nobody."""
    by_people = Decision.objects.filter(action=OuterRef("pk"), actor__isnull=False).exclude(
        verdict=Decision.Verdict.RESEND
    )
    actions = Action.objects.visible_to(reader) if reader else Action.objects.all()
    return actions.filter(Exists(by_people), blanked=False).exclude(status__in=UNDECIDED).exclude(run__is_private=True)


def newest(actions: QuerySet[Action], most: int) -> list[Case]:
    return _cases(
        list(actions.select_related("run").defer("run__input_json", "run__result_json").order_by("-pk")[:most])
    )


def every(actions: QuerySet[Action]) -> Iterator[Case]:
    """Oldest first, however many there are."""
    last = 0
    while some := list(actions.filter(pk__gt=last).select_related("run").order_by("pk")[:AT_A_TIME]):
        yield from _cases(some)
        last = some[-1].pk


def may_reach_claude(action: Action) -> bool:
    """Not if its run read a private column, which its draft may then repeat."""
    stored = action.current.grounds.get("evidence", []) if action.current.is_intact else None
    if stored is None or any(may_hold_private(Evidence(**codec.loads(text))) for text in stored):
        return False
    return not (action.run_id and run_may_hold_private(action.run_id))


def _cases(actions: list[Action]) -> list[Case]:
    payloads: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for version in Version.objects.filter(action__in=actions).only("action", "payload_json").order_by("number"):
        payloads[version.action_id].append(version.payload)
    reasons: dict[str, list[str]] = defaultdict(list)
    # An edit that is saved without approving has its reason in the trail alone.
    edited = [each.public_id for each in actions if each.version > 1]
    edits = AuditEntry.objects.filter(subject__in=edited, detail_json__contains='"edited":true').order_by("number")
    for subject, reason in edits.values_list("subject", "reason") if edited else []:
        reasons[subject].append(reason)
    ids, times = {each.pk: each.public_id for each in actions}, {}
    made = Decision.objects.filter(action__in=actions, actor__isnull=False).exclude(verdict=Decision.Verdict.RESEND)
    for pk, reason, at in made.order_by("pk").values_list("action", "reason", "created_at"):
        times[pk] = at
        reasons[ids[pk]].append(reason)
    return [
        Case(
            action,
            payloads[action.pk][0],
            None if action.status in (Status.REJECTED, Status.SENT_BACK) else payloads[action.pk][-1],
            "\n".join(dict.fromkeys(filter(None, reasons[action.public_id]))),
            times[action.pk],
        )
        for action in actions
    ]
