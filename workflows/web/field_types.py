"""From a pydantic model to form controls: what each field holds, and the control that reads it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

Schema = dict[str, Any]

NUMBERS = ("integer", "number", "decimal")


@dataclass(frozen=True)
class FieldType:
    # The JSON schema of each type that it may be, apart from None.
    options: list[Schema]
    optional: bool = False

    @property
    def schema(self) -> Schema:
        return self.options[0]

    @property
    def name(self) -> str:
        """Its format, such as "date", or else its JSON type."""
        return self.schema.get("format") or self.schema.get("type", "")

    @property
    def choices(self) -> list[Any]:
        return [self.schema["const"]] if "const" in self.schema else self.schema.get("enum", [])

    @property
    def takes_text(self) -> bool:
        return any(option.get("type") == "string" for option in self.options)

    @property
    def holds_files(self) -> bool:
        return "file" in (self.name, self.schema.get("items", {}).get("format"))

    @property
    def item(self) -> "FieldType | None":
        """What it is a list of, if those are plain values that can be typed one after another."""
        item = FieldType([self.schema.get("items", {})])
        return item if self.schema.get("is_list") and (item.takes_text or item.name in NUMBERS) else None


class ValueField(forms.Field):
    """Shows a value of JSON's own types as text, and reads it back. Whether it is a good value is for pydantic to say.

    A value whose text was left alone comes back exactly as it was.
    """

    separator = "\n"
    long_text = 200

    def __init__(self, holds: FieldType, initial: Any, **options: Any) -> None:
        self.holds = holds
        self.is_text = isinstance(initial, str) or holds.takes_text or (initial is None and not holds.name)
        self.is_list = bool(holds.item) and all(self.split(str(item)) == [str(item)] for item in initial or [])
        self.text = self.prepare_value(initial) or ""
        super().__init__(initial=initial, widget=self.control(), **options)

    def split(self, typed: str) -> list[str]:
        return [line.strip() for line in typed.splitlines() if line.strip()]

    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        if self.is_list:
            return self.separator.join(map(str, value))
        return json.dumps(value, ensure_ascii=False, indent=2)

    def to_python(self, value: str | None) -> Any:
        typed = _unix(value or "")
        if typed == _unix(self.text):
            return self.initial
        if self.holds.optional and not typed.strip():
            return None
        if self.is_text:
            return typed if isinstance(self.widget, forms.Textarea) else typed.strip()
        if self.is_list and (item := self.holds.item):
            return [part if item.takes_text else self._parse(part, item) for part in self.split(typed)]
        return self._parse(typed, self.holds)

    def _parse(self, typed: str, holds: FieldType) -> Any:
        if typed in (choices := {self.prepare_value(choice): choice for choice in holds.choices}):
            return choices[typed]
        try:
            if holds.name in NUMBERS:
                return int(typed) if typed.strip().lstrip("-").isdigit() else forms.FloatField().clean(typed)
            return json.loads(typed)
        except (ValueError, RecursionError, forms.ValidationError):
            words = _("%(field)s must be a number.") if holds.name in NUMBERS else _("%(field)s must be JSON.")
            raise forms.ValidationError(words % {"field": self.label}) from None

    def control(self) -> forms.Widget:
        if self.holds.choices:
            return self.select((self.prepare_value(choice), choice) for choice in self.holds.choices)
        if self.holds.name == "boolean":
            return self.select([("true", _("Yes")), ("false", _("No"))])
        if self.holds.name == "date":
            return forms.TextInput({"type": "date"})
        has_lines = "\n" in self.separator if self.is_list else self.holds.name in ("array", "object")
        is_long = self.holds.schema.get("maxLength", 0) > self.long_text or len(self.text) > 120
        if has_lines or is_long or "\n" in _unix(self.text):
            return forms.Textarea({"rows": min(max(self.text.count("\n") + 2, 4), 24)})
        return forms.TextInput()

    def select(self, choices: Iterable[tuple[str, Any]]) -> forms.Select:
        return forms.Select(choices=[("", "")] * (self.holds.optional or not self.text) + list(choices))


def field_types(model: type[BaseModel]) -> dict[str, FieldType]:
    types = property_types(model.model_json_schema(by_alias=False, schema_generator=_ForForms))
    return {name: types.get(name, FieldType([{}])) for name in model.model_fields}


def property_types(whole: Schema) -> dict[str, FieldType]:
    """Of any JSON Schema of an object."""

    def resolved(schema: Any) -> Schema:
        if not isinstance(schema, dict):
            return {}
        shared = whole.get("$defs") or whole.get("definitions") or {}
        found = shared.get(schema.get("$ref", "").rpartition("/")[2], schema)
        return found if isinstance(found, dict) else {}

    def each_type(schema: Schema) -> list[Schema]:
        schema = schema if isinstance(schema.get("items", {}), dict) else schema | {"items": {}}
        return [schema | {"type": one} for one in schema["type"]] if isinstance(schema.get("type"), list) else [schema]

    types = {}
    for name, entry in resolved(whole).get("properties", {}).items():
        schema = resolved(entry)
        listed = schema.get("anyOf") or schema.get("oneOf") or [schema]
        options = [option for each in listed for option in each_type(resolved(each))]
        given = [option for option in options if option.get("type") != "null"]
        types[name] = FieldType(given or [{}], optional=given != options)
    return types


class _ForForms(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> Schema:
        """Text, which keeps all of its digits."""
        return {"type": "string", "format": "decimal"}

    def list_schema(self, schema: Any) -> Schema:
        """JSON alone can't tell a list from a set or a tuple."""
        return super().list_schema(schema) | {"is_list": True}

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Schema:
        return {}


def _unix(text: str) -> str:
    """Browsers send every line break as CRLF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
