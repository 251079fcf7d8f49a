from django.db import models


class Trouble(models.Model):
    """A destination whose last calls all failed. See `approvals.delivery.backoff`."""

    destination = models.TextField(unique=True)
    failures = models.IntegerField(default=0)
    rests_until = models.DateTimeField(null=True)
