"""The shapes of the action routes' bodies and replies."""

import json
from datetime import datetime
from typing import Any, Literal

from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import Field, Schema
from ninja.responses import NinjaJSONEncoder
from pydantic import field_validator

from approvals.audit.chain import transitions_of
from approvals.delivery import bounces
from approvals.models import OUTSIDE, Action, Delivery, Version
from approvals.proposals import facts
from approvals.proposals.cautions import cautions_for
from approvals.review import batches, decisions
from approvals.statuses import Risk, Status
from workflows.translator import for_reader


def as_json(shape: type[Schema], found: Any, **context: Any) -> dict[str, Any]:
    """As a route that replies with this shape would give it."""
    return dict(json.loads(json.dumps(shape.from_orm(found, context=context).model_dump(), cls=NinjaJSONEncoder)))


class EvidenceIn(Schema):
    tool: str = ""
    query: str = ""
    result: Any = None
    source: str = ""
    url: str = ""
    at: datetime | None = Field(None, description="When it was read. Without an offset, in your own time zone.")

    @field_validator("at")
    @classmethod
    def _a_real_time(cls, at: datetime | None) -> datetime | None:
        if at and not 1970 <= at.year < 9999:
            raise ValueError(_("This must be a time, such as 2027-01-31T09:00:00+08:00."))
        return timezone.make_aware(at) if at and timezone.is_naive(at) else at


class Proposal(Schema):
    kind: str
    payload: dict[str, Any]
    idempotency_key: str | None = Field(None, max_length=200, description="The same key gives the same action.")
    evidence: list[EvidenceIn] = Field([], max_length=50, description="Shown to the reviewer, and not checked.")
    reason: str | None = Field(None, max_length=decisions.LONGEST_REASON, description="Why you ask, for the reviewer.")
    reference: str | None = Field(None, max_length=200, description="Your own name for it, to find it by.")


class Report(Schema):
    outcome: Literal["completed", "failed"]
    result: Any = Field(None, description="Any JSON, such as the output.")


class Verdict(Schema):
    version: int = Field(strict=True, description="The action's version that you looked at.")
    reason: str | None = None


class Approval(Verdict):
    payload: dict[str, Any] | None = None


class Edit(Verdict):
    payload: dict[str, Any]


class Settlement(Verdict):
    outcome: Literal["completed", "failed", "resend"]


class Seen(Schema):
    id: str = Field(max_length=100)
    version: int = Field(strict=True, description="The action's version that you looked at.")


class Approvals(Schema):
    actions: list[Seen] = Field(max_length=batches.MOST)
    reason: str | None = None


class Result(Schema):
    id: str
    code: int = Field(description="The status that approving it alone would give.")
    detail: str = Field(description="Why it was left, if it was.")


class Results(Schema):
    results: list[Result]


class FileOut(Schema):
    name: str
    content: str


class Change(Schema):
    status: str
    actor: str | None
    reason: str
    at: datetime
    rule: str
    self_approved: bool
    stood_for: str | None = Field(None, description="Whoever was away, if the actor decided in their place.")
    batch: int | None = Field(None, description="How many were approved at the same stroke.")


class Recipient(Schema):
    recipient: str
    status: str
    detail: str


class VersionOut(Schema):
    version: int = Field(validation_alias="number")
    payload: dict[str, Any]


class ActionRow(Schema):
    id: str = Field(validation_alias="public_id")
    kind: str
    status: Status
    version: int
    title: str
    risk: Risk
    requester: str = Field(validation_alias="requester.username")
    workflow: str | None
    run: str | None
    batch: str | None = Field(description="The same for all the actions of one foreach.")
    label: str = Field(description="What its foreach item is called.")
    reference: str
    is_open: bool = Field(description="False once there is an outcome.")
    reason: str
    deadline: datetime | None
    created_at: datetime

    @staticmethod
    def resolve_workflow(action: Action) -> str | None:
        return None if action.workflow == OUTSIDE else action.workflow

    @staticmethod
    def resolve_run(action: Action) -> str | None:
        return action.run.public_id if action.run else None

    @staticmethod
    def resolve_batch(action: Action) -> str | None:
        return action.batch.public_id if action.batch else None


class ActionOut(ActionRow):
    payload: dict[str, Any]
    versions: list[VersionOut] = Field(description="From the first draft to the present payload.")
    result: Any
    recipients: list[Recipient]
    bounces: list[str] = Field(description="For an email: each recipient who did not get it after all, and why.")
    history: list[Change]
    agent_reason: str = Field(description="The `reason` that an outside agent gave for asking.")
    warnings: list[str] = Field(description="What a reviewer is told to check before approving.")

    @staticmethod
    def resolve_agent_reason(action: Action) -> str:
        return str(action.current.grounds.get("agent", {}).get("reason", ""))

    @staticmethod
    def resolve_warnings(action: Action, context: Any) -> list[str]:
        of_its_run = action.current.grounds.get("warnings", [])
        reader = context["request"].user if context else action.requester
        return [*cautions_for(reader, action), *map(for_reader, of_its_run)]

    @staticmethod
    def resolve_versions(action: Action) -> list[Version]:
        if action.current.number == 1:
            return [action.current]
        return list(action.versions.filter(number__lte=action.version).order_by("number").defer("grounds_json"))

    @staticmethod
    def resolve_payload(action: Action) -> dict[str, Any]:
        # Bounded by the version that this reply names, or an edit just now would be shown under the old number.
        if action.current.number <= action.version:
            return action.current.payload
        return action.versions.filter(number__lte=action.version).latest("number").payload

    @staticmethod
    def resolve_result(action: Action) -> Any:
        effects = (Delivery.Outcome.DONE, Delivery.Outcome.UNDONE)
        done = [one for one in action.read_deliveries() if one.outcome in effects or action.is_left_to_proposer]
        return facts.shown(action, done[-1].result_json) if done else None

    @staticmethod
    def resolve_recipients(action: Action) -> list[dict[str, str]]:
        return list(tries[-1].recipients) if (tries := action.read_deliveries()) else []

    @staticmethod
    def resolve_bounces(action: Action) -> list[str]:
        return bounces.of(action)

    @staticmethod
    def resolve_history(action: Action) -> list[dict[str, Any]]:
        return [
            {
                "status": entry.status,
                "actor": entry.actor or (f"rule:{entry.rule}" if entry.detail.get("automatic") else None),
                "reason": entry.reason_for_reader,
                "at": entry.at,
                "rule": entry.rule,
                "stood_for": entry.detail.get("stood_for"),
                "batch": entry.detail.get("batch"),
                "self_approved": bool(entry.detail.get("self_approved")),
            }
            for entry in transitions_of(action)
        ]
