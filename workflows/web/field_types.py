"""From a pydantic model to form controls: what each field holds, and the control that suits it.

A start form makes a value of every control. An action's edit form keeps text, so that what is left alone stays exact.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]

LONG_TEXT = 200
SCALARS: dict[str, Any] = {
    "integer": forms.IntegerField,
    "number": forms.FloatField,
    "decimal": forms.DecimalField,
    "date": partial(forms.DateField, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d")),
    "date-time": partial(forms.DateTimeField, widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M")),
}


@dataclass(frozen=True)
class FieldType:
    # The JSON schema of each type that it may be, apart from None.
    options: list[Schema]
    optional: bool

    @property
    def schema(self) -> Schema:
        return self.options[0]

    @property
    def name(self) -> str:
        """Its format, such as "date", or else its JSON type."""
        return _name(self.schema)

    @property
    def choices(self) -> list[Any]:
        return [self.schema["const"]] if "const" in self.schema else self.schema.get("enum", [])

    @property
    def takes_text(self) -> bool:
        return any(option.get("type") == "string" for option in self.options)

    @property
    def items(self) -> Schema:
        return self.schema.get("items", {})

    @property
    def max_length(self) -> int:
        return self.schema.get("maxLength", 0)

    def form_field(self, *, may_be_unset: bool, **options: Any) -> forms.Field:
        """A control that gives a value of this type. `options` are those of any Django field."""
        if len(self.options) > 1:
            return forms.CharField(**options)
        if choices := {str(value): value for value in self.choices}:
            blank = [("", "")] if options["initial"] is None else []
            pairs = [*blank, *((text, text) for text in choices)]
            return forms.TypedChoiceField(choices=pairs, coerce=choices.__getitem__, **options)
        if self.name == "boolean":
            options["required"] = False
            return (forms.NullBooleanField if may_be_unset else forms.BooleanField)(**options)
        if self.name in SCALARS:
            return SCALARS[self.name](**options)
        of_scalars = _name(self.items) in ("string", "integer", "number", "decimal", "date")
        if self.schema.get("is_list") and of_scalars and "enum" not in self.items:
            options["help_text"] = options["help_text"] or _("One to a line.")
            return _Lines(**options)
        if self.name in ("array", "object"):
            options["help_text"] = options["help_text"] or _("As JSON.")
            return forms.JSONField(widget=forms.Textarea({"rows": 3}), **options)
        is_long = self.name == "string" and self.max_length > LONG_TEXT
        return forms.CharField(widget=forms.Textarea({"rows": 3}) if is_long else forms.TextInput(), **options)


def field_types(model: type[BaseModel]) -> dict[str, FieldType]:
    whole = model.model_json_schema(by_alias=False, schema_generator=_ForForms)

    def resolved(schema: Schema) -> Schema:
        return whole.get("$defs", {}).get(schema.get("$ref", "").rpartition("/")[2], schema)

    types = {}
    for name in model.model_fields:
        schema = resolved(whole).get("properties", {}).get(name, {})
        options = [resolved(option) for option in schema.get("anyOf", schema.get("oneOf", [schema]))]
        given = [option for option in options if option.get("type") != "null"]
        types[name] = FieldType(given or [{}], optional=given != options)
    return types


def _name(schema: Schema) -> str:
    return schema.get("format") or schema.get("type", "")


class _ForForms(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> Schema:
        """Text, which keeps all of its digits."""
        return {"type": "string", "format": "decimal"}

    def list_schema(self, schema: Any) -> Schema:
        """JSON alone can't tell a list from a set or a tuple."""
        return super().list_schema(schema) | {"is_list": True}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


class _Lines(forms.CharField):
    """A list, one item to a line."""

    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | None:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()] or None
