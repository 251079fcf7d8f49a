import base64
import zlib
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from workflows.sources.tables.schema import READINGS
from workflows.todos.models import Todo
from workflows.todos.spreadsheets import MOST_BYTES
from workflows.web.edit_form import EditForm


class TodoForm(forms.Form):
    title = forms.CharField(label=_("Title"), max_length=200)
    due = forms.DateField(label=_("Due"), required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))
    priority = forms.ChoiceField(label=_("Priority"), choices=Todo.Priority, initial="normal", required=False)
    notes = forms.CharField(label=_("Notes"), required=False, max_length=20_000, widget=forms.Textarea({"rows": 4}))

    def clean_priority(self) -> str:
        return self.cleaned_data["priority"] or Todo.Priority.NORMAL

    @property
    def todo(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in ("title", "due", "priority", "notes")}


class NewTodoForm(TodoForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["title"].widget.attrs.update(placeholder=_("What needs doing?"), autocomplete="off")


class EditTodoForm(EditForm, TodoForm):
    pass


class ImportForm(forms.Form):
    file = forms.FileField(label=_("CSV or Excel file"), widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}))

    def upload(self) -> tuple[bytes, str]:
        file = self.cleaned_data["file"]
        return file.read(MOST_BYTES + 1), file.name


class AnswerForm(forms.Form):
    """Carries the file back with the answer, since a browser will not choose it again by itself."""

    content = forms.CharField(widget=forms.HiddenInput)
    filename = forms.CharField(widget=forms.HiddenInput)
    order = forms.ChoiceField(choices=[(each, each) for each in READINGS if each.startswith("date")], required=False)
    encoding = forms.CharField(required=False)

    @staticmethod
    def packed(data: bytes) -> str:
        return base64.urlsafe_b64encode(zlib.compress(data)).decode()

    def clean_content(self) -> bytes:
        try:
            packed = base64.urlsafe_b64decode(self.cleaned_data["content"])
            return zlib.decompressobj().decompress(packed, MOST_BYTES + 1)
        except (ValueError, zlib.error) as error:
            raise forms.ValidationError(_("Choose the file again.")) from error

    def upload(self) -> tuple[bytes, str]:
        return self.cleaned_data["content"], self.cleaned_data["filename"]
