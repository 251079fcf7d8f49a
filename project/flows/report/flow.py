"""`scheduled_report`: fixed queries, what has changed since it was last sent, their charts and their workbooks."""

import re
from typing import Any

from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals import ActionStep, Email
from project.flows.ask import charts
from project.flows.cells import styles_of
from project.flows.phrases import as_text
from project.flows.report import picture
from project.flows.report.changes import Comparison
from project.flows.report.terms import MOST_ROWS, Query, Report, require_reportable
from project.saved_queries.models import last_sent_before
from workflows import Evidence, File, State, Step, Workflow, describe_sources, earlier_state, query


def read(state: State) -> None:
    known, results = len(state.warnings), {}
    for each in Report(**state.input).queries:
        results[each.sql] = query(state, each.sql, for_claude=each.without_private, max_rows=MOST_ROWS)
        require_reportable(results[each.sql])
    state.set("results", results)
    state.set("read_at", state.now)
    # Such as that a source could not be fetched, which those who get the report must know too.
    state.set("cautions", state.warnings[known:])


def compose(state: State) -> None:
    report, today = Report(**state.input), state.get("read_at")
    last = earlier_state(state, last_sent_before(state.run)) or {}
    sources = describe_sources(state, for_claude=False).result
    opening = _("This is the first of these reports, so there is nothing to compare it with.")
    if last:
        opening = _("Changes are since the report of %(day)s.") % {"day": date_format(last["read_at"])}
    paragraphs, files = [[opening, *state.get("cautions")]], []
    for number, each in enumerate(report.queries, 1):
        found: Evidence = state.get("results")[each.sql]
        before = last.get("results", {}).get(each.sql)
        comparison = Comparison(found.result, before and before.result, styles_of(found, sources))
        lines = [each.heading, *comparison.lines()]
        if last and not comparison.before:
            lines.append(_("This query or its columns have changed, so it is not compared."))
        paragraphs.append(lines)
        name = re.sub(r'[\\/:*?"<>|\s]+', " ", f"{report.title} {today:%Y-%m-%d}")
        name += f" ({number})" if len(report.queries) > 1 else ""
        files += [*_chart(state, name, each, comparison), File.from_table(f"{name}.xlsx", comparison.table())]
    body = "\n\n".join("\n".join(lines) for lines in paragraphs)
    state.set("email", {"subject": f"{report.title} · {today:%Y-%m-%d}", "body": body, "attachments": files})
    state.result = "\n\n".join(map(_as_markdown, paragraphs))


def _chart(state: State, name: str, asked: Query, comparison: Comparison) -> list[File]:
    shares = [column for column, style in comparison.styles.items() if style["unit"] == "%"]
    if not (chart := charts.chart(comparison.now, shares)):
        return []
    if data := picture.png(chart, asked.heading):
        return [File(f"{name}.png", data)]
    state.warn(_("The chart was left out: the server has no font for its labels, such as Noto Sans CJK."))
    return []


def _as_markdown(lines: list[str]) -> str:
    return "\n".join(f"- {as_text(line[2:])}" if line.startswith("- ") else f"\n{as_text(line)}\n" for line in lines)


def email(state: State) -> Email:
    fields: dict[str, Any] = {"to": state.input["to"], **state.get("email")}
    return Email(**fields)


scheduled_report = Workflow(
    "scheduled_report",
    [
        Step("read", read, label=gettext_lazy("Run the query"), retries=2, retry_delay=5),
        Step("compose", compose, label=gettext_lazy("Compare with last time")),
        ActionStep("send", email, label=gettext_lazy("Send the email"), on_send_back="read"),
    ],
    input=Report,
    label=gettext_lazy("Report"),
    description=gettext_lazy("Emails what fixed queries find, and the change since last time."),
)
