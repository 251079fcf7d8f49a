"""What an action leaves behind: its versions, the decisions on them, and each try at delivering it."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import F, Func, Q
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from approvals import signing
from approvals.models.shared_evidence import whole
from approvals.statuses import Risk
from workflows.support import clock, codec
from workflows.support.errors import PermanentError
from workflows.support.people import WAYS_IN


def spelled_out(field: str, values: Sequence[str]) -> Func:
    """`field IN (…)` with our own constants written in: a database can't match parameters to a partial index."""
    listed = ", ".join(f"'{value}'" for value in values)
    return Func(F(field), template=f"%(expressions)s IN ({listed})", output_field=models.BooleanField())


def seal_of(action: list[Any], version: list[Any], texts: list[str]) -> str:
    return signing.sign("version", action, version, texts)


class Version(models.Model):
    """Everything that a reviewer is shown. Never changed once made, except by retention and erasure."""

    class Cause(models.TextChoices):
        PROPOSED = "proposed", _("Proposed")
        EDITED = "edited", _("Edited")
        FACTS_CHANGED = "facts_changed", _("Facts changed")

    action = models.ForeignKey("approvals.Action", models.CASCADE, related_name="versions", db_index=False)
    number = models.IntegerField()
    cause = models.CharField(max_length=16, choices=Cause)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    payload_json = models.TextField()
    destination_json = models.TextField()
    # Evidence, what `recheck` read, and the run's warnings: see `approvals.proposals.facts`.
    grounds_json = models.TextField()
    payload_hash = models.CharField(max_length=64)
    risk = models.CharField(max_length=8, choices=Risk)
    # An edit that made its author count as a requester. For lists alone: the sealed grounds decide.
    widens = models.BooleanField(default=False)
    seal = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["action", "number"], name="one_version_per_number")]

    @cached_property
    def payload(self) -> dict[str, Any]:
        return dict(signing.from_text(self.payload_json, {}))

    @cached_property
    def destination(self) -> dict[str, Any]:
        return dict(signing.from_text(self.destination_json, {}))

    @cached_property
    def grounds(self) -> dict[str, Any]:
        return self._whole_grounds or {}

    @cached_property
    def _whole_grounds(self) -> dict[str, Any] | None:
        """None if evidence that it shares is gone or has been altered."""
        try:
            return whole(signing.from_text(self.grounds_json, {}))
        except (PermanentError, LookupError, TypeError):
            return None

    def expected_seal(self) -> str:
        action = self.action
        return seal_of(
            [action.public_id, action.kind, action.workflow, action.requester_id, action.idempotency_key],
            [self.number, self.cause, self.risk, self.payload_hash],
            [self.payload_json, self.destination_json, self.grounds_json],
        )

    @property
    def is_intact(self) -> bool:
        return signing.same(self.seal, self.expected_seal()) and self._whole_grounds is not None


class Decision(models.Model):
    class Verdict(models.TextChoices):
        APPROVE = "approve", _("Approved")
        REJECT = "reject", _("Rejected")
        SEND_BACK = "send_back", _("Sent back")
        # Send an approved payload again, after a failure or an unknown outcome.
        RESEND = "resend", _("Asked to send again")

    action = models.ForeignKey("approvals.Action", models.CASCADE, related_name="decisions")
    version = models.ForeignKey(Version, models.CASCADE, related_name="decisions")
    # The action's public version at the time, which an unknown outcome raises without any new content.
    number = models.IntegerField()
    verdict = models.CharField(max_length=16, choices=Verdict)
    # A person or an automatic rule. The rule is named and not linked, so that the record outlives it.
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="decisions", db_index=False
    )
    rule_id = models.CharField(max_length=32, blank=True)
    rule_name = models.CharField(max_length=100, blank=True)
    reason = models.TextField(blank=True)
    self_approved = models.BooleanField(default=False)
    # Whoever was away, if the actor decided in their place.
    stood_for = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False)
    # See `workflows.support.people.WAYS_IN`.
    signed_in = models.CharField(max_length=64, blank=True, db_default="")
    # It stopped counting before the action was sent.
    void = models.BooleanField(default=False)
    signature = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [
            models.Index(fields=["rule_id", "created_at"], name="decisions_by_rule"),
            models.Index(fields=["actor", "action"], name="decisions_by_actor"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(actor=None) & ~Q(rule_id="") | Q(actor__isnull=False, rule_id=""),
                name="a_person_or_a_rule_decides",
            )
        ]

    def expected_signature(self) -> str:
        """Over the version as it is stored now, so a changed action, payload, destination or fact breaks it."""
        # Milliseconds are all that a JSON dump of the database keeps.
        at = self.created_at.astimezone(UTC).isoformat(timespec="milliseconds")
        who = [self.actor_id, self.rule_id, self.rule_name, self.self_approved]
        if self.stood_for_id or self.signed_in:  # Earlier signatures cover neither.
            who += [self.stood_for_id, self.signed_in]
        return signing.sign("decision", self.version.expected_seal(), self.number, self.verdict, who, self.reason, at)

    @property
    def people(self) -> set[int | None]:
        """Each counts once on an action, whether they signed or were signed for."""
        return {self.actor_id, self.stood_for_id or self.actor_id}

    @property
    def ways_in(self) -> list[Any]:
        return [WAYS_IN.get(way, way) for way in self.signed_in.split("+") if way]

    @property
    def is_genuine(self) -> bool:
        return signing.same(self.signature, self.expected_signature())


class Delivery(models.Model):
    """One try at the outside call. The row is committed before the call is made."""

    class Outcome(models.TextChoices):
        STARTED = "started", _("Sending")
        DONE = "done", _("Done")
        NOT_DONE = "not_done", _("Not sent")
        UNKNOWN = "unknown", _("Outcome unknown")
        # Its outcome is unknown too, but the service ignores duplicates, so another try followed it.
        REPEATED = "repeated", _("Outcome unknown")
        UNDONE = "undone", _("Undone")

    # No other delivery may start under the key of one of these.
    BLOCKING = spelled_out("outcome", [Outcome.STARTED, Outcome.DONE, Outcome.UNKNOWN])

    action = models.ForeignKey("approvals.Action", models.CASCADE, related_name="deliveries")
    idempotency_key = models.CharField(max_length=300)
    outcome = models.CharField(max_length=16, choices=Outcome, default=Outcome.STARTED)
    # Until this is set the call can have had no effect, so a sender that dies earlier has provably sent nothing.
    past_return = models.BooleanField(default=False)
    result_json = models.TextField(default="null")
    # [{"recipient", "status", "detail"}]
    recipients = models.JSONField(default=list)
    error = models.TextField(blank=True)
    started_at = models.DateTimeField(default=clock.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key"],
                condition=Q(outcome__in=["started", "done", "unknown"]),
                name="one_effect_per_idempotency_key",
            )
        ]

    @property
    def plain_result(self) -> Any:
        return codec.plain(self.result_json)

    @property
    def missed(self) -> list[str]:
        return [entry["recipient"] for entry in self.recipients if entry["status"] != "accepted"]
