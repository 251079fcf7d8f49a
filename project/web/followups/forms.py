from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from workflows.support.people import members
from workflows.todos.forms import TodoForm
from workflows.web.forms import Addresses, Form


class Followup(Form):
    @property
    def payload(self) -> dict[str, Any]:
        # Browsers submit every line break as CRLF.
        typed = {name: value for name, value in self.cleaned_data.items() if value}
        return {name: str(value).replace("\r\n", "\n") for name, value in typed.items()}


class EmailForm(Followup):
    to = forms.CharField(
        label=pgettext_lazy("email", "To"),
        help_text=_("Separate addresses with commas."),
        widget=forms.TextInput({"inputmode": "email", "autocapitalize": "off", "autofocus": True}),
    )
    cc = Addresses(label=_("Cc"), required=False)
    subject = forms.CharField(label=_("Subject"), max_length=500)
    body = forms.CharField(label=_("Message"), max_length=200_000, widget=forms.Textarea({"rows": 14}))


class TaskForm(Followup, TodoForm):
    assignee = forms.ModelChoiceField(
        members(),
        label=_("Assign to"),
        to_field_name="username",
        empty_label=None,
    )

    field_order = ["title", "assignee", "due", "priority", "notes"]
