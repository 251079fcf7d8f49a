from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from project.accounts.models import User
from project.flows.ask.records import LONGEST_SQL
from project.flows.mailing import fields, rows
from project.flows.mailing.terms import LONGEST_SUBJECT, LONGEST_TEXT, Mailing
from workflows import Evidence
from workflows.claude import has_claude
from workflows.sources.lookups.queries import run_query
from workflows.support.refusals import Invalid, Refused
from workflows.web.forms import Form, Lines


class RowsForm(Form):
    """The query, which stays in the page's address. It is run once, for `found`."""

    found: Evidence

    sql = Lines(label=_("Query"), max_length=LONGEST_SQL)
    params = forms.JSONField(label=_("Parameters"), required=False)

    def __init__(self, user: User, data: Any) -> None:
        super().__init__(data)
        self.user = user
        self.warnings: list[str] = []

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.found = run_query(self.user, **self.cleaned_data, warn=self.warnings.append, max_rows=rows.MOST_ROWS)
            rows.require_usable(self.found)
            if not rows.address_columns(self.found.result):
                raise Invalid(_("No column of this result holds email addresses."))
        except (Refused, TimeoutError) as refusal:
            self.add_error(None, str(refusal))


class MailingForm(Form):
    address_column = forms.ChoiceField(label=_("Column with the address"))
    subject = forms.CharField(label=_("Subject"), max_length=LONGEST_SUBJECT)
    writer = forms.ChoiceField(
        label=_("Written by"), required=False, choices=[("", _("A template")), ("claude", "Claude")]
    )
    body = Lines(label=_("Message"), required=False, max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 9}))
    instructions = Lines(
        label=_("Instructions for Claude"),
        required=False,
        max_length=LONGEST_TEXT,
        help_text=_("Claude sees one row at a time, and no private column. Its figures are checked against that row."),
        widget=forms.Textarea({"rows": 6}),
    )

    def __init__(self, source: RowsForm, data: Any) -> None:
        super().__init__(data)
        self.source = source
        self.columns = source.found.result["columns"] if source.is_valid() else []
        offered = (
            rows.address_columns(source.found.result) if self.columns else [(data or {}).get("address_column", "")]
        )
        self.fields["address_column"].choices = [(name, name) for name in offered]  # type: ignore[attr-defined]
        if not has_claude():
            del self.fields["writer"], self.fields["instructions"]

    @property
    def text_field(self) -> str:
        return "instructions" if self.cleaned_data.get("writer") else "body"

    def clean(self) -> None:
        if not self.cleaned_data.get(self.text_field) and self.text_field not in self.errors:
            self.add_error(self.text_field, self.fields[self.text_field].error_messages["required"])
        for name in {"subject", self.text_field} - {"instructions"} if self.columns else ():
            try:
                fields.require_known(self.cleaned_data.get(name, ""), self.columns)
            except Invalid as problem:
                self.add_error(name, str(problem))

    @property
    def terms(self) -> Mailing:
        typed = {name: self.cleaned_data[name] for name in ("address_column", "subject", self.text_field)}
        return Mailing(**self.source.cleaned_data, **typed)
