from datetime import UTC
from typing import Any

from django.db import models
from django.utils.functional import cached_property

from approvals import reasons, signing


class AuditEntry(models.Model):
    """One link of the chain. It names people and actions in text, so that it outlives them unchanged."""

    number = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField()
    actor = models.CharField(max_length=150, blank=True)
    event = models.CharField(max_length=64)
    # An action's public id, or the name of whatever else was changed.
    subject = models.CharField(max_length=300, blank=True)
    # Set only for a transition: the status that the action moved to.
    status = models.CharField(max_length=24, blank=True)
    version = models.IntegerField(null=True)
    reason = models.TextField(blank=True)
    rule = models.CharField(max_length=400, blank=True)
    payload_hash = models.CharField(max_length=64, blank=True)
    detail_json = models.TextField(default="{}")
    previous = models.CharField(max_length=64, blank=True)
    signature = models.CharField(max_length=64)
    # Once someone's data is erased from it, this signs what is left together with `signature`, which the next entry
    # and any checkpoint still name.
    erasure_seal = models.CharField(max_length=64, blank=True, default="", db_default="")

    class Meta:
        indexes = [
            models.Index(fields=["subject", "number"], name="audit_by_subject"),
            models.Index(fields=["event", "number"], name="audit_by_event"),
            models.Index(fields=["at"], name="audit_by_time"),
        ]

    def signed_fields(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "at": self.at.astimezone(UTC).isoformat(timespec="milliseconds"),
            "actor": self.actor,
            "event": self.event,
            "subject": self.subject,
            "status": self.status,
            "version": self.version,
            "reason": self.reason,
            "rule": self.rule,
            "payload_hash": self.payload_hash,
            "detail": self.detail_json,
            "previous": self.previous,
        }

    def expected_signature(self) -> str:
        return signing.sign("audit", self.signed_fields())

    def expected_erasure_seal(self) -> str:
        return signing.sign("erased audit", self.signed_fields(), self.signature)

    @property
    def is_intact(self) -> bool:
        if self.erasure_seal:
            return signing.same(self.erasure_seal, self.expected_erasure_seal())
        return signing.same(self.signature, self.expected_signature())

    @cached_property
    def detail(self) -> dict[str, Any]:
        return dict(signing.from_text(self.detail_json, {}))

    @property
    def reason_for_reader(self) -> str:
        recipe = self.detail.get("wording")
        return reasons.for_reader(recipe) if recipe and self.is_intact else self.reason


class AuditHead(models.Model):
    """The one row that says where the chain ends. Its lock orders the entries, and is always the last one taken."""

    number = models.BigIntegerField(default=0)
    last = models.CharField(max_length=64, blank=True)
    signature = models.CharField(max_length=64)

    def expected_signature(self) -> str:
        return signing.sign("audit head", self.number, self.last)

    @property
    def is_intact(self) -> bool:
        return signing.same(self.signature, self.expected_signature())
