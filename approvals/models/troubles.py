from datetime import timedelta

from django.db import models
from django.utils.translation import gettext as _

from approvals.models.policies import kind_label
from workflows.support import clock

# Between two rests a few actions try again. Until one gets an answer, which deletes the row, the rest still wait.
TRYING_AGAIN = timedelta(minutes=1)


class Trouble(models.Model):
    """A destination whose last calls all failed. See `approvals.delivery.backoff`."""

    destination = models.TextField(unique=True)
    failures = models.IntegerField(default=0)
    rests_until = models.DateTimeField(null=True)

    @classmethod
    def resting(cls) -> models.QuerySet["Trouble"]:
        return cls.objects.filter(rests_until__gt=clock.now() - TRYING_AGAIN).order_by("destination")

    @property
    def label(self) -> str:
        kind, _colon, name = self.destination.partition(":")
        known = {"email": _("Mail"), "task": _("Todos"), "task:github": "GitHub"}
        return known.get(self.destination) or (f"{kind_label(kind)} · {name}" if name else kind_label(kind))
