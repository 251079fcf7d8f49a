"""What the pages' forms share."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.db.models import Q
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from pydantic import BaseModel, ValidationError

from workflows.support.refusals import Conflict, Invalid
from workflows.support.validation import explain


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to. Unlike `request.POST or None`, an empty post gets its errors shown."""
    return request.POST if request.method == "POST" else None


class Form(forms.Form):
    error_status = Invalid.status

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """A refusal goes into the form, so that the page keeps what was typed."""
        try:
            yield
        except (Conflict, Invalid) as refusal:
            self.add_error(None, str(refusal))
            self.error_status = refusal.status

    def validated(self, model: type[BaseModel], given: dict[str, Any]) -> Any:
        """For `clean`. What the model finds wrong becomes the form's errors."""
        try:
            return model.model_validate(given)
        except ValidationError as error:
            for problem in error.errors():
                self.add_error(None, explain(problem))

    @property
    def problems(self) -> list[str]:
        """For a preview, which stands apart from the fields."""
        return [f"{field.label}: {field.errors[0]}" for field in self if field.errors]

    @property
    def status(self) -> int:
        """For the page that shows this form."""
        return self.error_status if self.errors else 200


class Lines(forms.CharField):
    def to_python(self, value: Any) -> str:
        # Browsers submit every line break as CRLF.
        return (super().to_python(value) or "").replace("\r\n", "\n")


class Sql(Lines):
    def __init__(self, *, rows: int, **options: Any) -> None:
        code = forms.Textarea({"rows": rows, "spellcheck": "false", "autocapitalize": "off", "class": "sql"})
        super().__init__(widget=code, **options)


class Addresses(forms.CharField):
    widget = forms.TextInput({"inputmode": "email", "autocapitalize": "off"})


@cache
def zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(available_timezones() - {"localtime", "Factory"})]


class Day(forms.DateField):
    """One end of a search's range of days."""

    widget = forms.DateInput({"type": "date"}, format="%Y-%m-%d")

    def validate(self, value: date | None) -> None:
        if value and not 1970 <= value.year < 9999:
            raise forms.ValidationError(self.error_messages["invalid"])


def on_days(field: str, wanted: dict[str, Any]) -> Q:
    """The rows whose time is on or between the days `since` and `until`, in the reader's zone."""
    edges = {"gte": wanted["since"], "lt": wanted["until"] and wanted["until"] + timedelta(days=1)}
    zone = timezone.get_current_timezone()
    return Q(*((f"{field}__{test}", datetime.combine(day, time(), zone)) for test, day in edges.items() if day))
