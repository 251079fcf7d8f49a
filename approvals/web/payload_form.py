"""A form for any kind's payload, drawn from its fields. It only turns text into values: `drafts.check` judges them."""

import json
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.kinds import addresses
from approvals.kinds.base import Kind
from approvals.proposals import drafts
from approvals.web.words import choice_label, field_label
from workflows.support.refusals import Invalid
from workflows.web.field_types import FieldType, field_types

LONG_TEXT = 1000


class Editor:
    """One field. A value whose text was left alone comes back exactly as it was."""

    def __init__(self, name: str, value: Any, holds: FieldType, choices: list[str] | None) -> None:
        self.name, self.value, self.holds, self.choices = name, value, holds, choices
        self.is_text = isinstance(value, str) or holds.takes_text
        of_texts = holds.items.get("type") == "string" and holds.items.get("format") != "decimal"
        self.is_list = of_texts and all(addresses.split(item) == [item] for item in value or [])

    @property
    def text(self) -> str:
        if self.value is None:
            return ""
        if isinstance(self.value, str):
            return self.value
        if self.is_list:
            return ", ".join(self.value)
        return json.dumps(self.value, ensure_ascii=False, indent=2)

    def field(self) -> forms.Field:
        return forms.CharField(label=field_label(self.name), initial=self.text, required=False, widget=self._widget())

    def read(self, typed: str) -> Any:
        typed = _unix(typed)
        if typed == _unix(self.text):
            return self.value
        if self.holds.optional and not typed.strip():
            return None
        if self.is_text:
            return typed if isinstance(self._widget(), forms.Textarea) else typed.strip()
        if self.is_list:
            return addresses.split(typed)
        try:
            return json.loads(typed)
        except (ValueError, RecursionError):
            is_number = self.holds.name in ("integer", "number")
            words = _("%(field)s must be a number.") if is_number else _("%(field)s must be JSON.")
            raise Invalid(words % {"field": field_label(self.name)}) from None

    def _widget(self) -> forms.Widget:
        blank = [("", "")] if self.holds.optional else []
        if self.choices:
            return forms.Select(choices=[(one, one) for one in dict.fromkeys([*self.choices, self.text])])
        if self.holds.choices:
            return forms.Select(choices=[*blank, *((value, choice_label(value)) for value in self.holds.choices)])
        if self.holds.name == "boolean":
            return forms.Select(choices=[*blank, ("true", _("Yes")), ("false", _("No"))])
        if self.holds.name == "date":
            return forms.TextInput({"type": "date"})
        is_long = self.holds.max_length > LONG_TEXT or len(self.text) > 120
        if "\n" in _unix(self.text) or is_long:
            return forms.Textarea({"rows": min(max(self.text.count("\n") + 2, 6), 24)})
        return forms.TextInput()


class PayloadForm(forms.Form):
    prefix = "payload"

    def __init__(self, model: Kind, data: Any = None) -> None:
        super().__init__(data)
        self.payload = payload = drafts.dump(model)
        types = field_types(type(model))
        offered = {name: choices for name, choices in model._editable().items() if name in payload}
        self.editors = [Editor(name, payload[name], types[name], offered[name]) for name in offered]
        self.fields = {editor.name: editor.field() for editor in self.editors}
        # A card of the kind's own says in words what its locked fields mean.
        shown = model.locked_fields if model.card_template == Kind.card_template else ()
        self.locked = {name: payload[name] for name in shown if payload.get(name)}

    def edited(self) -> dict[str, Any]:
        typed = {editor: self.data.get(self.add_prefix(editor.name), editor.text) for editor in self.editors}
        return {**self.payload, **{editor.name: editor.read(text) for editor, text in typed.items()}}


def _unix(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
