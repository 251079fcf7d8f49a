"""Everything that a batch's page shows."""

from dataclasses import dataclass, field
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
from approvals.statuses import OPEN, Status
from approvals.web.batches import lines, markup, outliers
from approvals.web.batches.lines import Line
from approvals.web.review import Review
from workflows.definitions.items import ONE_ROW
from workflows.support.people import User

MOST_NAMED = 200


@dataclass
class Section:
    """Actions that one press decides. Those with `changes` came back because evidence that they share has changed."""

    lines: list[Line]
    shared: list[tuple[str, SafeString]]
    rows: SafeString
    form: str
    one_by_one: bool
    changes: list[facts.Change] = field(default_factory=list)
    ticked: int = 0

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
        found = lines.read(self.actions.filter(status=Status.PENDING_APPROVAL))
        theirs = set(Action.objects.waiting_for(self.user).filter(batch=self.batch).values_list("pk", flat=True))
        for line in found:
            line.may_approve = line.pk in theirs
        return found

    @property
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
        return [
            each
            for each, by_all in found
            if by_all and not (isinstance(each["result"], dict) and ONE_ROW in each["result"])
        ]

    @cached_property
    def sections(self) -> list[Section]:
        found = []
        for group in lines.grouped(self.waiting):
            outliers.mark(self.batch, group)
            policy = Rulebook(group.lines[0].kind).policy_for(self.batch.workflow)
            for changes, members in self._by_change(group.lines):
                form = f"decide-{len(found)}"
                may_tick = not self.cautions
                # One whose own facts changed is for a person to open.
                for line in members if not changes else []:
                    line.grounds["flagged"] = line.grounds.get("flagged") or line.is_stale
                rows = markup.rows(members, group.wordings, form, may_tick=may_tick)
                ticked = sum(line.is_ticked and line.may_approve and may_tick for line in members)
                found.append(Section(members, markup.shared(group), rows, form, policy.one_by_one, changes, ticked))
        return found

    def _by_change(self, members: list[Line]) -> list[tuple[list[facts.Change], list[Line]]]:
        """Those that came back for one and the same change, for each such change, and then all the others."""
        stale = {line.pk: line for line in members if line.is_stale}
        drafted = Version.objects.filter(action__batch=self.batch, action__status=Status.PENDING_APPROVAL)
        written = (
            drafted.exclude(cause=Version.Cause.FACTS_CHANGED).order_by("number").values_list("action", "grounds_json")
        )
        before = {pk: text for pk, text in written if pk in stale} if len(stale) > 1 else {}
        by_change: dict[str, tuple[list[facts.Change], list[Line]]] = {}
        names: dict[tuple[int, ...], tuple[str, Any]] = {}
        for pk, text in before.items():
            changes = facts.between_stored(text, stale[pk].grounds)
            same = tuple(map(id, changes))  # The same long texts give the very same comparison.
            if same not in names:
                names[same] = repr(changes), changes
            by_change.setdefault(names[same][0], (changes, []))[1].append(stale[pk])
        shared = [(self._shown(found[0]), found) for changes, found in by_change.values() if changes and len(found) > 1]
        taken = {line.pk for _changes, found in shared for line in found}
        order = {line.pk: place for place, line in enumerate(members)}
        rest = [line for line in members if line.pk not in taken]
        return [
            *((changes, sorted(found, key=lambda line: order[line.pk])) for changes, found in shared),
            *[([], rest)] * bool(rest),
        ]

    def _shown(self, line: Line) -> list[facts.Change]:
        return Review(Action.objects.get(pk=line.pk), self.user).fact_changes

    @property
    def unusual_ends(self) -> list[Action]:
        """Those that are neither waiting, on their way nor simply done."""
        usual = [Status.PENDING_APPROVAL, Status.APPROVED, Status.EXECUTING, Status.COMPLETED]
        return list(self.actions.exclude(status__in=usual).order_by("pk")[:MOST_NAMED])
