"""Who may decide on an action, and whose approvals count. Pages, the API and the gate all ask here."""

from datetime import datetime

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db.models import Q, QuerySet
from django.utils.functional import cached_property
from django.utils.translation import gettext_noop

from approvals.models import Action, Decision, Rule, Switches
from approvals.policy.terms import Terms, read_terms_ahead, terms_of
from approvals.reasons import Reason, refuse
from approvals.statuses import Risk
from workflows.support import clock, prepared
from workflows.support.people import AFRESH, Role, User
from workflows.support.refusals import NotAllowed

Verdict = Decision.Verdict


class Authority:
    """The rights over an action's current version, under the policy and the accounts as they are now.

    It remembers what it reads, so it must not outlive the lock or the request in which it was made.
    """

    def __init__(self, action: Action, terms: Terms | None = None) -> None:
        self.action, self.terms = action, terms or terms_of(action)
        self._decisions: dict[int, list[Decision]] = {}
        self._standing: dict[int, list[Decision]] = {}
        self._memberships: dict[int, set[int]] = {}
        self._covers: dict[int, list[User]] = {}

    @staticmethod
    def read_ahead(action: Action) -> None:
        read_terms_ahead(action)
        _decisions_on.ahead(action.pk)

    def why_not_review(self, user: User) -> str:
        """Why the user may not reject, send back or settle it; empty if they may."""
        return "" if self.stood_for(user) else self._why_not_in_own_right(user)

    def stood_for(self, user: User) -> User | None:
        """Whoever is away and lends the user the right that they lack. Nobody lends on what was lent to them."""
        if not self._groups or not self._why_not_in_own_right(user):
            return None
        if user.pk not in self._covers:
            self._covers[user.pk] = user.stands_in_for()
        lenders = [away for away in self._covers[user.pk] if self._may_stand_in(user, away)]
        # Their own signature is left out, so that the answer is the same once they have signed.
        return min(lenders, key=lambda away: away.pk in self._signers(but=user.pk), default=None)

    def _may_stand_in(self, user: User, away: User) -> bool:
        is_fit = user.is_active and (user.is_admin if self.action.is_for_admins else user.is_reviewer)
        return is_fit and not ({user.pk, away.pk} & {*self._requesters}) and not self._why_not_in_own_right(away)

    def _why_not_in_own_right(self, user: User) -> str:
        if not user.is_active:
            return Reason(gettext_noop("This account has been deactivated."))
        if user.is_auditor:
            return Reason(gettext_noop("Auditors can read everything and change nothing."))
        if self.action.is_for_admins and not user.is_admin:
            return Reason(gettext_noop("Only an admin can decide on this."))
        if not user.is_reviewer and not (user.pk == self.action.requester_id and self.terms.requester_may_approve):
            return Reason(gettext_noop("Only a reviewer can decide on an action. An admin can give you that role."))
        if self._groups and self._groups_of(user).isdisjoint(self._groups):
            return Reason(gettext_noop("Only the group “%(group)s” can decide on this action."), group=self.terms.group)
        return ""

    def why_not_edit(self, user: User) -> str:
        if user.pk == self.action.requester_id and user.is_active and not self.requester_may_approve:
            return Reason(gettext_noop("You asked for this action, so someone else must approve it."))
        return self.why_not_review(user)

    def why_not_approve(self, user: User) -> str:
        if why := self.why_not_edit(user):
            return why
        if self.counts_as_requester(user) and not self.requester_may_approve:
            why = gettext_noop("Your edit changed where this goes or raised its risk, so someone else must approve it.")
            return Reason(why)
        return ""

    def counts_as_requester(self, user: User) -> bool:
        return user.pk in self._requesters

    def why_not_add_approval(self, user: User) -> str:
        """For an action that waits for approvals."""
        if self.approved_at():
            return ""
        if any(made.actor_id == user.pk for made in self.counting()):
            return Reason(gettext_noop("You have already approved this. It needs a colleague."))
        if (counted := self.stood_for(user) or user).pk in self._signers():
            return Reason(
                gettext_noop("An approval already counts for %(who)s. It needs another colleague."), who=counted
            )
        return ""

    def why_not_sign_yet(self, user: User) -> str:
        if self._is_confirmed(user.signed_in):
            return ""
        if user.signed_in == "token":
            return Reason(gettext_noop("The policy wants a second factor for this, so a token can't approve it."))
        return Reason(gettext_noop("The policy wants your second factor just before you approve this."))

    def _is_confirmed(self, signed_in: str) -> bool:
        is_needed = self.terms.policy.factor_afresh and Risk.HIGH in (self.action.current.risk, self.action.risk)
        return not is_needed or AFRESH in signed_in.split("+")

    def _signers(self, but: int = 0) -> set[int | None]:
        return {person for made in self.counting() if made.actor_id != but for person in made.people}

    def to_give_again(self) -> list[int]:
        """Approvals that have stopped counting, and that would keep it out of the inbox of someone who may approve."""
        standing = {made.pk for made in self._read_standing()}
        return [
            made.pk
            for made in self._decisions[self.action.current.pk]
            if made.pk not in standing and made.verdict == Verdict.APPROVE and made.is_genuine
            if any(user and not self.why_not_approve(user) for user in (made.actor, made.stood_for))
        ]

    def lacks_people(self) -> bool:
        """Whether too few of those who are here could give the approvals that it still needs."""
        counted, could = self._signers(), set[int]()
        for user in self.possible_approvers():
            if not user.is_away and user.pk not in counted:
                could.add((self.stood_for(user) or user).pk)
        return len(self.counting()) + len(could - counted) < self.terms.quorum

    def why_not_withdraw(self, user: User) -> str:
        if user.is_auditor or not (user.is_admin or user.pk == self.action.requester_id):
            return Reason(gettext_noop("Only whoever asked for this, or an admin, can withdraw it."))
        return ""

    def possible_approvers(self) -> list[User]:
        likely = Q(role__in=[Role.REVIEWER, Role.ADMIN]) | Q(pk=self.action.requester_id)
        users = list(get_user_model().objects.filter(likely, is_active=True).order_by("username"))
        if self._groups:
            self._memberships |= {user.pk: set() for user in users}
            for user_id, group_id in Group.objects.filter(user__in=users).values_list("user", "pk"):
                self._memberships[user_id].add(group_id)
            stand_ins = {user.stand_in_id for user in users if user.is_away}
            self._covers |= {user.pk: [] for user in users if user.pk not in stand_ins}
        return [user for user in users if not self.why_not_approve(user)]

    def counting(self, verdict: str = Verdict.APPROVE) -> list[Decision]:
        """Genuine decisions on this very version by those who still have the right, one for each person."""
        found: list[Decision] = []
        for one in reversed(self._read_standing()):
            if one.verdict == verdict and not any(one.people & other.people for other in found):
                found.insert(0, one)
        return found

    def sign(self, verdict: str, user: User | None, reason: str, rule: Rule | None = None) -> Decision:
        """Record a decision on the current version. Whether it may be made is for its transition to say."""
        action, standing = self.action, self._read_standing()
        if why := self.why_not_sign_yet(user) if user and verdict in (Verdict.APPROVE, Verdict.RESEND) else "":
            raise refuse(NotAllowed, why)
        is_own = bool(user and self.counts_as_requester(user))
        decision = Decision(
            action=action,
            version=action.current,
            number=action.version,
            verdict=verdict,
            actor=user,
            stood_for=user and self.stood_for(user),
            signed_in=user.signed_in if user else "",
            rule_id=rule.public_id if rule else "",
            rule_name=rule.name if rule else "",
            reason=str(reason),
            self_approved=is_own and verdict in (Verdict.APPROVE, Verdict.RESEND),
            created_at=clock.now(),
        )
        decision.signature = decision.expected_signature()
        prepared.insert(decision, later=True)
        if self._has_right(decision):
            standing.append(decision)
        return decision

    def void_all_but(self, kept: list[Decision]) -> None:
        self.action.current.decisions.exclude(pk__in=[decision.pk for decision in kept]).update(void=True)
        self._standing.clear()

    def approved_at(self) -> datetime | None:
        """When the approval became complete, or was last renewed by asking to resend. None if it is not complete."""
        approvals = self.counting()
        if not any(approval.rule_id for approval in approvals) and len(approvals) < self.terms.quorum:
            return None
        return max(decision.created_at for decision in [*approvals, *self.counting(Verdict.RESEND)])

    def _read_standing(self) -> list[Decision]:
        version = self.action.current
        if version.pk not in self._standing:
            made = [one for one in _decisions_on(self.action.pk) if one.version_id == version.pk]
            self._decisions[version.pk] = made
            for decision in made:
                decision.version = version
            self._standing[version.pk] = [one for one in made if one.is_genuine and self._has_right(one)]
        return self._standing[version.pk]

    def _groups_of(self, user: User) -> set[int]:
        if user.pk not in self._memberships:
            self._memberships[user.pk] = {group_id for (group_id,) in _groups_with(user.pk)}
        return self._memberships[user.pk]

    def _has_right(self, decision: Decision) -> bool:
        if (user := decision.actor) and decision.verdict in (Verdict.APPROVE, Verdict.RESEND):  # noqa: SIM102
            if not self._is_confirmed(decision.signed_in):
                return False
        if user and decision.stood_for:
            return self._may_stand_in(user, decision.stood_for)
        if user:
            return not self._why_not_in_own_right(user) and not self.why_not_approve(user)
        rule = self.terms.automatic_rule
        return bool(rule and rule.public_id == decision.rule_id)

    @cached_property
    def _requesters(self) -> list[int]:
        """Whoever asked for it, and whoever then edited it into a request for something more.

        It is read once, so that an editor's right comes from the version that they saw.
        """
        return [self.action.requester_id, *self.action.current.grounds.get("also_asked_by", [])]

    @cached_property
    def requester_may_approve(self) -> bool:
        allowed = self.terms.requester_may_approve
        return self.switches.just_me if allowed is None else allowed

    @cached_property
    def switches(self) -> Switches:
        return Switches.read()

    @cached_property
    def _groups(self) -> list[int]:
        if not self.terms.group:
            return []
        fallback = self.terms.policy.fallback_group_id if self.action.escalated else None
        return [self.terms.group.pk, *([fallback] if fallback else [])]


@prepared.query
def _decisions_on(action_id: int) -> QuerySet[Decision]:
    return Decision.objects.filter(action=action_id, void=False).select_related("actor").order_by("pk")


@prepared.query
def _groups_with(user_id: int) -> QuerySet[Group, tuple[int]]:
    return Group.objects.filter(user=user_id).values_list("pk")
