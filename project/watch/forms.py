from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from project.flows.watch.terms import Check, Terms
from workflows.support.people import members
from workflows.web.edit_form import EditForm
from workflows.web.forms import Addresses, Lines, Sql

COLUMNS = ("figure_column", "period_column", "name_column")


class QueryForm(EditForm):
    title = forms.CharField(label=_("Name"), max_length=200)
    sql = Sql(label=_("Query"), max_length=20_000, rows=5)


class CheckForm(QueryForm):
    model: type[Check] = Check
    terms: Any

    condition = forms.ChoiceField(
        label=_("When the figure"),
        initial="falls",
        choices=[
            ("falls", _("falls by at least (%)")),
            ("rises", _("rises by at least (%)")),
            ("changes", _("changes by at least (%)")),
            ("above", _("is above")),
            ("below", _("is below")),
        ],
    )
    threshold = forms.DecimalField(
        label=_("Amount"), initial=10, max_digits=24, decimal_places=8, widget=forms.NumberInput({"step": "any"})
    )
    figure_column = forms.CharField(label=_("Column with the figure"), required=False)
    period_column = forms.CharField(label=_("Column with the period"), required=False)
    name_column = forms.CharField(label=_("Column with the name"), required=False)
    dates_mark = forms.ChoiceField(
        label=_("A date is its period's"),
        required=False,
        choices=[("", _("Automatic")), ("start", _("First day")), ("end", _("Last day"))],
    )
    finished_only = forms.BooleanField(
        label=_("Leave out a period that is not over"),
        required=False,
        help_text=_("For counts and totals, where half a day would look like a fall."),
    )
    stale_after_days = forms.IntegerField(label=_("Stale after (days)"), required=False, min_value=1, max_value=3650)

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name in (*COLUMNS, "stale_after_days"):
            self.fields[name].widget.attrs["placeholder"] = _("Automatic")
        for name in COLUMNS:
            self.fields[name].widget.attrs |= {"list": "columns", "autocomplete": "off"}

    def clean(self) -> None:
        if not self.errors:
            given = {name: value for name, value in self.cleaned_data.items() if name in self.model.model_fields}
            self.terms = self.validated(self.model, given)


class WatchForm(CheckForm):
    model = Terms

    propose = forms.ChoiceField(
        label=_("Propose"), initial="email", choices=[("email", _("An email")), ("task", _("A task"))]
    )
    to = Addresses(label=pgettext_lazy("email", "To"), required=False, max_length=2000)
    assignee = forms.ChoiceField(
        label=_("Assign to"), required=False, choices=lambda: [(one.username, str(one)) for one in members()]
    )
    note = Lines(
        label=_("Opening words"),
        required=False,
        max_length=2000,
        help_text=_("Optional. The figures follow them."),
        widget=forms.Textarea({"rows": 2}),
    )
