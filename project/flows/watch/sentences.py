"""Findings as sentences. Every figure in them comes from the verdict."""

from decimal import Decimal

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from project.flows.phrases import as_percent, number, shortened
from project.flows.watch.terms import Check
from project.flows.watch.verdicts import Finding, Verdict


def condition(check: Check) -> str:
    return {
        "above": _("Is above %(n)s"),
        "below": _("Is below %(n)s"),
        "falls": _("Falls by %(n)s%% or more"),
        "rises": _("Rises by %(n)s%% or more"),
        "changes": _("Changes by %(n)s%% or more"),
    }[check.condition] % {"n": _exactly(check.threshold)}


def headline(check: Check, verdict: Verdict, finding: Finding) -> str:
    assert finding.value is not None
    column = verdict.table.figure_column
    # A column that was never named is called after its expression.
    what = check.title if "(" in column else column.replace("_", " ")
    if finding.name:
        what = _("%(name)s: %(figure)s") % {"name": finding.name, "figure": what}
    said = {
        "what": what,
        "value": figure(verdict, finding.value),
        "limit": _exactly(check.threshold, verdict.in_shares),
    }
    if not check.compares_periods:
        if said["value"] == said["limit"]:
            said["value"] = _exactly(finding.value, verdict.in_shares)
        above = check.condition == "above"
        return (
            _("%(what)s is %(value)s, above %(limit)s") if above else _("%(what)s is %(value)s, below %(limit)s")
        ) % said
    if finding.change is None:
        return _("%(what)s went from 0 to %(value)s") % said
    words = _("%(what)s fell %(change)s%%") if finding.change < 0 else _("%(what)s rose %(change)s%%")
    return words % {"what": what, "change": percent(abs(finding.change))}


def line(check: Check, verdict: Verdict, finding: Finding) -> str:
    text = headline(check, verdict, finding)
    if check.compares_periods:
        return _("%(headline)s, from %(before)s (%(earlier)s) to %(value)s (%(later)s)") % {
            "headline": text,
            "before": figure(verdict, finding.before),
            "value": figure(verdict, finding.value),
            "earlier": verdict.periods[-2].label,
            "later": verdict.periods[-1].label,
        }
    return (
        _("%(text)s (%(details)s)") % {"text": text, "details": verdict.periods[-1].label} if verdict.periods else text
    )


def lines(check: Check, verdict: Verdict, findings: list[Finding]) -> list[str]:
    return shortened([line(check, verdict, finding) for finding in findings], 50)


def subject(check: Check, verdict: Verdict, findings: list[Finding]) -> str:
    text, more = Truncator(headline(check, verdict, findings[0])).chars(160), len(findings) - 1
    if more:
        text = ngettext("%(first)s, and %(n)d more", "%(first)s, and %(n)d more", more) % {"first": text, "n": more}
    return " ".join(text.split())


def unfinished(verdict: Verdict) -> str:
    words = {
        "unfinished": _("The period %(period)s is not over, so its figures may still change."),
        "unsure": _(
            "If %(period)s is the start of its period and not the end, that period is not over. "
            "Say which under “Columns and freshness”."
        ),
    }.get(verdict.latest)
    return words % {"period": verdict.periods[-1].label} if words else ""


def left_out(verdict: Verdict) -> str:
    words = _("The period %(period)s is left out, because it is not over.")
    return words % {"period": verdict.left_out.label} if verdict.left_out else ""


def ahead(verdict: Verdict) -> str:
    if not verdict.ahead:
        return ""
    words = _("%(later)s has figures, but by the calendar it has not begun, so %(period)s was judged.")
    return words % {"later": verdict.ahead.label, "period": verdict.periods[-1].label}


def gaps(verdict: Verdict) -> str:
    names = shortened([finding.name for finding in verdict.where(None)], 10)
    joined = pgettext("between items of a list", ", ").join(names)
    return _("A figure is missing, so these could not be judged: %(names)s.") % {"names": joined} if names else ""


def percent(change: Decimal) -> str:
    return f"{change:,.1f}".removesuffix(".0") if abs(change) >= Decimal("0.1") else number(change)


def figure(verdict: Verdict, value: Decimal | None) -> str:
    return as_percent(float(value)) if verdict.in_shares and value is not None else number(value)


def _exactly(value: Decimal, is_share: bool = False) -> str:
    return f"{(value * 100).normalize():,f}%" if is_share else f"{value.normalize():,f}"
