from datetime import timedelta
from functools import partial

from django.db import models, transaction
from django.dispatch import Signal
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from workflows.definitions import registry as workflows
from workflows.support import clock, prepared
from workflows.support.ids import PublicIdField

# Stands for the workflow of an action that an outside agent proposed.
OUTSIDE = "(api)"
# By name, for each kind that is defined.
KIND_LABELS: dict[str, object] = {}
# Of the kinds that whoever proposed them carries out.
LEFT_TO_PROPOSER: set[str] = set()
# Of those that no reviewer sees or decides unless they are an admin.
FOR_ADMINS: set[str] = set()


def kind_label(name: str) -> str:
    workflows.load()  # Users define their kinds beside their workflows.
    return str(KIND_LABELS.get(name, name))


def kinds_left_to_proposer() -> set[str]:
    workflows.load()
    return LEFT_TO_PROPOSER


def kinds_for_admins() -> set[str]:
    workflows.load()
    return FOR_ADMINS


def workflow_label(name: str) -> str:
    return gettext("Outside agents") if name == OUTSIDE else workflows.label(name)


# Long enough for a proposal that read the old policy to have been committed.
SECOND_LOOK = timedelta(seconds=5)
refile_booked = Signal()


class Switches(models.Model):
    """The one row of settings that apply to every action."""

    just_me = models.BooleanField(default=False)
    paused = models.BooleanField(default=False)
    own_domains = models.JSONField(default=list, blank=True)
    # Those that an email may come from, beside EMAIL_FROM.
    senders = models.JSONField(default=list, db_default=[], blank=True)
    # Emails a minute, if the mail server has a limit, and when the next may go.
    mail_rate = models.PositiveIntegerField(default=0, db_default=0)
    next_mail_at = models.DateTimeField(null=True)
    # When the sweep should next check the waiting actions against a changed policy: see `book_refile`.
    refile_at = models.DateTimeField(null=True)
    # The id of the last action that it has checked.
    refiled_to = models.BigIntegerField(default=0)
    # The number of the last audit entry that was read for news: see `approvals.notices.outcomes`.
    told_to = models.BigIntegerField(default=0, db_default=0)
    # When this database was last restored from a backup.
    restored_at = models.DateTimeField(null=True)
    # COUNTERSIGN_MODEL as the scheduler last saw it, and when that last changed.
    model = models.CharField(max_length=200, blank=True, db_default="")
    model_changed_at = models.DateTimeField(null=True)
    # The ids of actions that nobody present can approve: see `approvals.review.stranded`.
    stranded = models.JSONField(default=list, db_default=[])

    @classmethod
    def read(cls) -> "Switches":
        return next(iter(_switches()), None) or cls(pk=1)

    @staticmethod
    def read_ahead() -> None:
        _switches.ahead()

    @classmethod
    def book_refile(cls) -> None:
        """The policy, or someone's account, has changed: have the open actions brought into line."""
        cls.objects.update_or_create(pk=1, defaults={"refile_at": clock.now() + SECOND_LOOK, "refiled_to": 0})
        transaction.on_commit(partial(refile_booked.send, cls), robust=True)

    @classmethod
    def locked(cls) -> "Switches":
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


@prepared.query
def _switches() -> models.QuerySet[Switches]:
    return Switches.objects.filter(pk=1)


class Policy(models.Model):
    """For one kind of action, in one workflow or in every workflow that has no policy of its own."""

    class Autonomy(models.TextChoices):
        DRAFT_ONLY = "draft_only", _("Draft only")
        APPROVAL = "approval", _("Approval required")
        AUTOMATIC = "automatic", _("Automatic where a rule matches")

    public_id = PublicIdField()
    kind = models.CharField(max_length=64)
    workflow = models.CharField(max_length=200, blank=True)
    autonomy = models.CharField(max_length=16, choices=Autonomy, default=Autonomy.APPROVAL)
    group = models.ForeignKey("auth.Group", models.PROTECT, null=True, blank=True, related_name="+")
    quorum = models.PositiveSmallIntegerField(default=1)
    # None follows the "just me" switch.
    requester_may_approve = models.BooleanField(null=True, blank=True)
    # No action is approved as one of a batch.
    one_by_one = models.BooleanField(default=False, db_default=False)
    # A high-risk action is approved only by someone who has just given their second factor.
    factor_afresh = models.BooleanField(default=False, db_default=False)
    allowed_domains = models.JSONField(default=list, blank=True)
    waits_for = models.DurationField(default=timedelta(days=7))
    good_for = models.DurationField(default=timedelta(hours=24))
    fallback_group = models.ForeignKey("auth.Group", models.PROTECT, null=True, blank=True, related_name="+")
    fallback_after = models.DurationField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "workflow"], name="one_policy_per_kind_and_workflow"),
            models.CheckConstraint(condition=models.Q(quorum__gte=1), name="policies_need_an_approval"),
        ]

    @property
    def kind_label(self) -> str:
        return kind_label(self.kind)

    @property
    def workflow_label(self) -> str:
        return workflow_label(self.workflow) if self.workflow else gettext("Every workflow")


class Rule(models.Model):
    """An exception to its policy, for the payloads that meet all of its conditions."""

    class Effect(models.TextChoices):
        AUTOMATIC = "automatic", _("Approve automatically")
        REVIEW = "review", _("Ask particular reviewers")

    public_id = PublicIdField()
    policy = models.ForeignKey(Policy, models.CASCADE, related_name="rules")
    name = models.CharField(max_length=100)
    effect = models.CharField(max_length=16, choices=Effect)
    # [{"field", "test", "value"}]: see `approvals.policy.conditions`.
    conditions = models.JSONField(default=list)
    daily_cap = models.PositiveIntegerField(default=20)
    # The share of what it could approve that goes to people all the same: see `approvals.policy.probation`.
    sample_percent = models.PositiveSmallIntegerField(default=0, db_default=0)
    group = models.ForeignKey("auth.Group", models.PROTECT, null=True, blank=True, related_name="+")
    quorum = models.PositiveSmallIntegerField(default=1)
    position = models.IntegerField(default=0)
    enabled = models.BooleanField(default=False)

    class Meta:
        ordering = ["position", "pk"]
        constraints = [models.CheckConstraint(condition=models.Q(quorum__gte=1), name="rules_need_an_approval")]


class Strike(models.Model):
    """A rule's sample was corrected. The row goes once that rule has been switched off."""

    rule_id = models.CharField(max_length=32)
    action_id = models.CharField(max_length=32)
