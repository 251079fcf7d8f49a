"""Words that several pages share."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

PRESET_REASONS = [
    _("Wrong recipient"),
    _("The figures are wrong"),
    _("The wording needs work"),
    _("Duplicate"),
    _("No longer needed"),
]

_FIELDS = {
    "to": pgettext_lazy("email", "To"),
    "from": pgettext_lazy("email", "From"),
    "cc": _("Cc"),
    "subject": _("Subject"),
    "body": _("Body"),
    "title": _("Title"),
    "notes": _("Notes"),
    "due": _("Due"),
    "priority": _("Priority"),
    "assignee": _("Assignee"),
    "status": _("Status"),
    "endpoint": _("Endpoint"),
}

_VALUES = {
    "high": _("High"),
    "normal": _("Normal"),
    "low": _("Low"),
    "open": pgettext_lazy("task", "Open"),
    "done": _("Done"),
}


def field_label(name: str) -> Any:
    return _FIELDS.get(name) or name.replace("_", " ").capitalize()


def choice_label(value: Any) -> Any:
    return _VALUES.get(str(value), value)
