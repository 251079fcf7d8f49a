"""Who may decide on an action, and whose approvals count. Pages, the API and the gate all ask here."""

from datetime import datetime
from typing import TYPE_CHECKING

from django.contrib.auth import get_user_model
from django.db.models import Q
from django.utils.functional import cached_property
from django.utils.translation import gettext_noop

from approvals.models import Action, Decision, Switches
from approvals.terms import Terms, terms_of
from approvals.wording import Reason
from workflows.people import Role

if TYPE_CHECKING:
    from project.accounts.models import User


class Authority:
    """The rights over an action's current version, under the policy and the accounts as they are now."""

    def __init__(self, action: Action, terms: Terms | None = None) -> None:
        self.action, self.terms = action, terms or terms_of(action)

    def why_not_review(self, user: "User") -> str:
        """Why the user may not reject, send back or settle it; empty if they may."""
        if not user.is_active:
            return Reason(gettext_noop("This account has been deactivated."))
        if user.is_auditor:
            return Reason(gettext_noop("Auditors can read everything and change nothing."))
        if not user.is_reviewer and not (self._is_requester(user) and self.terms.requester_may_approve):
            return Reason(gettext_noop("Only a reviewer can decide on an action. An admin can give you that role."))
        if self._groups and not user.groups.filter(pk__in=self._groups).exists():
            return Reason(gettext_noop("Only the group “%(group)s” can decide on this action."), group=self.terms.group)
        return ""

    def why_not_approve(self, user: "User") -> str:
        if self._is_requester(user) and user.is_active and not self._requester_may_approve:
            return Reason(gettext_noop("You asked for this action, so someone else must approve it."))
        return self.why_not_review(user)

    def possible_approvers(self) -> list["User"]:
        able = Q(role__in=[Role.REVIEWER, Role.ADMIN])
        if self.terms.requester_may_approve:
            able |= Q(pk=self.action.requester_id) & ~Q(role=Role.AUDITOR)
        users = get_user_model().objects.filter(able, is_active=True)
        if self._groups:
            users = users.filter(groups__in=self._groups).distinct()
        if not self._requester_may_approve:
            users = users.exclude(pk=self.action.requester_id)
        return list(users.order_by("username"))

    def counting(self, verdict: str = Decision.Verdict.APPROVE) -> list[Decision]:
        """Genuine decisions on this very version by those who still have the right, one for each person."""
        version = self.action.current
        made = version.decisions.filter(verdict=verdict, void=False).select_related("actor").order_by("pk")
        return list({one.actor_id: one for one in made if one.is_genuine and self._has_right(one)}.values())

    def approved_at(self) -> datetime | None:
        """When the approval became complete, or was last renewed by asking to resend. None if it is not complete."""
        approvals = self.counting()
        if not any(approval.rule_id for approval in approvals) and len(approvals) < self.terms.quorum:
            return None
        return max(decision.created_at for decision in [*approvals, *self.counting(Decision.Verdict.RESEND)])

    def _has_right(self, decision: Decision) -> bool:
        if decision.actor:
            return not self.why_not_approve(decision.actor)
        rule = self.terms.automatic_rule
        return bool(rule and rule.public_id == decision.rule_id)

    def _is_requester(self, user: "User") -> bool:
        return user.pk == self.action.requester_id

    @cached_property
    def _requester_may_approve(self) -> bool:
        allowed = self.terms.requester_may_approve
        return Switches.read().just_me if allowed is None else allowed

    @cached_property
    def _groups(self) -> list[int]:
        if not self.terms.group:
            return []
        fallback = self.terms.policy.fallback_group_id if self.action.escalated else None
        return [self.terms.group.pk, *([fallback] if fallback else [])]
