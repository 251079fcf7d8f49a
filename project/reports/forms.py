from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from project.flows.ask.checker import selections
from project.flows.ask.records import LONGEST_SQL
from project.flows.report.terms import LONGEST_NAME, Report
from workflows.web.edit_form import EditForm
from workflows.web.forms import Addresses, Sql

PARTS = ("heading", "sql")


class ReportForm(EditForm):
    terms: Report

    title = forms.CharField(label=_("Name"), max_length=LONGEST_NAME)
    to = Addresses(label=pgettext_lazy("email", "To"), max_length=2000)

    def __init__(self, data: Any, stored: dict[str, Any]) -> None:
        self.queries = stored["queries"]
        parts = {f"{name}{place}": query[name] for place, query in enumerate(self.queries) for name in PARTS}
        super().__init__(data, initial=stored | parts)
        for place in range(len(self.queries)):
            self.fields[f"heading{place}"] = forms.CharField(label=_("Heading"), max_length=LONGEST_NAME)
            self.fields[f"sql{place}"] = Sql(label=_("Query"), max_length=LONGEST_SQL, rows=4)

    def parts(self) -> list[tuple[forms.BoundField, forms.BoundField, bool]]:
        """Each query's fields, and whether it names dates, which would be the same in every report."""
        fields = [(self[f"heading{place}"], self[f"sql{place}"]) for place in range(len(self.queries))]
        return [(heading, sql, bool(selections.days((sql.value() or "")[:LONGEST_SQL]))) for heading, sql in fields]

    def clean(self) -> None:
        if self.errors:
            return
        typed = self.cleaned_data
        queries = [
            query | {name: typed[f"{name}{place}"] for name in PARTS} for place, query in enumerate(self.queries)
        ]
        self.terms = self.validated(Report, {"title": typed["title"], "to": typed["to"], "queries": queries})
