"""What a rule would have done with the actions that people last decided."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from approvals.models import Action, Decision, Rule, Version
from approvals.policy.terms import Rulebook, matches
from approvals.proposals import drafts
from approvals.proposals.cautions import why_no_rule_may

LAST = 50


@dataclass(frozen=True)
class Case:
    action: Action
    matched: bool
    # People rejected it, sent it back or edited it.
    disputed: bool


@dataclass(frozen=True)
class Replay:
    cases: list[Case]
    # How many of the matched would have gone to people all the same, for lack of room under the cap.
    over_cap: int

    @property
    def matched(self) -> list[Case]:
        """Those that people disagreed with come first."""
        return sorted((case for case in self.cases if case.matched), key=lambda case: not case.disputed)

    @property
    def disputed(self) -> list[Case]:
        return [case for case in self.matched if case.disputed]


def replay(rule: Rule) -> Replay:
    """The rule need not be saved. It sees each payload as it was proposed, with the risk that it would have today."""
    policy, rulebook = rule.policy, Rulebook(rule.policy.kind)
    by_people = Decision.objects.filter(action=OuterRef("pk"), actor__isnull=False)
    decided = Action.objects.filter(Exists(by_people), kind=policy.kind, blanked=False)
    if policy.workflow:
        decided = decided.filter(workflow=policy.workflow)
    else:
        decided = decided.exclude(workflow__in=[name for name in rulebook.policies if name])
    actions = decided.prefetch_related("requester", "run", "versions", "decisions").order_by("-pk")[:LAST]

    is_automatic = rule.effect == Rule.Effect.AUTOMATIC
    rivals = [one for one in rulebook.rules_of(policy) if one.effect == Rule.Effect.REVIEW and one.pk != rule.pk]
    rivals = [one for one in rivals if is_automatic or not rule.pk or one.position < rule.position]
    cases = []
    for action in actions:
        first = min(action.versions.all(), key=lambda version: version.number)
        draft = drafts.draft_of(first)
        overruled = rulebook.objection(policy, draft) or any(matches(rival, draft) for rival in rivals)
        overruled = overruled or (is_automatic and why_no_rule_may(action, draft, first.grounds))
        cases.append(Case(action, matches(rule, draft) and not overruled, _was_disputed(action)))
    times = sorted(case.action.created_at for case in cases if case.matched)
    return Replay(cases, _over_cap(times, rule.daily_cap) if is_automatic else 0)


def _was_disputed(action: Action) -> bool:
    declined = (Decision.Verdict.REJECT, Decision.Verdict.SEND_BACK)
    edited = any(version.cause == Version.Cause.EDITED for version in action.versions.all())
    return edited or any(decision.verdict in declined for decision in action.decisions.all())


def _over_cap(times: list[datetime], cap: int) -> int:
    approved: list[datetime] = []
    for time in times:
        if sum(earlier > time - timedelta(days=1) for earlier in approved) < cap:
            approved.append(time)
    return len(times) - len(approved)
