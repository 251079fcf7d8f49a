from django.conf import settings
from django.db import models
from django.db.models import Q

from workflows.support import clock
from workflows.support.ids import PublicIdField
from workflows.support.people import User


class SavedMailQuerySet(models.QuerySet["SavedMail"]):
    def visible_to(self, user: User) -> "SavedMailQuerySet":
        # Never by address: people type their own, and nobody verifies it.
        theirs = Q(pk__in=self.model.readers.through.objects.filter(user=user).values("savedmail"))
        return self.filter(theirs | Q(private=False) if user.reads_everything else theirs)


class SavedMail(models.Model):
    """An email in the outbox: kept here, and not sent."""

    public_id = PublicIdField()
    message_id = models.CharField(max_length=255, unique=True)
    sender = models.TextField()
    to = models.JSONField()
    cc = models.JSONField()
    subject = models.TextField()
    body = models.TextField()
    is_markdown = models.BooleanField(default=False)
    readers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    # Hidden even from admins and auditors.
    private = models.BooleanField(default=False)
    # Why it is here although a mail server is set up.
    problem = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    objects = SavedMailQuerySet.as_manager()


class Notice(models.Model):
    """An email from Countersign to one of its own users. It needs no approval."""

    class Status(models.TextChoices):
        PENDING = "pending"
        # Set just before the message leaves, so that a crash there never leads to a second copy.
        UNKNOWN = "unknown"
        SENT = "sent"
        SAVED = "saved"
        FAILED = "failed"

    public_id = PublicIdField()
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="notices", db_index=False)
    key = models.CharField(max_length=64)
    subject = models.TextField()
    body = models.TextField()
    is_markdown = models.BooleanField(default=False)
    status = models.CharField(max_length=16, choices=Status, default=Status.PENDING)
    # Also the fence: only the latest try may send.
    tries = models.IntegerField(default=0)
    # Nobody may claim it before this: the end of a lease, or of a wait between tries.
    lease_until = models.DateTimeField(default=clock.now)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [models.Index(fields=["status", "lease_until"], name="notices_by_status")]
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_notice_per_key")]
