"""A form for any kind's payload, drawn from its fields. It only turns text into values: `drafts.check` judges them."""

from copy import deepcopy
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from approvals.kinds import addresses
from approvals.kinds.base import Kind
from approvals.proposals import drafts
from approvals.web.entries import Entry
from approvals.web.words import choice_label, field_label
from workflows.files.file import BadFile, File, check_size, to_json
from workflows.support.refusals import Invalid
from workflows.web.field_types import NUMBERS, FieldType, ValueField, field_types, property_types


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
            return forms.Select(
                choices=[(one, one or _("As usual")) for one in dict.fromkeys([*self.choices, self.text])]
            )
        if self.holds.choices:
            return self.select((self.prepare_value(choice), choice_label(choice)) for choice in self.holds.choices)
        return super().control()


class FilesWidget(forms.Widget):
    template_name = "approvals/files_field.html"

    def __init__(self, files: list[Any], takes_many: bool) -> None:
        super().__init__()
        self.shown = {"files": files, "takes_many": takes_many}

    def get_context(self, *args: Any) -> dict[str, Any]:
        return {"widget": super().get_context(*args)["widget"] | self.shown}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> tuple[list[str], list[Any]]:
        return data.getlist(f"{name}-remove"), files.getlist(name) if files else []


class FilesEditor(forms.Field):
    """Files are kept unless they are ticked, and uploads are added. A field of one file takes the last of them."""

    def __init__(self, name: str, value: Any, holds: FieldType) -> None:
        self.takes_many = holds.name == "array"
        self.files = (value or []) if self.takes_many else [*filter(None, [value])]
        super().__init__(label=field_label(name), required=False, widget=FilesWidget(self.files, self.takes_many))

    def clean(self, value: tuple[list[str], list[Any]]) -> Any:
        removed, uploads = value
        files = [file for place, file in enumerate(self.files) if str(place) not in removed]
        try:
            for upload in uploads:
                check_size(upload.name, upload.size)
                files.append(to_json(File(upload.name, upload.read())))
        except BadFile as error:
            raise forms.ValidationError(str(error)) from None
        return files if self.takes_many else next(reversed(files), None)


class PayloadForm(forms.Form):
    prefix = "payload"

    def __init__(self, model: Kind, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files)
        self.payload = payload = drafts.dump(model)
        types = field_types(type(model))
        offered = {name: choices for name, choices in model._editable().items() if name in payload}
        self._entries: dict[str, str] = {}
        for name, schema in model._schemas().items():
            offered.pop(name)
            described = property_types(schema)
            for key in dict.fromkeys([*described, *payload[name]]):
                self.fields[f"{name}.{key}"] = Entry(key, payload[name], described.get(key), schema)
                self._entries[f"{name}.{key}"] = name
        for name, choices in offered.items():
            given = name, payload[name], types[name]
            self.fields[name] = FilesEditor(*given) if types[name].holds_files else Editor(*given, choices)
        # A card of the kind's own says in words what its locked fields mean.
        shown = model.locked_fields if model.card_template == Kind.card_template or self._entries else ()
        self.locked = {name: payload[name] for name in shown if payload.get(name)}

    def edited(self) -> dict[str, Any]:
        """A field that was not sent keeps its value."""
        payload = deepcopy(self.payload)
        try:
            for one in (one for one in self if one.data is not None):
                if isinstance(one.field, Entry):
                    one.field.put(payload[self._entries[one.name]], one.data)
                else:
                    payload[one.name] = one.field.clean(one.data)
        except forms.ValidationError as error:
            raise Invalid(error.messages[0]) from None
        return payload
