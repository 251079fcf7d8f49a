"""The action's row, and its lock. Only `transitions.move` changes its status."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.db.models import Count, Exists, OuterRef, Q, Subquery
from django.urls import reverse
from django.utils.functional import cached_property
from django.utils.translation import gettext, gettext_noop

from approvals import reasons
from approvals.models.batches import Batch
from approvals.models.policies import (
    OUTSIDE,
    Switches,
    kind_label,
    kinds_for_admins,
    kinds_left_to_proposer,
    workflow_label,
)
from approvals.models.records import Decision, Delivery, Version, spelled_out
from approvals.statuses import OPEN, Risk, Status
from workflows.engine.locks import lock_run
from workflows.support import clock, prepared
from workflows.support.ids import PublicIdField
from workflows.support.people import COMMAND_LINE, User

ASKS_PEOPLE = spelled_out("status", [Status.PENDING_APPROVAL, Status.OUTCOME_UNKNOWN])
FACTS_CHANGED = reasons.Reason(gettext_noop("The facts changed after this was drafted, so it was not sent."))
HELD = gettext_noop("Held, because its facts could not be read again: %(why)s")


def in_reach_of(user: User) -> Q:
    """Actions whose approving group, or fallback group once it has taken over, includes this user."""
    groups = user.groups.values("pk")
    reach = Q(group=None) | Q(group__in=groups) | Q(escalated=True, fallback_group__in=groups)
    return reach if user.is_admin else reach & ~Q(kind__in=sorted(kinds_for_admins()))


def covered_by(user: User) -> Q:
    """Actions that ask for someone whom this user stands in for, and that neither of them asked for."""
    covered = Q(pk__in=[])
    for away in user.stands_in_for():
        theirs = Version.objects.filter(action=OuterRef("pk"), author__in=[user, away], widens=True)
        covered |= (
            Q(ASKS_PEOPLE) & in_reach_of(away) & ~Q(requester__in=[user, away]) & ~Exists(theirs) & ~_signed_by(away)
        )
    return covered if user.is_admin else covered & ~Q(kind__in=sorted(kinds_for_admins()))


def _signed_by(user: User) -> Exists:
    approvals = Decision.objects.filter(
        action=OuterRef("pk"), number=OuterRef("version"), verdict=Decision.Verdict.APPROVE, void=False
    )
    return Exists(approvals.filter(Q(actor=user) | Q(stood_for=user)))


class ActionQuerySet(models.QuerySet["Action"]):
    def visible_to(self, user: User) -> "ActionQuerySet":
        if user.reads_everything:
            return self.all()
        decided = Decision.objects.filter(actor=user)
        if not user.is_reviewer:
            return self.filter(Q(requester=user) | Q(pk__in=decided.values("action")))
        # A reviewer's decisions are too many to list, so each row is asked in turn.
        to_judge = in_reach_of(user) & Q(was_put_to_people=True) | covered_by(user)
        return self.filter(Q(requester=user) | to_judge | Exists(decided.filter(action=OuterRef("pk"))))

    def waiting_for(self, user: User) -> "ActionQuerySet":
        """What this user can decide or settle now, oldest first. `authority` is the judge; this is its index."""
        if user.is_auditor:
            return self.none()
        widened = Exists(Version.objects.filter(action=OuterRef("pk"), author=user, widens=True))
        may_approve = Q(requester=user, requester_may_approve=True)
        may_settle = Q(pk__in=[])
        if user.is_reviewer:
            may_approve |= Q(requester_may_approve=True) | Q(~Q(requester=user), ~widened)
            may_approve |= Q(Exists(Switches.objects.filter(just_me=True)), requester_may_approve=None)
            may_settle = Q(status=Status.OUTCOME_UNKNOWN)
        pending = Q(status=Status.PENDING_APPROVAL) & may_approve & ~_signed_by(user)
        theirs = self.filter(ASKS_PEOPLE, in_reach_of(user) | covered_by(user), pending | may_settle)
        return theirs.prefetch_related("requester").order_by("pk")

    def with_no_news(self) -> "ActionQuerySet":
        """Those whose proposers have nothing to do but wait."""
        return self.filter(status__in=OPEN).exclude(status=Status.APPROVED, kind__in=kinds_left_to_proposer())

    def one_per_batch(self) -> "ActionQuerySet":
        """Of each batch's actions only one, which stands for them all in a list."""
        first = self.filter(batch=OuterRef("pk")).order_by("status", "pk").values("pk")[:1]
        standing = Batch.objects.annotate(first=Subquery(first)).values("first")
        return self.filter(Q(batch=None) | Q(pk__in=standing)).prefetch_related("batch")

    def counted(self, rows: Iterable["Action"]) -> None:
        """Give each row that stands for a batch its `tally`: how many of these actions it has, by status."""
        standing = {row.batch_id: row for row in rows if row.batch_id}
        counts = self.filter(batch__in=standing).order_by().values_list("batch", "status").annotate(Count("pk"))
        for batch, status, count in counts if standing else []:
            vars(standing[batch]).setdefault("tally", {})[status] = count


class Action(models.Model):
    public_id = PublicIdField()
    kind = models.CharField(max_length=64)
    requester = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="actions", db_index=False)
    workflow = models.CharField(max_length=200)
    step = models.CharField(max_length=200, blank=True)
    run = models.ForeignKey("workflows.Run", models.SET_NULL, null=True, related_name="actions")
    wait = models.OneToOneField("workflows.Wait", models.SET_NULL, null=True, related_name="action")
    # For one of a foreach's actions: its batch, and what its item is called.
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="actions", db_index=False)
    label = models.TextField(blank=True, db_default="")
    # An outside agent's own name for it.
    reference = models.CharField(max_length=200, blank=True, db_default="")
    # Shared by every action that stands for the same effect, such as the one asked for again after an expiry.
    idempotency_key = models.CharField(max_length=300, db_index=True)
    # Which draft of its step this is, and whether another may follow it.
    round = models.IntegerField(default=1)
    may_send_back = models.BooleanField(default=True)

    status = models.CharField(max_length=24, choices=Status, default=Status.DRAFT)
    why = models.JSONField(default=dict)
    # What a reviewer looked at. A colleague's approval does not raise it.
    version = models.IntegerField(default=1)
    # The optimistic lock, which rises with every change.
    revision = models.IntegerField(default=0)

    # Copied from the current version and the policy, for lists alone. Nothing is decided or sent on their word.
    title = models.CharField(max_length=300, blank=True)
    recipients = models.TextField(blank=True)
    goes_outside = models.BooleanField(default=False)
    risk = models.CharField(max_length=8, choices=Risk, default=Risk.HIGH)
    group = models.ForeignKey("auth.Group", models.SET_NULL, null=True, related_name="+", db_index=False)
    fallback_group = models.ForeignKey("auth.Group", models.SET_NULL, null=True, related_name="+", db_index=False)
    requester_may_approve = models.BooleanField(null=True)
    was_put_to_people = models.BooleanField(default=False)

    # When it was last put to people. The policy's times count from here.
    asked_at = models.DateTimeField(null=True)
    # When the request, or else the approval, lapses.
    deadline = models.DateTimeField(null=True)
    remind_at = models.DateTimeField(null=True)
    fallback_at = models.DateTimeField(null=True)
    escalated = models.BooleanField(default=False)

    # When a sender should next pick it up, and that sender's lease.
    due_at = models.DateTimeField(null=True)
    tries = models.IntegerField(default=0)
    fence = models.IntegerField(default=0)
    lease_until = models.DateTimeField(null=True)

    created_at = models.DateTimeField(default=clock.now)
    changed_at = models.DateTimeField(default=clock.now)
    blanked = models.BooleanField(default=False)
    # When someone's data was erased from it. It is never sent after that.
    erased_at = models.DateTimeField(null=True)

    objects = ActionQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["status", "id"], name="actions_by_status"),
            models.Index(
                fields=["id"],
                condition=Q(status__in=["pending_approval", "outcome_unknown"]),
                name="actions_that_ask_people",
            ),
            models.Index(fields=["requester", "-id"], name="actions_by_requester"),
            models.Index(
                fields=["requester", "id"], condition=Q(requester_may_approve=True), name="actions_for_their_requester"
            ),
            models.Index(fields=["kind", "-id"], name="actions_by_kind"),
            models.Index(fields=["reference", "requester", "-id"], name="actions_by_reference"),
            models.Index(fields=["batch", "status", "id"], condition=Q(batch__isnull=False), name="actions_by_batch"),
            models.Index(fields=["batch", "due_at"], condition=Q(due_at__isnull=False), name="actions_due_by_batch"),
            # Partial, so that the sweep reads only rows that have such a time, however many are waiting.
            *(
                models.Index(fields=[field], condition=Q(**{f"{field}__isnull": False}), name=f"actions_by_{field}")
                for field in ("deadline", "remind_at", "fallback_at", "due_at", "lease_until")
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["idempotency_key"], condition=Q(workflow=OUTSIDE), name="one_proposal_per_idempotency_key"
            ),
            models.CheckConstraint(condition=Q(status__in=Status.values), name="actions_have_a_known_status"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("action", args=[self.public_id])

    @property
    def listed_at(self) -> str:
        """Where its row in a list leads."""
        return (self.batch or self).get_absolute_url()

    @property
    def batch_size(self) -> int:
        """For a row that `counted` has seen."""
        return sum(vars(self).get("tally", {}).values())

    @cached_property
    def current(self) -> Version:
        [version] = _latest_version(self.pk)
        version.action = self
        return version

    def read_deliveries(self) -> list[Delivery]:
        """Oldest first."""
        return _deliveries(self.pk)

    def end_lease(self) -> None:
        """Raising the fence shuts out the worker that held it. The caller saves the row."""
        self.lease_until, self.fence = None, self.fence + 1

    def send_in(self, wait: timedelta) -> None:
        """Book a sender, unless it is for its proposer to claim. The caller saves the row."""
        self.due_at = None if self.is_left_to_proposer else clock.now() + wait

    def read_effect(self) -> Delivery | None:
        """The delivery that was carried out and has not been undone."""
        return next((one for one in self.read_deliveries() if one.outcome == Delivery.Outcome.DONE), None)

    @property
    def reason(self) -> str:
        """Why it has its present status."""
        return reasons.for_reader(self.why)

    @property
    def facts_changed(self) -> bool:
        """Whether that is why it has its present status."""
        return self.why == FACTS_CHANGED.recipe

    @property
    def has_no_news(self) -> bool:
        return self.is_open and not (self.status == Status.APPROVED and self.is_left_to_proposer)

    @property
    def is_for_admins(self) -> bool:
        return self.kind in kinds_for_admins()

    @property
    def is_left_to_proposer(self) -> bool:
        return self.kind in kinds_left_to_proposer()

    @property
    def is_held(self) -> bool:
        """Approved, but its facts can't be read for now."""
        return self.status == Status.APPROVED and self.why.get("template") == HELD

    @property
    def standing(self) -> str:
        """Its status in a word, for a badge."""
        if self.status in (Status.APPROVED, Status.EXECUTING) and self.is_left_to_proposer and not self.is_held:
            return gettext("Approved, not yet used") if self.status == Status.APPROVED else gettext("In use")
        return gettext("Held") if self.is_held else self.get_status_display()

    @property
    def tone(self) -> str:
        return "warn" if self.is_held else self.status

    @property
    def requester_has_left(self) -> bool:
        return not self.requester.is_active and self.requester.username != COMMAND_LINE

    @property
    def resolution(self) -> dict[str, Any]:
        """What its step is told. A retry by hand may change the row again before the step reads it."""
        return {"action": self.public_id, "status": str(self.status), "why": self.why}

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def kind_label(self) -> str:
        return kind_label(self.kind)

    @property
    def workflow_label(self) -> str:
        return workflow_label(self.workflow)


@contextmanager
def locked(action: Action, *reads: Callable[[Action], None]) -> Iterator[Action]:
    """A transaction, and the action as it is once nobody else can change it.

    Each of `reads` asks ahead for rows that will be wanted, so that they come in the same round trip as the locks.
    Lock order: run, action, audit head, batch.
    """
    with transaction.atomic():
        _locked.ahead(action.pk)
        _latest_version.ahead(action.pk)
        for read in reads:
            read(action)
        run = lock_run(action.run_id) if action.run_id else None
        [fresh] = _locked(action.pk)
        fresh.run = run
        yield fresh


def with_current(versions: Iterable[Version]) -> Action | None:
    """The action of a latest version that was selected along with it, which saves reading that by itself."""
    for version in versions:
        version.action.current = version
        return version.action
    return None


@prepared.query
def _locked(action_id: int) -> models.QuerySet[Action]:
    return Action.objects.select_for_update(no_key=True, of=["self"]).select_related("requester").filter(pk=action_id)


@prepared.query
def _latest_version(action_id: int) -> models.QuerySet[Version]:
    return Version.objects.filter(action=action_id).order_by("-number")[:1]


@prepared.query
def _deliveries(action_id: int) -> models.QuerySet[Delivery]:
    return Delivery.objects.filter(action=action_id).order_by("pk")
