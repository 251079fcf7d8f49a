"""The answers to each of an import's doubts. An answer is a correction, so the page and the API give it alike."""

from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from workflows.sources.notes import Note
from workflows.sources.tables.schema import Column
from workflows.sources.text import ENCODINGS

TYPE_LABELS = {
    "text": gettext_lazy("Text"),
    "number": gettext_lazy("Number"),
    "number-point": gettext_lazy("Number, like 1,234.5"),
    "number-comma": gettext_lazy("Number, like 1.234,5"),
    "number-crore": gettext_lazy("Number, with Cr for crore"),
    "date": gettext_lazy("Date"),
    "date-dmy": gettext_lazy("Date, day first"),
    "date-mdy": gettext_lazy("Date, month first"),
    "date-ymd": gettext_lazy("Date, year first"),
    "date-roc": gettext_lazy("Date, ROC year"),
    "boolean": gettext_lazy("True or false"),
}
TYPE_CHOICES = {
    "day_or_month": ("date-dmy", "date-mdy"),
    "decimal_or_thousands": ("number-point", "number-comma"),
    "number_or_date": ("number", "date"),
    "number_or_code": ("number", "text"),
}
MOST_ANSWERS = 12


@dataclass
class Answer:
    label: str
    correction: dict[str, Any]


def answers_to(note: Note, columns: list[Column]) -> list[Answer]:
    if note.level == "info":
        return [Answer(_("Read the hidden sheets too"), {"hidden_sheets": True})] * (note.code == "hidden_sheets")
    as_it_is = Answer(_("It is right as it is"), {"accepted": [note.key]})
    file = {"file": note.file} if note.file else {}
    leave_out = Answer(_("Leave these rows out"), {"drop_rows": note.lines, **file})

    def types(*readings: str) -> list[Answer]:
        return [Answer(str(TYPE_LABELS[each]), {"types": {note.column: each}}) for each in readings]

    match note.code:
        case code if code in TYPE_CHOICES:
            return types(*TYPE_CHOICES[code])
        case "order_assumed":
            dated = any(each.name == note.column and each.reading.startswith("date") for each in columns)
            return types(
                *(("date-dmy", "date-mdy", "date-ymd", "date-roc") if dated else ("number-point", "number-comma"))
            )
        case "credit_or_crore":
            return [Answer(_("It means a credit"), {"types": {note.column: "number-point"}}), *types("number-crore")]
        case "mixed_values":
            return types(*filter(None, [str(note.values.get("reading", "")), "text"]))
        case "misfits" | "mixed_units":
            return [as_it_is, *types("text")]
        case "totals" | "headings" if note.lines:
            return [leave_out, Answer(_("They are records"), {"keep_rows": note.lines, **file})]
        case "totals":
            return [
                Answer(_("Leave these rows out"), {"totals": "drop"}),
                Answer(_("They are records"), {"totals": "keep"}),
            ]
        case "no_header" | "header_unsure":
            return [
                Answer(_("It is the header"), {"header_row": note.values["row"]}),
                Answer(_("It is data"), {"header_row": 0}),
            ]
        case "same_header":
            return [Answer(_("One table"), {"joined": True}), Answer(_("Separate tables"), {"joined": False})]
        case "short_rows":
            *middle, _last = [each for each in columns if not each.misfits_of]
            gaps = [Answer(each.name, {"missing_cells": {note.lines[0]: each.letter}, **file}) for each in middle]
            return [*gaps[:MOST_ANSWERS], Answer(_("Only the last"), {"keep_rows": note.lines, **file}), leave_out]
        case "long_rows":
            return [leave_out, as_it_is]
        case "which_separator":
            return [Answer(_("It separates the cells"), {"separator": note.values["mark"], **file}), as_it_is]
        case "which_encoding":
            choices = str(note.values["choices"]).split()
            return [Answer(ENCODINGS.get(each, each), {"encoding": each, **file}) for each in choices]
    return [as_it_is]
