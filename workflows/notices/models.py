from django.conf import settings
from django.db import models

from workflows.mail.outbox import SavedMail  # noqa: F401 (a model of this app, so it loads with the rest)
from workflows.support import clock
from workflows.support.ids import PublicIdField


class Notice(models.Model):
    """An email from Countersign to one of its own users. It needs no approval."""

    class Status(models.TextChoices):
        # Kept back, to go later or as part of a digest.
        HELD = "held"
        # Part of a digest, or no longer true.
        DROPPED = "dropped"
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
    # For one that was held: what it is about, in its sender's own terms, and when it was let go.
    about = models.JSONField(null=True)
    released_at = models.DateTimeField(null=True)
    # Also the fence: only the latest try may send.
    tries = models.IntegerField(default=0)
    # Nobody may claim it before this: the end of a lease, or of a wait between tries.
    lease_until = models.DateTimeField(default=clock.now)
    detail = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        indexes = [
            models.Index(fields=["status", "lease_until"], name="notices_by_status"),
            models.Index(fields=["user", "released_at"], name="notices_by_release"),
            models.Index(fields=["status", "user", "id"], name="notices_by_status_and_user"),
        ]
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="one_notice_per_key")]
