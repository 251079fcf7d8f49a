"""The outbox: emails that were kept here, because there is no mail server or it did not take them."""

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
    attachments = models.JSONField(default=list, db_default=[])
    is_markdown = models.BooleanField(default=False)
    readers = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    # Hidden even from admins and auditors.
    private = models.BooleanField(default=False)
    # Why it is here although a mail server is set up.
    problem = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    objects = SavedMailQuerySet.as_manager()

    class Meta:
        app_label = "notices"  # whose migrations hold its table
