"""Whether what is said of an id or a day is true of one row: "A-17 shipped on March 3", "A-17 was returned"."""

from collections.abc import Iterator
from typing import NamedTuple

from project.flows.ask.checker import figures
from project.flows.ask.checker.sentences import MEASURE, NEGATED, TIME, Naming, Sentence


class Particular(NamedTuple):
    sentence: Sentence
    naming: Naming
    rows: list[int]


def particulars(sentence: Sentence) -> Iterator[Particular]:
    """The ids and the days that are rows' own, each of which is shown as checked."""
    days = [day for each in sentence.grid.dates.values() for day in each if day and day.day]
    for each in sentence.namings:
        is_a_day = each.axis == TIME and any(said.day and said.agrees_with(day) for said in each.values for day in days)
        if is_a_day or (each.axis not in (TIME, MEASURE) and any(map(figures.CODE.fullmatch, each.values))):
            yield Particular(sentence, each, _fitting(sentence, each))


def _fitting(sentence: Sentence, naming: Naming) -> list[int]:
    """The rows that have it, and every label that is given with it."""
    grid, place = sentence.grid, range(naming.start, naming.end)
    rows = range(len(grid.rows))
    if naming.axis == TIME:
        # With several columns of dates, the nearest word that tells them apart says which is meant.
        terms = [term for term in sentence.terms if term.start in sentence.clause(naming.start)]
        terms.sort(key=lambda term: max(term.start - naming.end, naming.start - term.end))
        columns = next(filter(None, (grid.date_columns(term.text) for term in terms)), None)
        days = [[grid.dates[name][row] for name in columns or grid.dates] for row in rows]
        found = [
            row for row in rows if any(day and said.agrees_with(day) for said in naming.values for day in days[row])
        ]
    else:
        found = [row for row in rows if naming.values & set(grid.labels[row].values())]
    for said in (each for axis, each in sentence.said(place).items() if axis not in (TIME, MEASURE, naming.axis)):
        is_denied = bool(NEGATED.search(sentence.text[: said[0].start]))
        labels = {label for each in said for label in each.values}
        found = [row for row in found if bool(labels & set(grid.labels[row].values())) != is_denied]
    return found
