from django.db import models

from workflows.support import clock


class Submission(models.Model):
    """One press of a form's button, and the reply to give to any repeat of it."""

    key = models.CharField(max_length=64, primary_key=True)
    # Empty until the first request ends. Encrypted with the submission itself, since a reply may hold a secret.
    reply = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now, db_index=True)
