"""The engine's rows. Whoever changes a run's branches, attempts or waits holds that run's lock (`engine.locks`)."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from workflows.files.store import FilePart, StoredFile  # noqa: F401 (models of this app, so they load with the rest)
from workflows.support import clock, codec, prepared
from workflows.support.ids import PublicIdField

# Columns named `…_json` hold the text that `workflows.support.codec` wrote.


class Spending(models.Model):
    input_tokens = models.BigIntegerField(default=0, db_default=0)
    output_tokens = models.BigIntegerField(default=0, db_default=0)
    cost_micros = models.BigIntegerField(default=0, db_default=0)

    class Meta:
        abstract = True

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal:
        """In US dollars."""
        return Decimal(self.cost_micros) / 1_000_000


class Definition(models.Model):
    """A workflow's graph as it stood when a run used it."""

    digest = models.CharField(max_length=32, primary_key=True)
    shape = models.JSONField()
    # When a run first used it, if that is known.
    stored_at = models.DateTimeField(null=True)


class Run(Spending):
    class Status(models.TextChoices):
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting")
        COMPENSATING = "compensating", _("Undoing")
        COMPLETED = "completed", _("Completed")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    FINAL = (Status.COMPLETED, Status.FAILED, Status.CANCELLED)

    public_id = PublicIdField()
    workflow = models.CharField(max_length=200)
    definition = models.ForeignKey(Definition, models.PROTECT, db_index=False)
    requester = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="runs", db_index=False)
    status = models.CharField(max_length=16, choices=Status, default=Status.QUEUED)
    # The final status, from the moment it is known until the branches have stopped and their work is undone.
    ending = models.CharField(max_length=16, blank=True)
    # Whether that ending compensates finished steps.
    undo = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    input_json = models.TextField()
    result_json = models.TextField(default="null")
    reference = models.CharField(max_length=200, blank=True)
    idempotency_key = models.CharField(max_length=200, null=True)  # noqa: DJ001
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="linked")
    # Started by running its parent again from a step.
    is_rerun = models.BooleanField(default=False)
    # What its foreach items did is shown to nobody.
    is_private = models.BooleanField(default=False)
    # Rises with its changes, so that a page can ask cheaply whether there is news: see `engine.progress`.
    revision = models.BigIntegerField(default=0)
    # Someone has its page open, so its work goes first.
    watched_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=clock.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # When someone's data was erased from it. Its state is no longer what its steps wrote, so it never goes on.
    erased_at = models.DateTimeField(null=True)
    # Retention has begun to delete it piece by piece, so it can no longer be opened or retried.
    pruned_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["requester", "-id"], name="runs_by_requester"),
            models.Index(fields=["workflow", "-id"], name="runs_by_workflow"),
            models.Index(fields=["requester", "workflow", "-id"], name="runs_by_requester_and_workflow"),
            models.Index(fields=["status", "-id"], name="runs_by_status"),
            models.Index(fields=["created_at"], name="runs_by_date"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["requester", "idempotency_key"],
                condition=Q(idempotency_key__isnull=False),
                name="one_run_per_idempotency_key",
            ),
            models.CheckConstraint(
                condition=Q(status__in=["completed", "failed", "cancelled"], finished_at__isnull=False)
                | Q(status__in=["queued", "running", "waiting", "compensating"], finished_at=None),
                name="only_ended_runs_have_a_finish_time",
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.public_id])

    @property
    def is_over(self) -> bool:
        return self.status in self.FINAL

    @property
    def took(self) -> timedelta:
        return (self.finished_at or clock.now()) - self.created_at

    @property
    def path(self) -> list[str]:
        """Step names as they ran: one for each visit, however many attempts it took."""
        attempts = self.attempts.exclude(kind__in=["parallel", "item", "undo"]).order_by("id")
        visits = {tuple(visit): status for *visit, status in attempts.values_list("step", "branch", "visit", "status")}
        return [str(visit[0]) for visit, status in visits.items() if status not in ("skipped", "kept")]

    @property
    def warnings(self) -> list[str]:
        """Without those of a private workflow's items."""
        stored = _warnings_outside_items(self.pk) if self.is_private else _warnings(self.pk)
        return [text for (found,) in stored for text in codec.plain(found)]

    @property
    def input(self) -> dict[str, Any]:
        return dict(codec.loads(self.input_json))

    @property
    def result(self) -> Any:
        return codec.loads(self.result_json)


class Branch(models.Model):
    """One line of steps: a run's main line, a parallel branch, a foreach item, a sub-workflow or one compensation."""

    class Status(models.TextChoices):
        HELD = "held"  # until there is room under its step's concurrency
        READY = "ready"  # to be claimed at `due_at`
        RUNNING = "running"  # leased
        WAITING = "waiting"  # on a wait, or on the branches that it forked
        DONE = "done"
        FAILED = "failed"
        REJECTED = "rejected"
        STOPPED = "stopped"  # by a failure elsewhere, or a cancellation

    LIVE = (Status.HELD, Status.READY, Status.RUNNING, Status.WAITING)

    run = models.ForeignKey(Run, models.CASCADE, related_name="branches", db_index=False)
    fork = models.ForeignKey("Attempt", models.CASCADE, null=True, related_name="branches", db_index=False)
    undoes = models.OneToOneField("Attempt", models.CASCADE, null=True, related_name="undoing")
    index = models.IntegerField(default=0)
    # "<fork id>.<index>/" for each fork above this branch.
    lineage = models.TextField(blank=True)
    # The steps that lead from the run's workflow down to the sub-workflow that `step` belongs to.
    scope = models.JSONField(default=list)
    # The foreach item that this branch, or one above it, was made for.
    item_json = models.TextField(blank=True)
    # What people call that item, and a list of the rows of evidence that it and any item above it were made from.
    label = models.TextField(blank=True, db_default="")
    rows_json = models.TextField(blank=True, db_default="")
    status = models.CharField(max_length=16, choices=Status, default=Status.READY)
    stopping = models.BooleanField(default=False)
    # It was stopped among many, and what it waits for is still to be withdrawn.
    stop_asked_at = models.DateTimeField(null=True)
    # For a failed or rejected branch: why, and whether that spares finished steps their compensation.
    error = models.TextField(blank=True)
    spares = models.BooleanField(default=False)
    step = models.CharField(max_length=200)
    visit = models.IntegerField(default=1)
    failures = models.IntegerField(default=0)
    recoveries = models.IntegerField(default=0)
    # The attempt in progress, running or waiting. No constraint, so that the hot commit checks one key fewer.
    attempt = models.ForeignKey(
        "Attempt", models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    fence = models.IntegerField(default=0)
    # None until a forked branch is first ready.
    due_at = models.DateTimeField(default=clock.now, null=True)
    lease_until = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["run", "status"], name="branches_by_run"),
            models.Index(fields=["fork", "status", "index"], name="branches_by_fork"),
            # Only a query that names the time can use these. One for a run's or a fork's branches would otherwise be
            # tempted to, whenever PostgreSQL's statistics are older than a backlog, and would read everyone's.
            models.Index(fields=["status", "due_at"], condition=Q(due_at__isnull=False), name="branches_due"),
            models.Index(fields=["status"], condition=Q(lease_until__isnull=False), name="branches_leased"),
            models.Index(fields=["run", "id"], condition=Q(stop_asked_at__isnull=False), name="branches_to_stop"),
        ]

    @property
    def is_main_line(self) -> bool:
        return self.fork_id is None and self.undoes_id is None


class Attempt(Spending):
    """One try at one visit to a step."""

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        WAITING = "waiting", _("Waiting")
        COMPLETED = "completed", _("Done")
        SKIPPED = "skipped", _("Skipped")
        FAILED = "failed", _("Failed")
        REJECTED = "rejected", _("Rejected")
        LOST = "lost", _("Interrupted")
        CANCELLED = "cancelled", _("Cancelled")
        # It ended well, and the step goes on in another attempt.
        CONTINUED = "continued", _("Continued")
        # Copied from the run that this one repeats.
        KEPT = "kept", _("Kept")

    # Its branch's constraint already ties it to a run, and each one more costs every step.
    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts", db_constraint=False)
    branch = models.ForeignKey(Branch, models.CASCADE, related_name="attempts")
    step = models.CharField(max_length=200)
    kind = models.CharField(max_length=16)
    visit = models.IntegerField()
    number = models.IntegerField()
    status = models.CharField(max_length=16, choices=Status)
    # Only the keys that it wrote. State is the fold of these.
    output_json = models.TextField(blank=True, db_default="")
    warnings_json = models.TextField(blank=True, db_default="")
    evidence_json = models.TextField(blank=True, db_default="")
    # Why it ran, was skipped or took the edge that it took, and which step came next.
    reasons_json = models.TextField(blank=True, db_default="")
    went_to = models.CharField(max_length=200, blank=True, db_default="")
    error = models.TextField(blank=True, db_default="")
    # An optional step's last failure, after which the run went on without it.
    gave_up = models.BooleanField(db_default=False)
    # For a fork: how many of its branches may be under way at once.
    concurrency = models.IntegerField(null=True)
    # The run endings that undo it, if any: "failed", or "failed cancelled".
    undo_when = models.CharField(max_length=32, blank=True, db_default="")
    queued_at = models.DateTimeField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    @property
    def warnings(self) -> list[str]:
        return list(codec.plain(self.warnings_json or "[]"))

    @property
    def reasons(self) -> list[dict[str, Any]]:
        return list(codec.plain(self.reasons_json or "[]"))


@prepared.query
def _warnings(run_id: int) -> models.QuerySet[Attempt, tuple[str]]:
    return Attempt.objects.filter(run=run_id).exclude(warnings_json="").order_by("id").values_list("warnings_json")


@prepared.query
def _warnings_outside_items(run_id: int) -> models.QuerySet[Attempt, tuple[str]]:
    outside = Attempt.objects.filter(run=run_id, branch__item_json="")
    return outside.exclude(warnings_json="").order_by("id").values_list("warnings_json")


class Call(Spending):
    """A call to a model, or other spending, made during an attempt."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="calls")
    model = models.CharField(max_length=100, blank=True)
    prompt = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)


class Wait(models.Model):
    """Something that a branch waits for, holding no worker. Its kind says what: see `engine.wait_kinds`."""

    class Status(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        CANCELLED = "cancelled"

    public_id = PublicIdField()
    run = models.ForeignKey(Run, models.CASCADE, related_name="waits")
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="waits")
    kind = models.CharField(max_length=32)
    status = models.CharField(max_length=16, choices=Status, default=Status.OPEN)
    # For kinds that wait for a person: one user, or anyone in the named group.
    assignee = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    group = models.CharField(max_length=150, blank=True)
    data_json = models.TextField(default="{}")
    resolution_json = models.TextField(default="null")
    due_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=clock.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["status", "due_at"], name="waits_by_deadline"),
            models.Index(fields=["kind", "status"], name="waits_by_kind"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["attempt"], condition=Q(status="open"), name="one_open_wait_per_attempt")
        ]

    @cached_property
    def data(self) -> dict[str, Any]:
        return dict(codec.loads(self.data_json))

    @property
    def resolution(self) -> Any:
        return codec.loads(self.resolution_json)


class Guidance(models.Model):
    """One version of what a step's calls to Claude are told. The newest is in use, and none is ever changed."""

    workflow = models.CharField(max_length=200)
    step = models.CharField(max_length=200)
    number = models.IntegerField()
    text = models.TextField(blank=True)
    # The action that was approved for it, or else the version that an admin went back to, where 0 is none at all.
    action = models.CharField(max_length=32, null=True, unique=True)  # noqa: DJ001
    restores = models.IntegerField(null=True)
    by = models.CharField(max_length=300)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "step", "number"], name="one_guidance_per_number")]


class Process(models.Model):
    """A worker or scheduler that has lately said it is alive."""

    name = models.CharField(max_length=300)
    duty = models.CharField(max_length=32)
    seen_at = models.DateTimeField()
    # For a worker of runs: each workflow that it has, with its definition's digest.
    workflows = models.JSONField(null=True)
