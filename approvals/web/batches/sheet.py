"""Everything that a batch's page shows."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, QuerySet
from django.utils.functional import cached_property
from django.utils.safestring import SafeString

from approvals.delivery import pace
from approvals.models import Action, Batch, Switches, Version
from approvals.policy.terms import Rulebook
from approvals.proposals import facts
from approvals.proposals.cautions import cautions
from approvals.statuses import OPEN, Risk, Status
from approvals.web.batches import lines, markup, outliers
from approvals.web.batches.lines import Line
from approvals.web.review import Review
from workflows.definitions.items import ONE_ROW
from workflows.support.people import AFRESH, User

MOST_NAMED, MOST_CHANGES = 200, 20


@dataclass
class Section:
    """Actions that one press decides. Those with `changes` came back because evidence that they share has changed."""

    lines: list[Line]
    shared: list[tuple[str, SafeString]]
    rows: SafeString
    form: str
    one_by_one: bool
    changes: list[facts.Change]

    @property
    def ticked(self) -> int:
        return sum(line.is_ticked for line in self.lines)

    @property
    def may_decide(self) -> bool:
        return any(line.may_approve for line in self.lines)


class Sheet:
    def __init__(self, batch: Batch, user: User) -> None:
        self.batch, self.user = batch, user
        self.actions: QuerySet[Action] = Action.objects.visible_to(user).filter(batch=batch)

    @cached_property
    def counts(self) -> dict[str, int]:
        return dict(self.actions.order_by().values_list("status").annotate(Count("pk")))

    @property
    def tally(self) -> list[tuple[str, Any, int]]:
        return [(status, label, self.counts[status]) for status, label in Status.choices if status in self.counts]

    @property
    def is_open(self) -> bool:
        return any(status in OPEN for status in self.counts) or bool(self.batch.run and not self.batch.run.is_over)

    @property
    def to_send(self) -> int:
        return self.counts.get(Status.APPROVED, 0) + self.counts.get(Status.EXECUTING, 0)

    @property
    def sent(self) -> int:
        return self.counts.get(Status.COMPLETED, 0)

    @cached_property
    def switches(self) -> Switches:
        return Switches.read()

    @property
    def time_left(self) -> timedelta | None:
        is_paced = pace.applies(self.switches) and self.actions.filter(kind="email").exists()
        return timedelta(minutes=self.to_send / self.switches.mail_rate) if is_paced else None

    @cached_property
    def sample(self) -> Action | None:
        """One that stands for the rest in what they share: their run, its warnings and its evidence."""
        return self.actions.filter(status=Status.PENDING_APPROVAL).order_by("pk").first()

    @cached_property
    def cautions(self) -> list[str]:
        return [each.text for each in cautions(self.sample, self.switches)] if self.sample else []

    @cached_property
    def waiting(self) -> list[Line]:
        found = lines.read(self.actions.filter(status=Status.PENDING_APPROVAL), self.batch.run)
        theirs = set(Action.objects.waiting_for(self.user).filter(batch=self.batch).values_list("pk", flat=True))
        for line in found:
            line.may_approve = line.is_intact and line.pk in theirs
        return found

    @property
    def needs_a_factor(self) -> bool:
        kinds = {line.kind for line in self.waiting if line.may_approve and line.risk == Risk.HIGH}
        is_wanted = any(Rulebook(kind).policy_for(self.batch.workflow).factor_afresh for kind in kinds)
        return is_wanted and AFRESH not in self.user.signed_in

    @cached_property
    def warnings(self) -> list[str]:
        """Those that every one of them has. An action's own are shown when it is opened."""
        first, *rest = [line.grounds.get("warnings", []) for line in self.waiting] or [[]]
        return [text for text in first if all(text in each for each in rest)]

    @property
    def evidence(self) -> list[dict[str, Any]]:
        """What they all rest on, beside each one's own row."""
        if not (self.sample and (first := next((each for each in self.waiting if each.pk == self.sample.pk), None))):
            return []
        stored = first.grounds.get("evidence", [])
        is_shared = [all(each in line.grounds.get("evidence", []) for line in self.waiting) for each in stored]
        found = zip(facts.evidence_of(self.sample.current), is_shared, strict=False)
        return [each for each, by_all in found if by_all and not _is_of_one_row(each)]

    @cached_property
    def sections(self) -> list[Section]:
        found: list[Section] = []
        for group in lines.grouped(self.waiting):
            outliers.mark(group, self.warnings)
            one_by_one = Rulebook(group.lines[0].kind).policy_for(self.batch.workflow).one_by_one
            for members in self._by_change(group.lines):
                first, form = members[0], f"decide-{len(found)}"
                is_one_change = self._change_of.get(first.pk) is not None
                for line in members:
                    is_plain = not (line.needs_a_look or self.cautions or (line.is_stale and not is_one_change))
                    line.is_ticked = line.may_approve and is_plain
                changes = Review(Action.objects.get(pk=first.pk), self.user).fact_changes if is_one_change else []
                rows = markup.rows(members, group.wordings, form)
                found.append(Section(members, markup.shared(group), rows, form, one_by_one, changes))
        return found

    def _by_change(self, members: list[Line]) -> list[list[Line]]:
        """Those that came back for each change that several share, and then all the others."""
        by_change: dict[int | None, list[Line]] = defaultdict(list)
        for line in members:
            by_change[self._change_of.get(line.pk)].append(line)
        return [by_change[change] for change in sorted(by_change, key=lambda change: change is None)]

    @cached_property
    def _change_of(self) -> dict[int, int]:
        """A number for each change that sent back several actions and nothing else did, by those actions' ids."""
        stale = {line.pk: line for line in self.waiting if line.is_stale}
        written = Version.objects.filter(action__in=list(stale)).exclude(cause=Version.Cause.FACTS_CHANGED)
        known: list[list[facts.Change]] = []
        numbers = {}
        for pk, text in dict(written.order_by("number").values_list("action", "grounds_json")).items():
            changes = facts.between_stored(text, stale[pk].grounds)
            if changes and not any(map(_is_of_one_row, changes)) and (changes in known or len(known) < MOST_CHANGES):
                known += [changes] * (changes not in known)
                numbers[pk] = known.index(changes)
        counts = Counter(numbers.values())
        return {pk: number for pk, number in numbers.items() if counts[number] > 1}

    @property
    def unusual_ends(self) -> list[Action]:
        """Those that are neither waiting, on their way nor simply done."""
        usual = [Status.PENDING_APPROVAL, Status.APPROVED, Status.EXECUTING, Status.COMPLETED]
        return list(self.actions.exclude(status__in=usual).order_by("pk")[:MOST_NAMED])


def _is_of_one_row(found: facts.Change | dict[str, Any]) -> bool:
    result = found.old if isinstance(found, facts.Change) else found["result"]
    return isinstance(result, dict) and ONE_ROW in result
