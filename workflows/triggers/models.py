"""Mailboxes and webhooks that start runs, and what has come in through them."""

from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from workflows.models import Run
from workflows.support import clock, codec, prepared
from workflows.support.ids import PublicIdField
from workflows.support.people import User


class Trigger(models.Model):
    class Kind(models.TextChoices):
        MAILBOX = "mailbox", _("Mailbox")
        WEBHOOK = "webhook", _("Webhook")

    public_id = PublicIdField()
    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=16, choices=Kind)
    workflow = models.CharField(max_length=200)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    # What every run is given, beside what arrived.
    input_json = models.TextField(default="{}")
    # Encrypted: a webhook's signing secret, or all that it takes to open a mailbox.
    secret = models.TextField()
    is_paused = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=clock.now)
    # When it last worked and when it last failed.
    checked_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    # The rest is a mailbox's. `place` is its address without the password.
    place = models.TextField(blank=True)
    every = models.IntegerField(default=60)
    hourly_cap = models.IntegerField(default=2000)
    # The name that the mail provider gives itself in Authentication-Results. Without one, no sender is verified.
    verified_by = models.CharField(max_length=255, blank=True)
    uid_validity = models.BigIntegerField(default=0)
    read_to = models.BigIntegerField(default=0)
    # Messages up to `old_to` were there before the trigger. Those up to `noted_to` have a mark that says so.
    old_to = models.BigIntegerField(default=0)
    noted_to = models.BigIntegerField(default=0)
    # After the server has numbered its messages anew, those up to here may be old ones.
    renumbered_to = models.BigIntegerField(default=0)
    # Checks that have failed, one after another, and of those how many failed in fetching the next message.
    failures = models.IntegerField(default=0)
    stalls = models.IntegerField(default=0)
    due_at = models.DateTimeField(null=True)
    lease_until = models.DateTimeField(default=clock.now)
    fence = models.IntegerField(default=0)

    def get_absolute_url(self) -> str:
        return reverse("trigger", args=[self.public_id])

    @classmethod
    def visible_to(cls, user: User) -> "models.QuerySet[Trigger]":
        return cls.objects.filter(**{} if user.reads_everything else {"owner": user}).select_related("owner")

    @property
    def path(self) -> str:
        return reverse("webhook", args=[self.public_id])

    @property
    def input(self) -> dict[str, Any]:
        return dict(codec.loads(self.input_json))

    @property
    def is_mailbox(self) -> bool:
        return self.kind == self.Kind.MAILBOX

    @property
    def is_failing(self) -> bool:
        return bool(self.failed_at and (not self.checked_at or self.failed_at >= self.checked_at))

    @property
    def last_run(self) -> Run | None:
        latest = self.arrivals.exclude(started_at=None).select_related("run").order_by("-started_at").first()
        return latest.run if latest else None

    @property
    def queued(self) -> "models.QuerySet[Arrival]":
        return self.arrivals.filter(outcome=Arrival.Outcome.QUEUED)


class Arrival(models.Model):
    """A message or a webhook's call, and what came of it. Only this says who sent it: anyone can type a run's input."""

    class Outcome(models.TextChoices):
        QUEUED = "queued", _("Queued")
        STARTED = "started", _("Started")
        SKIPPED = "skipped", _("Skipped")
        BOUNCED = "bounced", _("Bounce")
        FAILED = "failed", _("Could not start")

    trigger = models.ForeignKey(Trigger, models.SET_NULL, null=True, related_name="arrivals")
    is_mail = models.BooleanField()
    outcome = models.CharField(max_length=16, choices=Outcome)
    detail = models.TextField(blank=True)
    run = models.OneToOneField(Run, models.CASCADE, null=True, related_name="+")
    input_json = models.TextField(default="{}")
    sender = models.TextField(blank=True)
    sender_name = models.TextField(blank=True)
    is_verified = models.BooleanField(default=False)
    subject = models.TextField(blank=True)
    message_id = models.CharField(max_length=502, blank=True, db_index=True)
    # The Message-ID that began its thread or, for a bounce, that of the message which came back.
    thread = models.CharField(max_length=502, blank=True, db_index=True)
    # For a bounce, the page of the action that caused it.
    link = models.CharField(max_length=200, blank=True)
    received_at = models.DateTimeField(default=clock.now)
    started_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["trigger", "started_at"], name="arrivals_by_start"),
            models.Index(fields=["outcome", "trigger", "id"], name="arrivals_by_outcome"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=Q(outcome="started", run__isnull=False) | ~Q(outcome="started") & Q(run=None),
                name="only_started_arrivals_have_a_run",
            )
        ]

    @classmethod
    def behind(cls, run: Run) -> "Arrival | None":
        """What started this run, or the run that it repeats."""
        while run.is_rerun and run.parent:
            run = run.parent
        return next(iter(_that_started(run.pk)), None)

    @property
    def plain_input(self) -> dict[str, Any]:
        return dict(codec.plain(self.input_json))


@prepared.query
def _that_started(run_id: int) -> models.QuerySet[Arrival]:
    return Arrival.objects.filter(run=run_id)


class Mark(models.Model):
    """A hash of something that a trigger has dealt with. It outlives the arrival, so nothing ever starts twice."""

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="marks", db_index=False)
    value = models.CharField(max_length=64)
    arrival = models.ForeignKey(Arrival, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trigger", "value"], name="one_arrival_per_mark")]
