from datetime import date

from django.conf import settings
from django.db import models
from django.db.models import Case, F, When
from django.utils.translation import gettext_lazy as _

from workflows.support import clock
from workflows.support.ids import PublicIdField


class TodoQuerySet(models.QuerySet["Todo"]):
    def kept(self) -> "TodoQuerySet":
        return self.filter(deleted_at=None)

    def open(self) -> "TodoQuerySet":
        return self.kept().filter(done_at=None)

    def by_urgency(self, today: date) -> "TodoQuerySet":
        """Overdue, then due today, then the rest; within each, by priority and then by date."""
        lateness = Case(When(due__lt=today, then=0), When(due=today, then=1), default=2)
        priority = Case(*(When(priority=value, then=rank) for rank, value in enumerate(Todo.Priority.values)))
        return self.order_by(lateness, priority, F("due").asc(nulls_last=True), "id")


class Todo(models.Model):
    class Priority(models.TextChoices):
        HIGH = "high", _("High")
        NORMAL = "normal", _("Normal")
        LOW = "low", _("Low")

    public_id = PublicIdField()
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="todos", db_index=False)
    # Who asked for it, when that was not its owner on their own page.
    proposed_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, blank=True, related_name="+")
    title = models.CharField(_("Title"), max_length=200)
    notes = models.TextField(_("Notes"), blank=True, max_length=20_000)
    due = models.DateField(_("Due"), null=True, blank=True)
    priority = models.CharField(_("Priority"), max_length=8, choices=Priority, default=Priority.NORMAL)
    idempotency_key = models.CharField(max_length=200, null=True, blank=True, unique=True)
    created_at = models.DateTimeField(default=clock.now)
    done_at = models.DateTimeField(null=True, blank=True)
    # The row outlives its deletion, so that it can be put back and a repeated `add` does not revive it.
    deleted_at = models.DateTimeField(null=True, blank=True)

    objects = TodoQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["owner", "done_at"], name="todos_by_owner")]

    @property
    def is_done(self) -> bool:
        return self.done_at is not None
