"""Choosing each column's type. Its values decide, and its name only breaks a tie. Nothing is guessed unremarked."""

import re
from dataclasses import dataclass, field
from datetime import date

from workflows.sources.notes import Note, note
from workflows.sources.tables.conversions import Conversion, as_boolean, as_dates, as_numbers
from workflows.sources.tables.names import suggested_by
from workflows.sources.tables.numbers import RUPEE, is_currency
from workflows.sources.tables.schema import Column, Reading
from workflows.sources.tables.shapes import Shapes

# A column is typed when this share of its values fit. Below it, but above a half, the user is told why not.
TYPED_SHARE = 0.9
# Numbers that would be dates in these years may have been dates.
LIKELY_YEARS = (1950, 2040)
# What exports write for “no date”, and for “never”: the last day that a spreadsheet has.
NO_DATES = "('0', '2958465', '99991231', '99999999')"


@dataclass
class Candidate:
    """A column, and the readings that fit it equally well: none for text, several if it is ambiguous."""

    name: str
    shapes: Shapes
    best: list[Conversion]
    forced: bool = False
    question: Note | None = None

    def holds(self, kind: str) -> bool:
        return bool(self.best) and self.best[0].reading.startswith(kind)

    @property
    def misfits(self) -> int:
        return self.shapes.values - self.best[0].fitting if self.best else 0


@dataclass
class Typed:
    selected: list[tuple[Column, str]]
    notes: list[Note] = field(default_factory=list)


def consider(name: str, shapes: Shapes, reading: Reading | None, epoch: date, stored_as_numbers: bool) -> Candidate:
    if reading == "text" or (not reading and (not shapes.filled or shapes.only_words())):
        return Candidate(name, shapes, [])
    shapes.group()
    kind, _dash, detail = (reading or "").partition("-")
    only = reading if detail else None
    suggested = suggested_by(name)
    options: list[Conversion] = []
    if kind in ("", "date"):
        options += as_dates(shapes, only, name, epoch if reading or suggested == "date" else None)
    if kind in ("", "number") and not any(each.fitting >= shapes.values * TYPED_SHARE for each in options):
        options += as_numbers(shapes, only)
    if kind in ("", "boolean"):
        options += as_boolean(shapes, forced=bool(reading))
    winner = max(options, key=lambda each: each.fitting)
    best = [each for each in options if each.fitting == winner.fitting and each.reading[:4] == winner.reading[:4]]
    if reading:
        return Candidate(name, shapes, best if winner.fitting else best[:1], forced=True)
    if winner.fitting * 2 <= shapes.values or _is_code(suggested, shapes, winner, stored_as_numbers):
        return Candidate(name, shapes, [])
    if _may_be_crores(name, shapes, winner):
        question = note("credit_or_crore", name, **shapes.first(shapes.having(winner.credits)))
        return Candidate(name, shapes, best, question=question)
    tied = winner.reading.startswith("number") and suggested in ("", "date")
    return Candidate(name, shapes, best, question=_other_meaning(name, shapes, epoch) if tied else None)


def _is_code(suggested: str, shapes: Shapes, winner: Conversion, stored_as_numbers: bool) -> bool:
    if winner.codes or not winner.reading.startswith("number"):
        return winner.codes
    if suggested in ("version", "code") and not stored_as_numbers and _all_like(shapes, r"9+(\.99?)?"):
        # In these, 1.10 is not 1.1.
        return bool(shapes.one("count(*)", rf"regexp_matches({shapes.cell}, '\.\d*[1-9]')")[0])
    lettered = any(re.search(r"9[^\W\d]|[^\W\d]-?9", shape.pattern) for shape in shapes.written)
    return suggested == "code" and lettered and _all_like(shapes, r"[\w/ -]+")


def _may_be_crores(name: str, shapes: Shapes, winner: Conversion) -> bool:
    """Cr with no Dr, on amounts that may be rupees, and that are not plainly a statement's."""
    if not winner.credits or not all(RUPEE.match(unit) for unit in winner.units):
        return False
    marked = [shape.pattern for shape in winner.credits]
    plain = [shape.pattern for shape in shapes.written if shape not in winner.credits]
    if winner.units or RUPEE.search(name) or any("9,99,999" in each for each in plain):
        return bool(plain) or not any("9,999.99" in each for each in marked)
    most_digits = [max((each.partition(".")[0].count("9") for each in some), default=0) for some in (marked, plain)]
    return most_digits[0] <= 3 and most_digits[1] >= 6


def _all_like(shapes: Shapes, pattern: str) -> bool:
    return all(re.fullmatch(pattern, shape.pattern) for shape in shapes.written)


def _other_meaning(name: str, shapes: Shapes, epoch: date) -> Note | None:
    """A question, if numbers could as well be dates that lost their format, or codes that start like a currency."""
    if _all_like(shapes, "[A-Z]{3}9+"):
        return note("number_or_code", name, **shapes.first(shapes.having(shapes.written)))
    long = [shape for shape in shapes.written if re.fullmatch(r"9{5}([.,]9+)?|9{7,8}", shape.pattern)]
    others = sum(shape.count for shape in shapes.written if shape not in long and shape.example != "0")
    if not long or others > shapes.values * (1 - TYPED_SHARE):
        return None
    dates = as_dates(shapes, None, name, epoch)[0]
    likely = f"year({dates.sql}) BETWEEN {LIKELY_YEARS[0]} AND {LIKELY_YEARS[1]}"
    meant = f"{shapes.having(shapes.written)} AND {shapes.cell} NOT IN {NO_DATES}"
    count, fitting, round_figures = shapes.one(
        f"count(*), count_if({likely}), bool_and({shapes.cell} LIKE '%00')", meant
    )
    if not fitting or fitting < count * TYPED_SHARE or round_figures:
        return None
    [result] = shapes.one(f"arg_min({dates.sql}, n)::DATE::VARCHAR", f"{meant} AND {likely}")
    return note("number_or_date", name, result=result, **shapes.first(f"{meant} AND {likely}"))


def decide(candidate: Candidate, settled: set[Reading], separator: str, numeric: bool, misfits_name: str) -> Typed:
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
        if not candidate.forced and chosen.fitting < shapes.values * TYPED_SHARE:
            text.notes.append(note("mixed_values", name, count=count, reading=chosen.reading, **shapes.first(misfit)))
            return text
        typed.selected.append((Column(name=misfits_name, misfits_of=name), f"if({misfit}, {shapes.cell}, NULL)"))
        typed.notes.append(note("misfits", name, count=count, kept=misfits_name, **shapes.first(misfit)))
    typed.notes += [*filter(None, [candidate.question]), *_explain(candidate, chosen)]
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
    # Semicolons are what spreadsheets save where the comma is the decimal mark. Money seldom has three decimals.
    is_money = any(map(is_currency, first.units)) and any(
        re.search(r"\d\.\d", each.example) for each in first.debatable
    )
    if first.reading == "number-point" and separator != ";" and not (proved or is_money):
        return first
    return None


def _explain(candidate: Candidate, chosen: Conversion) -> list[Note]:
    name, shapes = candidate.name, candidate.shapes
    notes = []
    assumed = chosen.assumed and not candidate.forced and chosen.debatable
    if shown := chosen.debatable if assumed else chosen.notable:
        example = f"{shapes.value} = (SELECT {shapes.value} FROM {shapes.rows} WHERE {shapes.having(shown)} LIMIT 1)"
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
