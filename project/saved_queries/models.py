"""A watch itself is a schedule of the `watch` workflow. These rows are what outlives its runs."""

from hashlib import sha256

from django.conf import settings
from django.db import models
from django.urls import reverse

from workflows.models import Run
from workflows.support import clock
from workflows.support.ids import PublicIdField
from workflows.triggers.schedules.models import Tick


def is_reported_by_its_schedule(run: Run) -> bool:
    return Tick.objects.filter(run=run, to_report=True).exists()


def watch_of(run: Run) -> str:
    """The id of the watch that started it, if one did."""
    return Tick.objects.filter(run=run).values_list("schedule__public_id", flat=True).first() or ""


def last_sent_before(run: Run) -> str:
    """The id of the latest earlier run, of its schedule or its name, whose action was carried out."""
    its_schedules = Tick.objects.filter(schedule__ticks__run=run).values("run")
    same = models.Q(pk__in=its_schedules) | models.Q(reference=run.reference or None)
    earlier = Run.objects.filter(same, requester=run.requester, workflow=run.workflow, pk__lt=run.pk)
    return earlier.filter(actions__status="completed").order_by("pk").values_list("public_id", flat=True).last() or ""


class Alert(models.Model):
    """A condition that is true of one thing, and has been proposed."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    # `Terms.key`.
    key = models.CharField(max_length=64)
    # Digests of the thing's name, which is a cell of any length, and of the period that it changed in.
    about = models.CharField(max_length=64)
    run = models.ForeignKey("workflows.Run", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "key", "about"], name="one_proposal_while_it_is_true")]

    @staticmethod
    def digest(*texts: str) -> str:
        return "".join(sha256(text.encode(errors="replace")).hexdigest()[:32] for text in texts)


class Pin(models.Model):
    """A saved query whose result goes into its owner's daily brief."""

    public_id = PublicIdField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="pins")
    title = models.CharField(max_length=200)
    sql = models.TextField()
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        ordering = ["id"]

    def get_absolute_url(self) -> str:
        return reverse("pin", args=[self.public_id])
