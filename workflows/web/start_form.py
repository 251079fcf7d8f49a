"""A workflow's start form, made from its input model."""

import enum
import json
import types
import typing
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import pydantic
from django import forms
from django.utils.translation import gettext as _
from pydantic.fields import FieldInfo

from workflows.definitions.workflow import Workflow
from workflows.support.validation import explain

LONG_TEXT = 200


class InputForm(forms.Form):
    """`input` is what to start the run with, in JSON's own types, once the form is valid."""

    input: dict[str, Any]

    def __init__(self, model: type[pydantic.BaseModel] | None, data: Any, initial: dict[str, Any] | None) -> None:
        super().__init__(data, initial=initial if model else {"input": initial or None}, prefix="input")
        self.model = model
        if model is None:
            self.fields["input"] = forms.JSONField(
                label=_("Input"),
                required=False,
                help_text=_('Optional. JSON, such as {"order": 1042}.'),
                widget=forms.Textarea({"rows": 2}),
            )
        for name, info in (model.model_fields if model else {}).items():
            self.fields[info.validation_alias if isinstance(info.validation_alias, str) else name] = _field(name, info)

    def clean(self) -> None:
        if self.errors:
            return
        if self.model is None:
            self.input = self.cleaned_data["input"] or {}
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
        self.input = json.loads(pydantic.TypeAdapter(dict[str, Any]).dump_json(given))


def input_form(workflow: Workflow, data: Any = None, initial: dict[str, Any] | None = None) -> InputForm:
    return InputForm(workflow.input, data, initial)


class _Lines(forms.CharField):
    """A list, one item to a line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | None:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()] or None


def _field(name: str, info: FieldInfo) -> forms.Field:
    kind = _without_none(info.annotation)
    # A computed default, such as today's date, is left to each run: a schedule would keep the form's for ever.
    default = None if info.is_required() or info.default_factory else info.default
    options: dict[str, Any] = {
        "label": info.title or name.replace("_", " ").capitalize(),
        "help_text": info.description or "",
        "required": info.is_required(),
        "initial": default.value if isinstance(default, enum.Enum) else default,
    }
    if choices := _choices(kind):
        blank = [("", "")] if default is None else []
        pairs = [*blank, *((text, text) for text in choices)]
        return forms.TypedChoiceField(choices=pairs, coerce=choices.__getitem__, **options)
    if kind is bool:
        may_be_unset = default is None and not info.is_required()
        return (forms.NullBooleanField if may_be_unset else forms.BooleanField)(**{**options, "required": False})
    if kind is date:
        return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **options)
    if kind is datetime:
        return forms.DateTimeField(widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"), **options)
    if kind in (int, float, Decimal):
        return {int: forms.IntegerField, float: forms.FloatField, Decimal: forms.DecimalField}[kind](**options)
    if typing.get_origin(kind) is list and {str, int, float, Decimal, date} & set(typing.get_args(kind)):
        return _Lines(**{**options, "help_text": options["help_text"] or _("One to a line.")})
    container = typing.get_origin(kind) or kind
    if isinstance(container, type) and issubclass(container, list | dict | tuple | set | pydantic.BaseModel):
        initial = pydantic.TypeAdapter(Any).dump_python(default, mode="json")
        options |= {"initial": initial, "help_text": options["help_text"] or _("As JSON.")}
        return forms.JSONField(widget=forms.Textarea({"rows": 3}), **options)
    is_long = any((getattr(rule, "max_length", 0) or 0) > LONG_TEXT for rule in info.metadata)
    return forms.CharField(widget=forms.Textarea({"rows": 3}) if is_long else forms.TextInput(), **options)


def _without_none(kind: Any) -> Any:
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        others = [one for one in typing.get_args(kind) if one is not type(None)]
        return others[0] if len(others) == 1 else kind
    return kind


def _choices(kind: Any) -> dict[str, Any]:
    if typing.get_origin(kind) is typing.Literal:
        return {str(value): value for value in typing.get_args(kind)}
    if isinstance(kind, type) and issubclass(kind, enum.Enum):
        return {str(member.value): member.value for member in kind}
    return {}
