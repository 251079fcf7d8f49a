"""Whether what is said of whole rows is true: "A-17 shipped on March 3", "A-17 was returned", "the top 3"."""

import re
from collections.abc import Iterator

from project.flows.ask.checker import figures, selections
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, TIME, Naming
from project.flows.ask.checker.sentences import NEGATED, Sentence


def particulars(sentence: Sentence) -> Iterator[tuple[Naming, list[int]]]:
    """Each id or day of the result that is named, with the rows that have it and every label that is given with it."""
    grid = sentence.grid
    for naming in sentence.namings:
        if naming.axis != TIME:
            ids = set(filter(figures.CODE.fullmatch, naming.values)) if naming.axis != MEASURE else set()
            if found := [row for row, labels in enumerate(grid.labels) if ids & set(labels.values())]:
                yield naming, _labelled(sentence, naming, found)
        elif _dated(sentence, naming, list(grid.dates)):
            # With several columns of dates, the nearest word that tells them apart says which is meant.
            terms = [term for term in sentence.terms if term.start in sentence.clause(naming.start)]
            terms.sort(key=lambda term: max(term.start - naming.end, naming.start - term.end))
            columns = next(filter(None, (grid.date_columns(term.text) for term in terms)), list(grid.dates))
            yield naming, _labelled(sentence, naming, _dated(sentence, naming, columns))


def _dated(sentence: Sentence, naming: Naming, columns: list[str]) -> list[int]:
    days = ((row, day) for name in columns for row, day in enumerate(sentence.grid.dates[name]) if day and day.day)
    return [row for row, day in days if any(said.day and said.agrees_with(day) for said in naming.values)]


def _labelled(sentence: Sentence, naming: Naming, rows: list[int]) -> list[int]:
    for axis, said in sentence.said(range(naming.start, naming.end)).items():
        if axis not in (TIME, MEASURE, naming.axis):
            is_denied = bool(NEGATED.search(sentence.text[: said[0].start]))
            labels = {label for each in said for label in each.values}
            rows = [row for row in rows if bool(labels & set(sentence.grid.labels[row].values())) != is_denied]
    return rows


def are_the_first(sentence: Sentence, figure: Figure) -> bool:
    """As in "the top 3 are A, B and C", of a result that has the greatest first."""
    grid, count = sentence.grid, int(figure.value)
    column, way = selections.ranking(grid.sql, grid.columns)
    if not (re.search(r"(?i)(?:\btop|前) ?$", sentence.text[: figure.start]) and way == 1 and count <= len(grid.rows)):
        return False
    first = {label for labels in grid.labels[:count] for label in labels.values()}
    by = sentence.said_of(figure, MEASURE)[0] if MEASURE in sentence.axes else []
    named = (each for each in sentence.namings if each.axis in grid.varying)
    return all(each.values & first for each in named) and all(column in each.values for each in by)
