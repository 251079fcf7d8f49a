"""What a check would find now, for a page. Nothing is proposed or remembered."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from project.accounts.models import User
from project.flows.phrases import in_full
from project.flows.watch import sentences
from project.flows.watch.series import NotToday, Unjudgeable
from project.flows.watch.terms import Check
from project.flows.watch.verdicts import MOST_ROWS, Finding, Verdict, judge, last_updated, shares_in
from workflows.sources.lookups.descriptions import describe
from workflows.sources.lookups.queries import run_query
from workflows.support import clock
from workflows.support.refusals import Invalid, NotAllowed

SHOWN = 20
TREND = 12


def ask(user: User, sql: str) -> tuple[dict[str, Any], list[str]]:
    """The result and its warnings. Whatever stops the query is raised as `Invalid`, to be shown beside it."""
    warnings: list[str] = []
    try:
        return run_query(user, sql, warn=warnings.append, max_rows=MOST_ROWS).result, warnings
    except (NotAllowed, TimeoutError) as error:
        raise Invalid(str(error)) from error


def require_judgeable(user: User, check: Check) -> None:
    """Data that is stale or empty today is no fault of the watch: reporting that is part of its job."""
    try:
        with suppress(NotToday):
            _verdict(user, check, ask(user, check.sql)[0])
    except Unjudgeable as error:
        raise Invalid(str(error)) from error


def _verdict(user: User, check: Check, result: dict[str, Any]) -> Verdict:
    described, now = describe(user, for_claude=False), clock.now().astimezone(user.zone)
    verdict = judge(check, result, last_updated(result, described), now, shares_in(check.sql, result, described))
    # Against shares such as 0.052, a limit of 5 would be met always or never.
    if verdict.in_shares and not check.compares_periods and abs(check.threshold) >= 1:
        values = (value for figures in verdict.table.series.values() for value in figures.values() if value is not None)
        largest = max(abs(value) for value in values)
        if abs(check.threshold) > 10 * largest:
            problem = _("“%(column)s” is a percentage. For %(typed)s%%, write %(share)s as the amount.")
            typed, share = (in_full(each.normalize()) for each in (check.threshold, check.threshold / 100))
            raise Unjudgeable(problem % {"column": verdict.table.figure_column, "typed": typed, "share": share})
    return verdict


def preview(user: User, check: Check) -> dict[str, Any]:
    try:
        result, warnings = ask(user, check.sql)
    except Invalid as error:
        return {"problems": [str(error)]}
    shown = {"result": result | {"rows": result["rows"][:5]}, "doubts": result.get("doubts", [])}
    problems = [text for text in warnings if text not in shown["doubts"]]
    try:
        verdict = _verdict(user, check, result)
    except Unjudgeable as error:
        return shown | {"problems": [*problems, str(error)]}
    if problems:
        return shown | {"problems": problems}
    met = verdict.where(True)
    findings = [*met, *verdict.where(None), *verdict.where(False)]
    notes = (sentences.gaps, sentences.ahead, sentences.unfinished, sentences.left_out)
    return shown | {
        "verdict": verdict,
        "headline": sentences.subject(check, verdict, met) if met else "",
        "has_gaps": bool(verdict.where(None) or verdict.ahead),
        "notes": [text for note in notes if (text := note(verdict))],
        "compared": verdict.periods[-2:],
        "rows": [_row(verdict, finding) for finding in findings[:SHOWN]],
        "more": len(findings[SHOWN:]),
    }


def _row(verdict: Verdict, finding: Finding) -> dict[str, Any]:
    figures, change = verdict.table.series[finding.name], finding.change
    return {
        "name": finding.name or verdict.table.figure_column,
        "holds": finding.holds,
        "value": sentences.figure(verdict, finding.value),
        "before": sentences.figure(verdict, finding.before),
        "change": "–" if change is None else f"{'+' if change > 0 else ''}{sentences.percent(change)}%",
        "trend": _trend([figures.get(period) for period in verdict.periods[-TREND:]]),
    }


def _trend(values: list[Decimal | None]) -> str:
    """A polyline's points, in a box of 60 by 20."""
    known = {place: value for place, value in enumerate(values) if value is not None}
    if len(known) < 2:
        return ""
    low, span = min(known.values()), max(known.values()) - min(known.values())
    heights = {place: (value - low) / span if span else Decimal("0.5") for place, value in known.items()}
    return " ".join(f"{2 + place * 56 / (len(values) - 1):.1f},{18 - 16 * up:.1f}" for place, up in heights.items())
