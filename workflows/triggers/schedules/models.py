from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from workflows.definitions import registry
from workflows.support import clock, codec
from workflows.support.ids import PublicIdField
from workflows.triggers.schedules import times

if TYPE_CHECKING:
    from datetime import datetime


class Schedule(models.Model):
    public_id = PublicIdField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="schedules")
    workflow = models.CharField(max_length=200)
    # Shown in place of the workflow's label, and given to each run as its reference.
    title = models.CharField(max_length=200, blank=True)
    input_json = models.TextField()
    cron = models.CharField(max_length=200)
    time_zone = models.CharField(max_length=64)
    email_result = models.BooleanField(default=True)
    may_overlap = models.BooleanField(default=False)
    # The URL name of its page in the feature that owns it, if one does. It is then changed and deleted there.
    managed_at = models.CharField(max_length=200, blank=True)
    # None while it is paused.
    next_at = models.DateTimeField(null=True, db_index=True)
    created_at = models.DateTimeField(default=clock.now)

    def get_absolute_url(self) -> str:
        return reverse(self.managed_at or "schedule", args=[self.public_id])

    @property
    def label(self) -> str:
        return self.title or registry.label(self.workflow)

    @property
    def input(self) -> dict[str, Any]:
        return dict(codec.loads(self.input_json))

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def is_paused(self) -> bool:
        return self.next_at is None

    @property
    def in_words(self) -> str:
        return times.describe(self.cron)

    @property
    def upcoming(self) -> list["datetime"]:
        return [self.next_at, *times.after(self.next_at, self.cron, self.zone, 2)] if self.next_at else []


class Tick(models.Model):
    """One of a schedule's times, and what came of it. Only the latest few are kept, and those whose run may go on."""

    class Outcome(models.TextChoices):
        STARTED = "started", _("Started")
        SKIPPED = "skipped", _("Skipped")
        FAILED = "failed", _("Could not start")

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="ticks")
    due_at = models.DateTimeField()
    outcome = models.CharField(max_length=16, choices=Outcome)
    detail = models.TextField(blank=True)
    run = models.ForeignKey("workflows.Run", models.SET_NULL, null=True, related_name="+")
    # Its owner has yet to be told how the run ended.
    to_report = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(to_report=True), name="ticks_to_report")]
