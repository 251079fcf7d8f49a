"""A conversation: a chain of `ask` runs, each laid out for the page from what its state holds so far."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet

from approvals.models import Action
from project.accounts.models import User
from project.flows.ask import charts, percents, tables
from project.flows.ask.flow import ask
from project.flows.ask.records import Answer, Finding, Span
from workflows.engine import access, progress, questions
from workflows.engine.earlier_runs import state_of
from workflows.models import Run, Wait
from workflows.runtime import presence

MOST_TURNS = 10
RECENT = 8


def asked_by(user: User) -> QuerySet[Run]:
    return user.runs.filter(workflow=ask.name, pruned_at=None)


def recent(user: User) -> list[dict[str, Any]]:
    """The latest turn of each recent conversation."""
    runs = [(run, run.input) for run in asked_by(user).defer("result_json").order_by("-id")[: RECENT * 4]]
    followed = {given.get("follows") for _run, given in runs}
    return [{"run": run, "question": given["question"]} for run, given in runs if run.public_id not in followed][
        :RECENT
    ]


def before(run: Run, user: User) -> list[Run]:
    chain, visible = [run], access.visible_runs(user).filter(workflow=ask.name, requester=run.requester)
    while len(chain) < MOST_TURNS and (earlier := visible.filter(public_id=chain[0].input.get("follows", "")).first()):
        if not access.sees_values(user, earlier):
            break
        chain.insert(0, earlier)
    return chain[:-1]


def cursor(run: Run) -> str:
    statuses = run.actions.order_by("pk").values_list("status", flat=True)
    return "-".join([progress.of(run), *statuses, *["stranded"] * is_stranded(run)])


def is_stranded(run: Run) -> bool:
    return run.status in (Run.Status.QUEUED, Run.Status.RUNNING) and "runs" not in presence.alive()


@dataclass
class TurnPage:
    run: Run
    user: User

    def __post_init__(self) -> None:
        self.state = state_of(self.run)
        self.question = self.run.input["question"]
        self.cursor = cursor(self.run)
        findings: list[Finding] = self.state.get("findings", [])
        self.answer: Answer | None = self.state.get("answer")
        self.parts = [self._part(i, each) for i, each in enumerate(findings) if self.answer and each.is_shown]

    def doing(self) -> Any:
        latest = self.run.attempts.filter(branch__fork=None).order_by("id").values_list("step", flat=True).last()
        return ask.steps[latest].label if latest in ask.steps else ""

    def is_pausing(self) -> bool:
        return self.run.waits.filter(kind="timer", status=Wait.Status.OPEN).exists()

    def is_stranded(self) -> bool:
        return is_stranded(self.run)

    def waits(self) -> list[tuple[Wait, bool]]:
        asked = self.run.waits.filter(kind="question").order_by("id")
        return [(wait, wait.status == Wait.Status.OPEN and questions.may_answer(self.user, wait)) for wait in asked]

    def actions(self) -> QuerySet[Action]:
        return Action.objects.visible_to(self.user).filter(run=self.run).order_by("pk")

    def may_operate(self) -> bool:
        return access.may_operate(self.user, self.run)

    def warnings(self) -> list[tuple[str, str]]:
        """Each with a link to the rows that show it, if it has one."""
        if not self.answer:
            return []
        urls = {caveat.text: caveat.url for part in self.parts for caveat in part["finding"].caveats}
        texts = dict.fromkeys([*self.answer.warnings, *self.run.warnings])
        return [(text, urls.get(text, "")) for text in texts if text not in self.answer.missing]

    def blocks(self) -> list[tuple[bool, list[list[tuple[Span, str]]]]]:
        """Paragraphs and lists: whether it is a list, and its lines as spans with their links."""
        lines = [line for line in self.answer.lines if line] if self.answer else []
        return [
            (is_list, [[(span, self._link(span)) for span in line[is_list:]] for line in group])
            for is_list, group in groupby(lines, key=lambda line: line[0].text == "- ")
        ]

    def _anchor(self, part: int) -> str:
        return f"rows-{self.run.public_id}-{part}"

    def _link(self, span: Span) -> str:
        """A figure leads to its row as it was read, below. The table's own link reads it afresh."""
        if span.part is None:
            return span.url
        return f"#{self._anchor(span.part)}" + ("" if span.row is None else f"-{span.row}")

    def _part(self, index: int, finding: Finding) -> dict[str, Any]:
        evidence = finding.evidence
        assert evidence
        assert self.answer
        part = {"finding": finding, "evidence": evidence, "anchor": self._anchor(index)}
        if finding.part.needs == "documents":
            urls = {span.url for line in self.answer.lines for span in line}
            hits = [{**hit, "text": _under_heading(hit)} for hit in evidence.result["hits"]]
            cited = [hit for hit in hits if hit["url"] in urls] or hits[:3]
            return {**part, "hits": cited, "more_hits": [hit for hit in hits if hit not in cited]}
        shares = percents.shares(evidence.query, evidence.result["columns"], finding.units)
        return {
            **part,
            "table": tables.table(evidence.result, shares),
            "chart": charts.chart(evidence.result, shares),
            "saved": urlencode({"sql": evidence.query, "title": finding.part.question[:100]}),
        }


def _under_heading(hit: dict[str, Any]) -> str:
    """The heading is shown above the passage already."""
    return str(hit["text"].removeprefix(f"{hit['heading']}\n").strip() or hit["text"])
