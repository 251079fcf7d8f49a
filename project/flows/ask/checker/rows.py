"""Whether what is said of an id or a day is true of one row: "A-17 shipped on March 3", "A-17 was returned"."""

from collections.abc import Iterator

from project.flows.ask.checker import figures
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
