from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


class Status(models.TextChoices):
    DRAFT = "draft", _("Drafted")
    VALIDATED = "validated", _("Checked")
    DRAFT_ONLY = "draft_only", _("Draft only")
    PENDING_APPROVAL = "pending_approval", _("Waiting for approval")
    APPROVED = "approved", _("Approved")
    REJECTED = "rejected", _("Rejected")
    SENT_BACK = "sent_back", _("Sent back")
    EXPIRED = "expired", _("Expired")
    CANCELLED = "cancelled", _("Cancelled")
    EXECUTING = "executing", _("Sending")
    COMPLETED = "completed", _("Completed")
    FAILED = "failed", _("Failed")
    OUTCOME_UNKNOWN = "outcome_unknown", _("Outcome unknown")
    COMPENSATING = "compensating", _("Undoing")
    COMPENSATED = "compensated", _("Undone")
    COMPENSATION_FAILED = "compensation_failed", _("Could not be undone")


# Whoever proposed an action is still waiting for its outcome.
OPEN = (Status.PENDING_APPROVAL, Status.APPROVED, Status.EXECUTING, Status.OUTCOME_UNKNOWN)
# Its effect happened and has not been undone.
IN_EFFECT = (Status.COMPLETED, Status.COMPENSATING, Status.COMPENSATION_FAILED)


class Risk(models.TextChoices):
    LOW = "low", pgettext_lazy("risk", "Low")
    MEDIUM = "medium", pgettext_lazy("risk", "Medium")
    HIGH = "high", pgettext_lazy("risk", "High")
