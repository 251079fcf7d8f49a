"""Whether what a tool returned is evidence for its part. All of it is decided by code."""

import re
from datetime import timedelta
from typing import Any

from django.utils.translation import gettext as _

from project.flows.ask import labels
from project.flows.ask.checker.selections import typed_columns
from project.flows.ask.coverage import Coverage
from project.flows.ask.probes import Probe
from project.flows.ask.records import Caveat, Finding
from workflows import Evidence, Invalid, State

# A run can stand still between a look-up and its verification, while no worker is alive.
OLDEST = timedelta(minutes=15)
MOST_COLUMNS = 6
DATED = ("DATE", "TIMESTAMP")
# The ways to read a table without naming a column.
WHOLE_ROWS = re.compile(r"(?i)(?:select|distinct|[,.(])\s*\*|\b(?:count\w*|columns)\s*\(|^\s*(?:from|summarize)")


def verify(state: State, finding: Finding, sources: dict[str, Any], *, for_claude: bool) -> None:
    """Move a fetched finding on to `verified`, `stale` or `failed`, and look into its tables for what could mislead."""
    described = verify_alone(state, finding, sources)
    evidence, problem = finding.evidence, finding.problem if finding.status == "failed" and finding.rewrite else ""
    if evidence and finding.part.needs == "data" and (finding.status == "verified" or (problem and described)):
        _inspect(finding, Probe(state, evidence, for_claude), described)
        if problem:
            finding.status = "failed"
            finding.problem = " ".join(dict.fromkeys([problem, finding.problem, *(c.text for c in finding.caveats)]))


def verify_alone(state: State, finding: Finding, sources: dict[str, Any]) -> list[dict[str, Any]]:
    """The same without reading any row beyond its result. Returns the descriptions of the sources that it used."""
    evidence = finding.evidence
    assert evidence
    is_data = finding.part.needs == "data"
    used = evidence.result["tables"] if is_data else {hit["source"] for hit in evidence.result["hits"]}
    described = [each for each in sources["tables" if is_data else "documents"] if each["name"] in used]
    if problem := _why_not_evidence(evidence) if is_data else "" if used else _("No passage matched the search."):
        finding.status, finding.problem, finding.rewrite = "failed", problem, True
    elif len(described) < len(used) or state.now - evidence.at > OLDEST:
        finding.status, finding.problem = "failed", _("Its result was out of date before it could be used.")
    elif old := next((each for each in described if each["stale"]), None):
        problem = _("“%(name)s” could not be fetched again, and its copy of %(as_of)s is not fresh enough.")
        finding.status, finding.problem = "stale", problem % old
    else:
        finding.status = "verified"
    if is_data:
        shown = {*evidence.result["columns"], *(name for names in evidence.result["tables"].values() for name in names)}
        columns = (column for table in described for column in table["columns"] if column["name"] in shown)
        finding.units = {column["name"]: column["unit"] for column in columns if column["unit"]}
    return described


def _why_not_evidence(evidence: Evidence) -> str:
    result = evidence.result
    if not result["tables"]:
        return _("The query reads no table, so it is not evidence.")
    reads = any(result["tables"].values()) or WHOLE_ROWS.search(evidence.query)
    if not reads or typed_columns(evidence) == set(result["columns"]):
        return _("The query only repeats values that were written into it, so it is not evidence.")
    if all(cell is None for row in result["rows"] for cell in row):
        return _("No rows matched the query.")
    return ""


def _inspect(finding: Finding, probe: Probe, tables: list[dict[str, Any]]) -> None:
    result, asked = probe.evidence.result, finding.part.period
    if result["truncated"]:
        finding.caveats.append(Caveat(_("The result was cut at row %(row)s.") % {"row": f"{len(result['rows']):,}"}))
    # Labels that are almost alike have a closer check below, which is silent where they make no difference.
    alike = tuple(note["text"] for table in tables for note in table["notes"] if note["code"] == "similar_labels")
    finding.caveats += [Caveat(text) for text in result.get("doubts", []) if not text.endswith(alike)]
    named = [
        (table["name"], column)
        for table in tables
        for column in table["columns"]
        if column["name"] in result["tables"][table["name"]] and column["filled"]
        if column["type"] in DATED or (column["type"] == "VARCHAR" and column["distinct"] <= labels.MOST_LABELS)
    ]
    coverages = []
    for table, column in named[:MOST_COLUMNS]:
        try:
            if column["type"] in DATED:
                coverages.append(Coverage(probe, table, column["name"]))
                finding.caveats += filter(None, [coverages[-1].caveat(asked)])
            else:
                finding.caveats += labels.caveats(probe, table, column["name"])
        except (Invalid, TimeoutError):
            unchecked = _("The column “%(name)s” could not be checked for gaps and near-identical labels.")
            finding.caveats.append(Caveat(unchecked % column))
    if asked and coverages and all(each.ends_before(asked.first) for each in coverages):
        problem = _("“%(table)s” ends on %(last)s, before the period that was asked about begins.")
        finding.status = "stale"
        finding.problem = problem % {"table": coverages[0].table, "last": coverages[0].whole.last}
