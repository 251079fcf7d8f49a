"""The ways to ask. Each form's `input` is what starts the run."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from project.flows.ask.records import LONGEST_QUESTION, LONGEST_SEARCH, LONGEST_SQL


class AskingForm(forms.Form):
    @property
    def input(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class WordsForm(AskingForm):
    question = forms.CharField(
        label=_("Your question"),
        max_length=LONGEST_QUESTION,
        widget=forms.Textarea({"rows": 2, "placeholder": _("Ask in English or Chinese"), "data-enter-sends": True}),
    )
    follows = forms.SlugField(required=False, max_length=40, widget=forms.HiddenInput)


class SqlForm(AskingForm):
    sql = forms.CharField(
        label="SQL",
        max_length=LONGEST_SQL,
        help_text=_("One SELECT, in DuckDB's dialect."),
        widget=forms.Textarea({"rows": 5, "class": "code", "spellcheck": "false", "autocapitalize": "off"}),
    )
    question = forms.CharField(label=_("Title (optional)"), required=False, max_length=200)

    @property
    def input(self) -> dict[str, Any]:
        return {"question": " ".join(self.cleaned_data["sql"].split())[:200], **super().input}


class SearchForm(AskingForm):
    search = forms.CharField(label=_("Words to search for"), max_length=LONGEST_SEARCH)

    @property
    def input(self) -> dict[str, Any]:
        return {"question": _("Search for “%(search)s”") % self.cleaned_data, **super().input}
