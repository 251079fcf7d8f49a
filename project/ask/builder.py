"""The query builder: a table, filters, a grouping and a measure, turned into SQL that a person can read."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from project.ask.forms import AskingForm
from project.flows.ask.checker.grids import IN_PERCENT
from project.flows.ask.records import LONGEST_QUESTION
from project.flows.phrases import in_full
from workflows.sources.sql.literals import identifier, literal
from workflows.sources.tables.schema import Column

FILTERS = (1, 2)
TESTS = {
    "is": ("{column} = {value}", _("is"), _("%(column)s is %(value)s")),
    "not": ("{column} IS DISTINCT FROM {value}", _("is not"), _("%(column)s is not %(value)s")),
    "has": ("contains(lower({column}::VARCHAR), lower({value}))", _("contains"), _("%(column)s contains %(value)s")),
    "min": ("{column} >= {value}", _("is at least, or from"), _("%(column)s ≥ %(value)s")),
    "max": ("{column} <= {value}", _("is at most, or until"), _("%(column)s ≤ %(value)s")),
    "empty": ("{column} IS NULL", _("is empty"), _("%(column)s is empty")),
}
GRAINS = {
    "day": ("{}::DATE", _("%(column)s, by day")),
    "week": ("date_trunc('week', {})::DATE", _("%(column)s, by week")),
    "month": ("strftime({}, '%Y-%m')", _("%(column)s, by month")),
    "year": ("strftime({}, '%Y')", _("%(column)s, by year")),
}
MEASURES = {
    "sum": ("sum({})", _("Sum of %(column)s")),
    "mean": ("avg({})", _("Average of %(column)s")),
    "min": ("min({})", _("Lowest %(column)s")),
    "max": ("max({})", _("Highest %(column)s")),
    "distinct": ("count(DISTINCT {})", _("Different values of %(column)s")),
}


def is_dated(column: Column) -> bool:
    return column.type in ("DATE", "TIMESTAMP")


def is_numeric(column: Column) -> bool:
    return column.reading.startswith("number")


class BuilderForm(AskingForm):
    """A choice that concerns a column is written `how:column`."""

    table = forms.ChoiceField(label=_("Table"))
    measure = forms.ChoiceField(label=_("Measure"))
    group = forms.ChoiceField(label=_("Group by"), required=False)

    def __init__(self, tables: Mapping[str, list[Column]], data: Any = None, initial: Any = None) -> None:
        super().__init__(data, initial=initial)
        self.chosen = data or initial or {}
        columns = tables.get(self.chosen.get("table", "")) or next(iter(tables.values()), [])
        self.columns = {column.name: column for column in columns}
        self.measures = {"count": _("Number of rows"), "rows": _("The rows themselves")} | {
            f"{how}:{column.name}": words % {"column": column.name}
            for how, (_sql, words) in MEASURES.items()
            for column in columns
            if how == "distinct" or is_numeric(column)
        }
        self.groups: dict[str, Any] = {"": _("No grouping")}
        for column in columns:
            grains = {f"{how}:{column.name}": words % {"column": column.name} for how, (_sql, words) in GRAINS.items()}
            self.groups |= grains if is_dated(column) else {f"value:{column.name}": column.name}
        for name, choices in [("table", {n: n for n in tables}), ("measure", self.measures), ("group", self.groups)]:
            self.fields[name].choices = choices  # type: ignore[attr-defined]
        for number in FILTERS:
            self._add_filter(number)
        # A live update keeps the choice made in a field of the same id, which must not outlast its table.
        place = list(tables).index(self.chosen["table"]) if self.chosen.get("table") in tables else 0
        for name in self.fields.keys() - {"table"}:
            self.fields[name].widget.attrs["id"] = f"{name}-{place}"

    def _add_filter(self, number: int) -> None:
        names = {"": _("No filter"), **{name: name for name in self.columns}}
        tests = {name: label for name, (_sql, label, _words) in TESTS.items()}
        value = forms.TextInput({"list": f"samples{number}", "autocomplete": "off"})
        label = _("Filter") if number == 1 else _("Second filter")
        self.fields[f"column{number}"] = forms.ChoiceField(label=label, choices=names, required=False)
        self.fields[f"test{number}"] = forms.ChoiceField(label=_("Comparison"), choices=tests, required=False)
        self.fields[f"value{number}"] = forms.CharField(label=_("Value"), max_length=500, required=False, widget=value)

    def filters(self) -> list[dict[str, Any]]:
        """For drawing: a filter appears once the one before it has a column."""
        rows = []
        for number in FILTERS:
            column = self.columns.get(self.chosen.get(f"column{number}", ""))
            fields = [self[f"{name}{number}"] for name in (("column", "test", "value") if column else ("column",))]
            samples = [_sample(column, each) for each in column.samples] if column else []
            rows.append({"number": number, "fields": fields, "samples": samples})
            if not (column or self.chosen.get(f"column{number + 1}")):
                break
        return rows

    def clean(self) -> None:
        self.conditions: list[tuple[str, str]] = []
        if self.cleaned_data.get("measure") == "rows" and self.cleaned_data.get("group"):
            self.add_error("group", _("Choose a measure, such as the number of rows, to group by this."))
        for number in FILTERS:
            name, test, value = (self.cleaned_data.get(f"{each}{number}", "") for each in ("column", "test", "value"))
            try:
                if name:
                    self.conditions.append(_condition(self.columns[name], test or "is", value))
            except forms.ValidationError as error:
                self.add_error(f"value{number}", error)

    @property
    def input(self) -> dict[str, Any]:
        table, measure, group = (self.cleaned_data[name] for name in ("table", "measure", "group"))
        how, _colon, name = measure.partition(":")
        selected = {"count": 'count(*) AS "rows"', "rows": "*"}.get(measure)
        selected = selected or f"{MEASURES[how][0].format(identifier(name))} AS {identifier(f'{how}_{name}')}"
        title, ending = [f"{table}: {self.measures[measure]}"], []
        if group:
            grain, _colon, name = group.partition(":")
            by = f'{GRAINS[grain][0].format(identifier(name))} AS "{grain}"' if grain in GRAINS else identifier(name)
            selected, ending = f"{by}, {selected}", [f"GROUP BY 1 ORDER BY {'1' if grain in GRAINS else '2 DESC, 1'}"]
            title.append(self.groups[group] if grain in GRAINS else _("by %(column)s") % {"column": name})
        where = [f"WHERE {' AND '.join(sql for sql, _words in self.conditions)}"] if self.conditions else []
        return {
            "question": " · ".join([*title, *(words for _sql, words in self.conditions)])[:LONGEST_QUESTION],
            "sql": "\n".join([f"SELECT {selected}", f"FROM {identifier(table)}", *where, *ending]),
        }


def _sample(column: Column, value: Any) -> str:
    """As it would be typed into a filter."""
    if not is_numeric(column):
        return str(value)[: 10 if is_dated(column) else None]
    return f"{in_full((Decimal(str(value)) * 100).normalize())}%" if column.unit == "%" else in_full(value)


def _condition(column: Column, test: str, text: str) -> tuple[str, str]:
    template, _label, words = TESTS[test]
    name, value = identifier(column.name), literal(text)
    if test != "empty" and not text:
        raise forms.ValidationError(_("Give a value to compare with."))
    if test not in ("has", "empty") and is_dated(column):
        problem = _("Write the date like 2026-03-31.")
        day = forms.DateField(input_formats=["%Y-%m-%d", "%Y/%m/%d"], error_messages={"invalid": problem}).clean(text)
        name, value = f"{name}::DATE", literal(day)
    elif test not in ("has", "empty") and is_numeric(column):
        problem = _("Write the number like 1234.5, with no separators.")
        is_percent = column.unit == "%" or bool(IN_PERCENT.search(column.name))
        digits = text.rstrip("%％ ") if is_percent else text
        number = forms.DecimalField(max_digits=36, error_messages={"invalid": problem, "required": problem}).clean(
            digits
        )
        value = in_full(number.scaleb(-2) if column.unit == "%" else number)
        text = in_full(number) + "%" * (column.unit == "%" or digits != text)
    elif test == "has" and column.type == "DOUBLE":  # As it is shown: 0.573 as 57.3%, and 7e-05 as 0.00007.
        scale, sign = (" * 100", " || '%'") if column.unit == "%" else ("", "")
        name = f"(rtrim(rtrim(printf('%.8f', {name}{scale}), '0'), '.'){sign})"
    return template.format(column=name, value=value), words % {"column": column.name, "value": text}
