from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse

from approvals.models.policies import workflow_label
from workflows.support.ids import PublicIdField


class Batch(models.Model):
    """The actions of one foreach. It only groups them: each is decided, signed and sent as any other is."""

    public_id = PublicIdField()
    requester = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False)
    workflow = models.CharField(max_length=200)
    run = models.ForeignKey("workflows.Run", models.SET_NULL, null=True, related_name="+")
    fork = models.OneToOneField("workflows.Attempt", models.SET_NULL, null=True, related_name="+")
    # Its run's reference, for as long as the run is kept.
    reference = models.CharField(max_length=200, blank=True)

    # Since when reviewers have been owed word of it, and why: see `approvals.notices.batch_notices`.
    ask_at = models.DateTimeField(null=True)
    occasion = models.CharField(max_length=16, blank=True)
    # When each person was last told of each occasion.
    told = models.JSONField(default=dict)
    owes_summary = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["ask_at"], condition=Q(ask_at__isnull=False), name="batches_to_announce"),
            models.Index(fields=["id"], condition=Q(owes_summary=True), name="batches_to_sum_up"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("batch", args=[self.public_id])

    @property
    def title(self) -> str:
        return self.reference or self.workflow_label

    @property
    def workflow_label(self) -> str:
        return workflow_label(self.workflow)
