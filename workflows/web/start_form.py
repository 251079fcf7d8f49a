"""A workflow's start form, made from its input model."""

import json
from typing import Any

import pydantic
from django import forms
from django.utils.translation import gettext as _
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from workflows.definitions.workflow import Workflow
from workflows.support.validation import explain
from workflows.web.field_types import FieldType, field_types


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
            return
        for name, holds in field_types(model).items():
            info = model.model_fields[name]
            key = info.validation_alias if isinstance(info.validation_alias, str) else name
            self.fields[key] = _field(name, info, holds)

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


def _field(name: str, info: FieldInfo, holds: FieldType) -> forms.Field:
    # A computed default, such as today's date, is left to each run: a schedule would keep the form's for ever.
    default = None if info.is_required() or info.default_factory else info.default
    as_json = holds.choices or holds.name in ("array", "object")
    return holds.form_field(
        may_be_unset=default is None and not info.is_required(),
        label=info.title or name.replace("_", " ").capitalize(),
        help_text=info.description or "",
        required=info.is_required(),
        initial=to_jsonable_python(default, by_alias=False) if as_json else default,
    )
