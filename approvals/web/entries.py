"""Editing one entry of an object, such as a tool's argument, whose schema someone else wrote."""

import json
from typing import Any

from django import forms
from django.utils.dateparse import parse_date
from django.utils.translation import gettext as _

from workflows.web.field_types import FieldType, Schema, ValueField

JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array"}


class Entry(ValueField):
    """Its text is taken exactly as typed. Its control can always show the value, or saving would change it unasked."""

    def __init__(self, name: str, given: dict[str, Any], holds: FieldType | None, whole: Schema) -> None:
        self.name, self.given, value = name, given, given.get(name)
        option = _fitting(holds.options if holds else [], value)
        option |= {"is_list": option.get("type") == "array"}
        is_needed = isinstance(required := whole.get("required"), list) and name in required
        optional = bool(holds and (holds.optional or not is_needed))
        own = whole.get("properties", {}).get(name)
        about = _about(option | (own if isinstance(own, dict) else {}))
        super().__init__(FieldType([option], optional), value, label=name, required=False, help_text=about)

    def control(self) -> forms.Widget:
        widget = super().control()
        if self.is_text and isinstance(widget, forms.TextInput) and self.holds.name != "date":
            widget = forms.Textarea({"rows": 2})
        widget.attrs |= {"class": "code", "spellcheck": "false"}
        return widget

    def to_python(self, value: str | None) -> Any:
        """A browser can't say which line ending was meant, so a text that had only CRLF keeps it."""
        if value in (choices := {self.prepare_value(each): each for each in self.holds.choices}):
            return self.initial if value == self.text else choices[value]
        typed = super().to_python(value)
        had_crlf = isinstance(self.initial, str) and 0 < self.initial.count("\r\n") == self.initial.count("\n")
        return typed.replace("\n", "\r\n") if had_crlf and typed and typed != self.initial else typed

    def put(self, entries: dict[str, Any], typed: str) -> None:
        """One that is left empty, and may be, is left out."""
        entries[self.name] = self.clean(typed)
        if entries[self.name] is None and self.given.get(self.name, "") is not None:
            del entries[self.name]


def _fitting(options: list[Schema], value: Any) -> Schema:
    """Of the types that it may be, the one to edit it as."""
    choices = [FieldType([option]).choices for option in options]
    if options and all(each and isinstance(each, list) for each in choices):
        options = [{**options[0], "enum": [one for each in choices for one in each if one is not None]}]
        options[0].pop("const", None)
    elif len(options) > 1:
        options = [option for option, each in zip(options, choices, strict=True) if not each]
    plain = {"type": JSON_TYPES.get(type(value), "object")}
    return dict(next((option for option in options if value is None or _shows(option, value)), plain))


def _shows(option: Schema, value: Any) -> bool:
    if "enum" in option:
        return value in option["enum"]
    if option.get("format") == "date":
        return isinstance(value, str) and _is_a_date(value)
    return {"integer": "number"}.get(name := str(option.get("type")), name) == JSON_TYPES.get(type(value), "object")


def _is_a_date(text: str) -> bool:
    try:
        return str(parse_date(text)) == text
    except ValueError:
        return False


def _about(schema: Schema) -> str:
    default = json.dumps(schema.get("default"), ensure_ascii=False)
    usually = _("Its default is %(value)s.") % {"value": default[:200]} if default != "null" else ""
    return f"{schema.get('description') or ''} {usually}".strip()
