"""A report is a schedule of the `scheduled_report` workflow. It is tried as it is saved, while it can be mended."""

from typing import Any

from django.db.models import QuerySet
from django.utils.text import Truncator
from django.utils.translation import gettext as _

from approvals.proposals import drafts
from project.accounts.models import User
from project.flows.report.flow import scheduled_report
from project.flows.report.terms import LONGEST_NAME, MOST_ROWS, Report, require_reportable
from workflows.definitions import registry
from workflows.engine.earlier_runs import state_of
from workflows.models import Run
from workflows.sources.lookups.queries import TOOLS, run_query
from workflows.support.refusals import Conflict, Invalid, Refused
from workflows.triggers.schedules import ticks, timetable
from workflows.triggers.schedules.models import Schedule

PAGE = "report"


def reports() -> QuerySet[Schedule]:
    return ticks.with_latest(managed_at=PAGE)


def from_answer(run: Run, user: User) -> dict[str, Any]:
    """The queries as they were run. What the answer took from documents is left out."""
    findings = [each for each in state_of(run).get("findings", []) if each.is_shown and each.part.needs == "data"]
    if not findings:
        raise Conflict(_("Only an answer that comes from tables can be repeated."))
    queries = [
        {
            "heading": _name(each.part.question),
            "sql": each.evidence.query,
            "without_private": each.evidence.tool == TOOLS[True],
        }
        for each in findings
    ]
    return {"title": _name(run.input["question"]), "to": user.email, "queries": queries}


def _name(text: str) -> str:
    return Truncator(" ".join(text.split())).chars(LONGEST_NAME)


def save(user: User, report: Schedule | None, terms: Report, cron: str, time_zone: str) -> Schedule:
    registry.require_shipped(scheduled_report)
    drafts.check("email", {"to": terms.to, "subject": terms.title, "body": ""}, user)
    for each in terms.queries:
        try:
            require_reportable(
                run_query(user, each.sql, warn=None, for_claude=each.without_private, max_rows=MOST_ROWS)
            )
        except (Refused, TimeoutError) as error:
            raise Invalid(f"{each.heading}: {error}") from error
    fields: dict[str, Any] = {"input": terms.model_dump(), "title": terms.title, "time_zone": time_zone}
    return timetable.keep(report, user, scheduled_report.name, PAGE, cron=cron, **fields)
