"""Everything that the action's page and its receipt show."""

from dataclasses import dataclass, replace
from typing import Any

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from approvals import gate
from approvals.audit import history
from approvals.delivery import bounces, destinations
from approvals.kinds import addresses, registry
from approvals.kinds.base import Kind
from approvals.models import Action, Decision, Delivery, Switches, Trouble, Version
from approvals.policy.authority import Authority
from approvals.proposals import diffs, drafts, facts, redrafts
from approvals.proposals.cautions import cautions_for
from approvals.reasons import translated
from approvals.statuses import Status
from approvals.web.causes import Cause, cause_of
from workflows.mail import mailer
from workflows.support import codec
from workflows.support.coroutines import call
from workflows.support.people import User
from workflows.support.refusals import Invalid
from workflows.triggers.mailboxes import threads


@dataclass(frozen=True)
class Edit:
    """An edited version, with how it differs from the one before."""

    version: Version
    changes: list[diffs.FieldChange]


def trouble_for(action: Action) -> Trouble | None:
    """The resting destination that an approved action waits for."""
    is_waiting = action.status == Status.APPROVED
    return Trouble.resting().filter(destination=destinations.of(action)).first() if is_waiting else None


class Review:
    def __init__(self, action: Action, user: User) -> None:
        self.action, self.user, self.version = action, user, action.current
        self.authority = Authority(action)
        self.terms = self.authority.terms
        self.is_pending = action.status == Status.PENDING_APPROVAL
        self.is_altered = not action.blanked and not self.version.is_intact
        self.is_stale = self.version.cause == Version.Cause.FACTS_CHANGED

    @cached_property
    def model(self) -> Kind | None:
        try:
            return drafts.model_of(self.version) if self.version.is_intact else None
        except Invalid:
            return None

    @property
    def card_template(self) -> str:
        kind = registry.find(self.action.kind)
        return kind.card_template if kind and self.model else Kind.card_template

    @property
    def consequence(self) -> str:
        if len(self.approvals) + 1 < self.terms.quorum:
            return _("Approve (%(n)d of %(quorum)d)") % {"n": len(self.approvals) + 1, "quorum": self.terms.quorum}
        return call(self.model.consequence) if self.model else _("Approve")

    @cached_property
    def cause(self) -> Cause | None:
        return cause_of(self.action, self.user)

    @cached_property
    def bounces(self) -> list[str]:
        return bounces.of(self.action)

    @cached_property
    def cautions(self) -> list[str]:
        return cautions_for(self.user, self.action)

    @property
    def is_a_call(self) -> bool:
        return self.action.is_left_to_proposer or self.action.kind == "tool_call"

    @property
    def edit_may_need_a_colleague(self) -> bool:
        return not (self.authority.requester_may_approve or self.is_a_call)

    @cached_property
    def outside(self) -> list[str]:
        return addresses.outside(drafts.draft_of(self.version, with_risk=False).recipients)

    @cached_property
    def approvals(self) -> list[Decision]:
        return self.authority.counting()

    @cached_property
    def may_review(self) -> bool:
        return not self.authority.why_not_review(self.user)

    @cached_property
    def may_sign(self) -> bool:
        return not self.authority.why_not_approve(self.user)

    @cached_property
    def why_not_approve(self) -> str:
        """For a pending action: what `decisions.approve` would say."""
        why = self.authority.why_not_approve(self.user) or gate.policy_objection(self.terms)
        why = why or self.authority.why_not_add_approval(self.user) or self.authority.why_not_sign_yet(self.user)
        return translated(why or (gate.ALTERED if self.is_altered else self.why_unfinished))

    @cached_property
    def why_unfinished(self) -> str:
        return self.model._unfinished() if self.model else ""

    @property
    def may_edit(self) -> bool:
        has_fields = bool(self.model and self.model._editable())
        return self.is_pending and has_fields and not self.authority.why_not_edit(self.user)

    @property
    def may_withdraw(self) -> bool:
        is_owner = not self.authority.why_not_withdraw(self.user)
        return is_owner and self.action.status in (Status.PENDING_APPROVAL, Status.APPROVED)

    @cached_property
    def form(self) -> str:
        """Which form this person is offered: "decide", "settle", "retry" or none."""
        action = self.action
        if self.is_pending and self.may_review:
            return "decide"
        if action.status == Status.OUTCOME_UNKNOWN and self.may_review:
            return "settle"
        if action.status == Status.FAILED and self.may_sign and self.model and self.deliveries:
            return "" if gate.why_unwanted(action) else "retry"
        return ""

    @property
    def offer(self) -> str:
        """Names the form on the page, so that a later poll can tell whether it is still the right one."""
        return f"{self.form}{self.action.version}" if self.form else ""

    @cached_property
    def possible_approvers(self) -> list[User]:
        return self.authority.possible_approvers()

    @property
    def lacks_approvers(self) -> bool:
        return self.is_pending and self.authority.lacks_people()

    @cached_property
    def stood_for(self) -> User | None:
        return self.authority.stood_for(self.user)

    @property
    def needs_a_factor(self) -> bool:
        is_due = self.may_sign and bool(self.authority.why_not_sign_yet(self.user))
        return is_due and not (self.is_pending and self.authority.why_not_add_approval(self.user))

    @property
    def is_paused(self) -> bool:
        return self.action.status in (Status.PENDING_APPROVAL, Status.APPROVED) and Switches.read().paused

    @cached_property
    def trouble(self) -> Trouble | None:
        return trouble_for(self.action)

    @cached_property
    def evidence(self) -> list[dict[str, Any]]:
        """The thread is shown with the message that began it."""
        return [one for one in facts.evidence_of(self.version) if one["tool"] != threads.TOOL]

    @property
    def rechecked(self) -> Any:
        return facts.rechecked_of(self.version)

    @cached_property
    def versions(self) -> list[Version]:
        return list(
            self.action.versions.filter(number__lte=self.version.number).select_related("author").order_by("pk")
        )

    @property
    def fact_changes(self) -> list[facts.Change]:
        """Against the facts that the words were last written from."""
        written = [version for version in self.versions if version.cause != Version.Cause.FACTS_CHANGED]
        if not (self.is_stale and written and written[-1].is_intact and self.version.is_intact):
            return []
        found = [change.to_the_point() for change in facts.changes(written[-1].grounds, self.version.grounds)]
        return [replace(one, old=self._shown(one.old), new=self._shown(one.new)) for one in found]

    @cached_property
    def offers_redraft(self) -> bool:
        """A newer message has a run of its own, and this one's redraft would not know of it."""
        may = self.is_stale and self.action.may_send_back and not (self.cause and self.cause.newer)
        return may and redrafts.would_reread(self.action)

    def _shown(self, value: Any) -> Any:
        return facts.shown(self.action, codec.dumps(value))

    @cached_property
    def edits(self) -> list[Edit]:
        pairs = zip(self.versions, self.versions[1:], strict=False)
        return [Edit(new, diffs.between(old, new)) for old, new in pairs if new.cause == Version.Cause.EDITED][::-1]

    @cached_property
    def deliveries(self) -> list[Delivery]:
        return list(self.action.deliveries.order_by("pk"))

    @property
    def is_partial(self) -> bool:
        return self.action.status == Status.COMPLETED and bool(self.deliveries and self.deliveries[-1].missed)

    @property
    def result(self) -> Any:
        return facts.shown(self.action, self.deliveries[-1].result_json) if self.deliveries else None

    @property
    def result_template(self) -> str:
        return (registry.find(self.action.kind) or Kind).result_template

    @property
    def trace(self) -> str:
        """What the other side's log would know this action by."""
        return mailer.message_id(self.action.public_id) if self.action.kind == "email" else self.action.public_id

    @cached_property
    def events(self) -> list[history.Event]:
        return history.events_of(self.action)

    @cached_property
    def other_drafts(self) -> list[Action]:
        """The step's drafts before and after this one."""
        action = self.action
        if not action.wait or (action.round == 1 and action.status != Status.SENT_BACK):
            return []
        line = Action.objects.filter(run=action.run_id, step=action.step)
        line = line.filter(wait__attempt__branch=action.wait.attempt.branch_id).exclude(pk=action.pk)
        return list(line.order_by("pk"))
