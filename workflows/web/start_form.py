"""A workflow's start form, made from its input model."""

from typing import Any

import pydantic
from django import forms
from django.utils.dateparse import parse_datetime
from django.utils.translation import gettext as _
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from workflows.support.validation import explain
from workflows.web.field_types import NUMBERS, FieldType, ValueField, field_types
from workflows.web.forms import Form


class InputForm(Form):
    """`input` is what to start the run with, in JSON's own types, once the form is valid."""

    input: dict[str, Any]

    def __init__(
        self, model: type[pydantic.BaseModel] | None, data: Any, initial: dict[str, Any] | None = None
    ) -> None:
        super().__init__(data, prefix="input")
        self.model = model
        if model is None:
            self.fields["input"] = forms.JSONField(
                label=_("Input"),
                required=False,
                initial=initial or None,
                help_text=_('Optional. JSON, such as {"order": 1042}.'),
                widget=forms.Textarea({"rows": 2}),
            )
            return
        for name, holds in field_types(model).items():
            info = model.model_fields[name]
            key = info.validation_alias if isinstance(info.validation_alias, str) else name
            # A computed default, such as today's date, is left to each run: a schedule would keep the form's for ever.
            default = None if info.is_required() or info.default_factory else info.default
            self.fields[key] = _field(name, info, holds, (initial or {}).get(key, default))

    def leave_out_internal(self, *, takes_any: bool) -> None:
        """Drops what is meant for programs: fields marked `internal`, and raw JSON unless the workflow `takes_any`.

        One that holds a value stays, so that saving does not lose it.
        """
        if self.model is None and not (takes_any or self.fields["input"].initial):
            del self.fields["input"]
        for name, info in self.model.model_fields.items() if self.model else ():
            is_internal = isinstance(info.json_schema_extra, dict) and info.json_schema_extra.get("internal")
            if is_internal and name in self.fields and self.fields[name].initial == info.default:
                del self.fields[name]

    def clean(self) -> None:
        if self.errors:
            return
        if self.model is None:
            self.input = self.cleaned_data.get("input") or {}
            if not isinstance(self.input, dict):
                self.add_error("input", _("The input must be an object of names and values."))
            return
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        try:
            self.model.model_validate(given)
        except pydantic.ValidationError as error:
            for problem in error.errors():
                name, *inside = [str(part) for part in problem["loc"]] or [""]
                message = f"{'.'.join(inside)}: {explain(problem)}" if inside else explain(problem)
                self.add_error(name if name in self.fields else None, message)
        self.input = to_jsonable_python(given)


def _field(name: str, info: FieldInfo, holds: FieldType, value: Any) -> forms.Field:
    options: dict[str, Any] = {
        "label": info.title or name.replace("_", " ").capitalize(),
        "help_text": info.description or "",
        "required": info.is_required(),
    }
    is_plain = len(holds.options) == 1
    if holds.name == "boolean" and is_plain and not holds.optional and not info.default_factory:
        options["required"] = False
        return forms.BooleanField(initial=value, **options)
    if holds.name == "date-time" and is_plain:
        picker = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")
        initial = parse_datetime(value) if isinstance(value, str) else value
        return forms.DateTimeField(initial=initial, widget=picker, **options)
    field = _Input(holds, to_jsonable_python(value, by_alias=False, fallback=str), **options)
    if holds.name in ("array", "object") and not field.help_text:
        field.help_text = _("One to a line.") if field.is_list else _("As JSON.")
    return field


class _Input(ValueField):
    def to_python(self, value: str | None) -> Any:
        """What is left empty takes its default."""
        return super().to_python(value) if value and value.strip() else None

    def control(self) -> forms.Widget:
        is_number = self.holds.name in NUMBERS and len(self.holds.options) == 1 and not self.holds.choices
        return forms.NumberInput({"step": "any"}) if is_number else super().control()
