from datetime import time
from typing import Any

from django import forms
from django.utils.dates import WEEKDAYS_ABBR
from django.utils.translation import gettext_lazy as _

from workflows.support.refusals import Invalid
from workflows.triggers.schedules import times, timetable
from workflows.web.edit_form import EditForm
from workflows.web.forms import zones


class ScheduleForm(EditForm):
    prefix = "schedule"
    DEFAULTS: dict[str, Any] = {"at": time(7), "days": ["1"], "day": "1"}

    title = forms.CharField(label=_("Name"), required=False, max_length=200, help_text=_("Optional."))
    repeat = forms.ChoiceField(
        label=_("Repeat"),
        initial="weekdays",
        choices=[
            ("weekdays", _("Weekdays")),
            ("daily", _("Every day")),
            ("weekly", _("Chosen days of the week")),
            ("monthly", _("Once a month")),
            ("hourly", _("Every hour")),
            ("cron", _("Cron")),
        ],
    )
    at = forms.TimeField(
        label=_("Time"), initial=DEFAULTS["at"], required=False, widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    days = forms.MultipleChoiceField(
        label=_("Days"),
        initial=DEFAULTS["days"],
        required=False,
        choices=[(str(index + 1), name) for index, name in WEEKDAYS_ABBR.items()],
        widget=forms.CheckboxSelectMultiple,
    )
    day = forms.ChoiceField(
        label=_("Day of the month"),
        required=False,
        choices=[*((str(day), str(day)) for day in range(1, 32)), ("L", _("The last day"))],
        help_text=_("A month that lacks the day is passed over."),
    )
    cron = forms.CharField(
        label=_("Cron expression"),
        initial="0 7 * * 1-5",
        required=False,
        help_text=_("Minute, hour, day, month and weekday."),
    )
    time_zone = forms.ChoiceField(label=_("Time zone"), choices=zones)
    email_result = forms.BooleanField(label=_("Email me the result"), initial=True, required=False)
    may_overlap = forms.BooleanField(label=_("Start even if the run before has not finished"), required=False)

    def clean(self) -> None:
        data, repeat = self.cleaned_data, self.cleaned_data.get("repeat")
        needed = {"weekly": ["at", "days"], "monthly": ["at", "day"], "hourly": [], "cron": ["cron"]}
        for name in needed.get(repeat or "", ["at"]):
            if not data.get(name) and name not in self.errors:
                self.add_error(name, self.fields[name].error_messages["required"])
        if self.errors:
            return
        if repeat in times.PLAIN:
            data["cron"] = times.to_cron(repeat, data["at"], data["days"], data["day"])
        try:
            data["cron"] = times.checked("@hourly" if repeat == "hourly" else data["cron"])
        except Invalid as error:
            self.add_error("cron", str(error))

    @property
    def terms(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in timetable.EDITABLE}
