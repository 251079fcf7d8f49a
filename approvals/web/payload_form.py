"""A form for any kind's payload, drawn from its fields. It only turns text into values: `drafts.check` judges them."""

from typing import Any

from django import forms

from approvals.kinds import addresses
from approvals.kinds.base import Kind
from approvals.proposals import drafts
from approvals.web.words import choice_label, field_label
from workflows.support.refusals import Invalid
from workflows.web.field_types import NUMBERS, FieldType, ValueField, field_types


class Editor(ValueField):
    """As a card shows it: a list of texts stands on one line, and a choice has its label."""

    long_text = 1000

    def __init__(self, name: str, value: Any, holds: FieldType, choices: list[str] | None) -> None:
        self.choices = choices
        if holds.item and holds.item.name not in NUMBERS:
            self.separator = ", "
        super().__init__(holds, value, label=field_label(name), required=False)

    def split(self, typed: str) -> list[str]:
        return super().split(typed) if self.separator == "\n" else addresses.split(typed)

    def control(self) -> forms.Widget:
        if self.choices:
            return forms.Select(choices=[(one, one) for one in dict.fromkeys([*self.choices, self.text])])
        if self.holds.choices:
            return self.select((self.prepare_value(choice), choice_label(choice)) for choice in self.holds.choices)
        return super().control()


class PayloadForm(forms.Form):
    prefix = "payload"

    def __init__(self, model: Kind, data: Any = None) -> None:
        super().__init__(data)
        self.payload = payload = drafts.dump(model)
        types = field_types(type(model))
        offered = {name: choices for name, choices in model._editable().items() if name in payload}
        self.fields = {name: Editor(name, payload[name], types[name], offered[name]) for name in offered}
        # A card of the kind's own says in words what its locked fields mean.
        shown = model.locked_fields if model.card_template == Kind.card_template else ()
        self.locked = {name: payload[name] for name in shown if payload.get(name)}

    def edited(self) -> dict[str, Any]:
        """A field that was not sent keeps its value."""
        try:
            return self.payload | {one.name: one.field.clean(one.data) for one in self if one.data is not None}
        except forms.ValidationError as error:
            raise Invalid(error.messages[0]) from None
