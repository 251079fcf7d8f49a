"""Choosing each column's type. Nothing is guessed or lost without a note."""

import re
from dataclasses import dataclass, field

from workflows.sources.notes import Note, note
from workflows.sources.tables.conversions import Conversion, as_boolean, as_dates, as_numbers
from workflows.sources.tables.schema import Column, Reading
from workflows.sources.tables.shapes import Shapes

# A column is typed when this share of its values fit. Below it, but above a half, the user is told why not.
TYPED_SHARE = 0.9
NAMED_AS_CODE = re.compile(
    r"(?<![a-z])(id|no|code|sku|ref|zip|phone)(?![a-z])|(?-i:[a-z](No|Id|ID|Code))$|[號碼]$", re.I
)
# In these, 1.10 is not 1.1.
NAMED_AS_DOTTED = re.compile(r"(?:version|(?<![a-z])code|版本|年月|月份|[代編][號碼])$|^month$", re.I)


@dataclass
class Candidate:
    """A column, and the readings that fit it equally well: none for text, several if it is ambiguous."""

    name: str
    shapes: Shapes
    best: list[Conversion]
    forced: bool = False


@dataclass
class Typed:
    selected: list[tuple[Column, str]]
    notes: list[Note] = field(default_factory=list)


def consider(name: str, shapes: Shapes, reading: Reading | None) -> Candidate:
    if reading == "text" or (not reading and (not shapes.filled or shapes.only_words())):
        return Candidate(name, shapes, [])
    shapes.group()
    kind, _dash, detail = (reading or "").partition("-")
    only = reading if detail else None
    options: list[Conversion] = []
    if kind in ("", "date"):
        options += as_dates(shapes, only, name, forced=bool(reading))
    if kind in ("", "number") and not any(each.fitting >= shapes.values * TYPED_SHARE for each in options):
        options += as_numbers(shapes, only)
    if kind in ("", "boolean"):
        options += as_boolean(shapes, forced=bool(reading))
    winner = max(options, key=lambda each: each.fitting)
    best = [each for each in options if each.fitting == winner.fitting and each.reading[:4] == winner.reading[:4]]
    if not reading and (winner.fitting * 2 <= shapes.values or _is_code(name, shapes, winner)):
        best = []
    return Candidate(name, shapes, best if winner.fitting else best[:1], forced=bool(reading))


def _is_code(name: str, shapes: Shapes, winner: Conversion) -> bool:
    some_are_not_numbers = winner.reading == "number" and winner.fitting < shapes.values
    if winner.type == "DOUBLE" and NAMED_AS_DOTTED.search(name):
        return bool(shapes.one("count(*)", rf"regexp_matches({shapes.cell}, '\.\d*[1-9]')")[0]) or winner.codes
    return winner.codes or (some_are_not_numbers and bool(NAMED_AS_CODE.search(name)))


def decide(
    candidate: Candidate, settled: set[Reading], separator: str, numeric: bool, misfits_name: str, total_rows: list[int]
) -> Typed:
    """`settled` holds the readings that other columns of the table have proved."""
    name, shapes = candidate.name, candidate.shapes
    text = Typed([(Column(name=name), shapes.cell)])
    if not candidate.best:
        return text
    chosen = _choose(candidate, settled, separator, numeric)
    if not chosen:
        first = candidate.best[0]
        question = "day_or_month" if first.reading.startswith("date") else "decimal_or_thousands"
        text.notes.append(note(question, name, **shapes.first(shapes.having(first.debatable))))
        return text
    unit = chosen.units[0] if len(chosen.units) == 1 else ""
    typed = Typed([(Column(name=name, type=chosen.type, reading=chosen.reading, unit=unit), chosen.sql)])
    if count := shapes.values - chosen.fitting:
        misfit = shapes.misfit(chosen.sql)
        only_totals = count <= len(total_rows) and set(shapes.one("list(n)", misfit)[0]) <= set(total_rows)
        if not candidate.forced and not only_totals and chosen.fitting < shapes.values * TYPED_SHARE:
            text.notes.append(note("mixed_values", name, count=count, **shapes.first(misfit)))
            return text
        typed.selected.append((Column(name=misfits_name, misfits_of=name), f"if({misfit}, {shapes.cell}, NULL)"))
        typed.notes.append(note("misfits", name, count=count, kept=misfits_name, **shapes.first(misfit)))
    typed.notes += _explain(candidate, chosen)
    return typed


def _choose(candidate: Candidate, settled: set[Reading], separator: str, numeric: bool) -> Conversion | None:
    first, *others = candidate.best
    if not others:
        return first
    if first.reading.startswith("date"):
        dotted = all(re.search(r"\d\. ?\d+\.", shape.pattern) for shape in first.debatable)
        same = not candidate.shapes.one("count(*)", f"({first.sql}) IS DISTINCT FROM ({others[0].sql})")[0]
        if dotted or same:  # Nobody writes the month first with dots.
            first.reading = first.reading if dotted else "date"
            return first
    elif numeric:
        return first
    proved = [each for each in candidate.best if each.reading in settled]
    if len(proved) == 1:
        proved[0].assumed = proved[0].reading != "number-point"
        return proved[0]
    # Semicolons are what spreadsheets save where the comma is the decimal mark.
    if first.reading == "number-point" and separator != ";" and not proved:
        return first
    return None


def _explain(candidate: Candidate, chosen: Conversion) -> list[Note]:
    name, shapes = candidate.name, candidate.shapes
    notes = []
    assumed = chosen.assumed and not candidate.forced and chosen.debatable
    if shown := chosen.debatable if assumed else chosen.notable:
        example = f"{shapes.value} = (SELECT {shapes.value} FROM body WHERE {shapes.having(shown)} LIMIT 1)"
        value, result = shapes.one(f"any_value({shapes.cell}), any_value({chosen.sql})::VARCHAR", example)
        if result:
            notes.append(note("order_assumed" if assumed else "converted", name, value=value, result=result))
    if shapes.placeholders:
        values = ", ".join(f"“{shape.example}”" for shape in shapes.placeholders[:5])
        notes.append(note("placeholders", name, values=values, count=shapes.filled - shapes.values))
    if len(chosen.units) > 1:
        notes.append(note("mixed_units", name, units=", ".join(unit or "–" for unit in chosen.units)))
    if chosen.to_utc:
        notes.append(note("to_utc", name))
    return notes
