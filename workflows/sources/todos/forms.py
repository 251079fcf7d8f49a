from hashlib import sha256
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from workflows.ids import new_public_id
from workflows.sources.todos.models import Todo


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
    once = forms.CharField(required=False, initial=new_public_id, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["title"].widget.attrs.update(placeholder=_("What needs doing?"), autocomplete="off")

    def key(self, user_id: int) -> str | None:
        """The same for a double click; different for another todo typed after pressing Back."""
        if not self.cleaned_data["once"]:
            return None
        return "page:" + sha256(ascii((user_id, self.cleaned_data)).encode()).hexdigest()


class ImportForm(forms.Form):
    file = forms.FileField(label=_("CSV or Excel file"), widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}))
