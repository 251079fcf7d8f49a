"""A form that edits something stored, and never undoes a change made while it was open."""

import json
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

from django import forms
from django.db.models import Model, QuerySet
from django.http import QueryDict
from django.utils.translation import gettext as _

from workflows.support.refusals import Conflict
from workflows.web.forms import Form


class EditForm(Form):
    """`initial` must hold what is stored now, as the values that cleaning gives.

    The hidden field `seen` remembers what the form was opened with. A field that only someone else has changed since
    keeps their value. One that both changed is an error, which saving once more overrides. `also` holds whatever else
    saving would overwrite, by its label.
    """

    seen = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, also: Mapping[Any, Any] | None = None, **options: Any) -> None:
        super().__init__(*args, **options)
        self.also = dict(also or {})
        self.is_stale = False
        self.fields["seen"].initial = lambda: json.dumps(self._marks(), separators=(",", ":"))

    def _clean_form(self) -> None:
        seen, now = _read(self.cleaned_data.pop("seen", "")), self._marks()
        contested = {}
        for name in (name for name, mark in now.items() if seen.get(name, mark) != mark):
            typed = _mark(self.cleaned_data[name]) if name in self.cleaned_data else None
            if typed == seen[name]:
                self.cleaned_data[name] = self.initial[name]
            elif typed != now[name]:
                contested[name] = self[name].label if name in self.fields else list(self.also)[int(name)]
        if contested:
            self._refuse(contested, {**seen, **{name: now[name] for name in contested}})
        super()._clean_form()  # type: ignore[misc]

    def _marks(self) -> dict[str, str]:
        stored = {name: self.initial[name] for name in self.fields if name in self.initial}
        stored |= {str(number): value for number, value in enumerate(self.also.values())}
        return {name: _mark(value) for name, value in stored.items()}

    def _refuse(self, contested: dict[str, Any], seen: dict[str, str]) -> None:
        self.is_stale, self.error_status = True, Conflict.status
        self.data = self.data.copy() if isinstance(self.data, QueryDict) else dict(self.data)
        self.data[self.add_prefix("seen")] = json.dumps(seen)
        message = _(
            "Nothing was saved, because this was changed while you had it open: %(fields)s. "
            "Open the page afresh to see that change, or save again to replace it."
        )
        self.add_error(None, message % {"fields": ", ".join(map(str, contested.values()))})

    @property
    def changes(self) -> dict[str, Any]:
        """`cleaned_data` without what is stored already, so that saving it can't undo even a change made just now."""
        now = self._marks()
        return {name: value for name, value in self.cleaned_data.items() if _mark(value) != now.get(name)}


def _read(text: str) -> dict[str, str]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return {}


def _mark(value: Any) -> str:
    return sha256(ascii(_plain(value)).encode()).hexdigest()[:10]


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | set | QuerySet):
        return sorted(map(_plain, value)) or ""
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True, default=str)
    value = value.pk if isinstance(value, Model) else value
    return "" if value is None else str(value).replace("\r\n", "\n").strip()
