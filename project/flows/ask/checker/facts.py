"""Everything that an answer may state, gathered from verified evidence, each with where it came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from project.flows.ask.checker import figures, selections, vocabulary
from project.flows.ask.checker.figures import Day
from project.flows.ask.checker.grids import Entry, Grid
from project.flows.ask.checker.quotations import fold, is_label
from project.flows.ask.records import CELL_SHOWN, Calculation, Cell, Finding, Span
from project.flows.phrases import in_full
from workflows import Evidence

A_CAUSE = re.compile(r"reason|cause|原因|理由|肇因", re.IGNORECASE)
# Text that the SQL itself supplies may name a bucket, such as 'Over 24 hours', but is no source to quote.
LONGEST_BUCKET = 24


@dataclass(frozen=True)
class Number:
    """`plain` is what it may be written as without a percent sign, and `percents` what with one.

    `counts` is the word after it in a passage, and `unit` its unit in any text. `is_row_count` marks how many rows a
    query gave, or how many labels the column `counts` has. `entries` has the one that it is, or those that `operation`
    made it from. `written_for` is the entry that it writes out for a letter, which may word it freely.
    """

    plain: Decimal | None
    percents: tuple[Decimal, ...]
    origin: Span
    is_change: bool = False
    counts: str = ""
    unit: str = ""
    is_row_count: bool = False
    entries: tuple[Entry, ...] = ()
    operation: str = ""
    written_for: Entry | None = None


@dataclass(frozen=True)
class Wording:
    folded: str
    origin: Span
    explains: bool = False


@dataclass
class Facts:
    numbers: list[Number] = field(default_factory=list)
    wordings: list[Wording] = field(default_factory=list)
    days: list[tuple[Day, Span]] = field(default_factory=list)
    pages: list[tuple[int, Span]] = field(default_factory=list)
    # Of each result as a whole.
    origins: dict[int, Span] = field(default_factory=dict)
    grids: dict[int, Grid] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    asked: str = ""
    passages: str = ""

    def add_text(self, text: str, origin: Span, *, explains: bool = False, grid: Grid | None = None) -> None:
        self.wordings.append(Wording(fold(text), origin, explains))
        found, mentions = figures.read(text)
        self.days += [(day, origin) for each in mentions for day in (each.value, each.other) if isinstance(day, Day)]
        for each in found if grid or origin.row is None else ():  # A row's date holds no amount.
            value = each.value * (each.sign or 1)
            plain, percents = (None, (value,)) if each.is_percent else (value, ())
            counts = word_at(text, each.end) if explains and origin.row is None and not each.is_percent else ""
            entries = (Entry(grid, origin.row, None, value),) if grid and origin.row is not None else ()
            self.numbers.append(Number(plain, percents, origin, each.is_change, counts, each.unit, entries=entries))

    def add_written(self, text: str, entry: Entry | None, origin: Span) -> None:
        known = len(self.numbers)
        self.add_text(text, origin)
        self.numbers[known:] = [replace(each, written_for=entry) for each in self.numbers[known:]]

    @cached_property
    def asked_words(self) -> set[str]:
        return vocabulary.keys(self.asked)

    @cached_property
    def words(self) -> set[str]:
        """Those of the evidence, but for its cells."""
        return vocabulary.keys(self.passages).union(*(grid.words for grid in self.grids.values()))


def word_at(text: str, place: int) -> str:
    """The start of the next word, which is the same in its plural."""
    found = re.match(r"[\s-]*(?:([a-z]{3})|個?([\u4e00-\u9fff]))", text[place : place + 10].lower())
    return found[1] or found[2] if found else ""


def gather(findings: Sequence[Finding], calculations: Sequence[Calculation] = (), asked: str = "") -> Facts:
    facts = Facts(asked=asked)
    shown = [(index, each, each.evidence) for index, each in enumerate(findings) if each.is_shown and each.evidence]
    for index, finding, evidence in shown:
        if finding.part.needs == "data":
            _add_rows(facts, index, finding, evidence)
        else:
            _add_passages(facts, evidence)
    facts.numbers += [number for each in calculations if (number := _calculate(each, findings, facts))]
    for index, finding, evidence in shown:
        if finding.part.needs == "data":
            _add_query(facts, index, evidence, asked)
        for caveat in (each for each in finding.caveats if each.url):
            facts.add_text(caveat.text, Span("", caveat.url, evidence.source))
    return facts


def _add_rows(facts: Facts, index: int, finding: Finding, evidence: Evidence) -> None:
    result, typed = evidence.result, selections.typed_columns(evidence)
    grid = facts.grids[index] = Grid(evidence, finding.units)
    # A query can call a column anything, so only the table's own names and one-word names are trusted.
    own = {name for names in result["tables"].values() for name in names}
    facts.names |= {*own, *result["tables"], *(name for name in result["columns"] if re.fullmatch(r"\w+", name))}
    records_causes = any(map(A_CAUSE.search, own))
    written = set(re.findall(r"(?i)(?:\bselect|\bthen|\belse|,)\s*'([^']*)'(?!\s*[,)])", evidence.query))
    for number, row in enumerate(grid.rows):
        source = _("%(source)s, row %(row)d") % {"source": evidence.source, "row": number + 1}
        whole_row = Span("", evidence.url, source, index, number)
        facts.days += [(day, whole_row) for day in grid.days[number]]
        for place, (column, cell) in enumerate(zip(grid.columns, row, strict=True)):
            origin = replace(whole_row, row_name=grid.row_name(number), column=column)
            for value in _leaves(cell):
                if not isinstance(value, str):
                    entry = grid.entries.get((number, place)) or Entry(grid, number, None, Decimal(str(value)))
                    facts.numbers += [] if column in typed else [_number(entry, origin)]
                elif figures.whole_day(value):
                    facts.add_text(re.sub(r"(?<=\d)T", " ", value), whole_row)
                elif value not in written:
                    is_cause = records_causes and (column not in own or bool(A_CAUSE.search(column)))
                    facts.add_text(value[:CELL_SHOWN], origin, explains=is_cause, grid=grid)
                elif len(value) <= LONGEST_BUCKET:
                    facts.names.add(value)
    origin = facts.origins[index] = Span("", evidence.url, evidence.source, index)
    facts.days += [(each.day, origin) for each in grid.measures.values() if each.day]


def _leaves(cell: Any) -> Iterator[str | int | float]:
    if isinstance(cell, list | dict):
        for item in cell.values() if isinstance(cell, dict) else cell:
            yield from _leaves(item)
    elif cell is not None and not isinstance(cell, bool):
        yield cell


def _number(entry: Entry, origin: Span) -> Number:
    measure = entry.measure
    percents = tuple(entry.value * scale for scale in (measure.percent_scales if measure else ()))
    return Number(entry.value, percents, origin, bool(measure and measure.is_change), entries=(entry,))


def place_of(hit: dict[str, Any]) -> str:
    """A document without pages is cited by heading."""
    if hit["page"]:
        return _("%(source)s, page %(page)s") % hit
    return " · ".join(filter(None, [hit["source"], hit["heading"]]))


def _add_passages(facts: Facts, evidence: Evidence) -> None:
    for hit in evidence.result["hits"]:
        origin = Span("", hit["url"], place_of(hit))
        facts.add_text(f"{hit['heading']}\n{hit['text']}", origin, explains=True)
        facts.passages += f"{hit['heading']}\n{hit['text']}\n"
        facts.pages += [(hit["page"], origin)] if hit["page"] else []
        facts.names.add(hit["source"])


def _add_query(facts: Facts, index: int, evidence: Evidence, asked: str) -> None:
    """What the query itself settles: how many rows it gave, its dates, and limits that the asker set ("over 100")."""
    origin, grid = facts.origins[index], facts.grids[index]
    # A lone row of totals is not one of anything.
    if not evidence.result["truncated"] and (len(grid.rows) > 1 or len(grid.measures) < len(grid.columns)):
        facts.numbers.append(Number(Decimal(len(evidence.result["rows"])), (), origin, is_row_count=True))
    # "The three carriers", of rows by carrier and month.
    for name in [*grid.varying, *grid.dates] if not (grid.is_cut or grid.is_limited) else ():
        count = len({row[grid.columns.index(name)] for row in grid.rows})
        facts.numbers.append(Number(Decimal(count), (), origin, counts=name, is_row_count=True))
    limits = selections.LIMIT.findall(evidence.query)
    for figure in figures.read(asked)[0]:
        if {figure.value, figure.value / 100} & set(map(Decimal, limits)):
            percents = (figure.value,) if figure.is_percent else ()
            facts.numbers.append(Number(figure.value, percents, origin, unit=figure.unit))
    facts.days += [(day, origin) for day in grid.picked_days]
    # Where the result has no dates, its table may be that of one month or quarter, as its name or the asker says.
    named = f"{asked} ; {evidence.source.replace('_', ' ').title()}"
    known = [*grid.picked_days, *(day for days in grid.days for day in days)]
    days = [] if known else [each.value for each in figures.read(named)[1] if isinstance(each.value, Day)]
    # The same goes for the year of dates that have none.
    years = [] if any(day.year for day in known) else re.findall(r"(?<![\d,.])(?:19|20)\d\d(?!\d)", named)
    facts.days += [(day, origin) for day in [*days, *(Day(int(year)) for year in years)]]
    # A filter's own label, such as 'Windows 11', names what was counted though no row repeats it.
    facts.names |= set(filter(is_label, re.findall(r"(?i)(?:=|\bin\s*\(|like)\s*'%?([^'%]*)", evidence.query)))


def _calculate(calculation: Calculation, findings: Sequence[Finding], facts: Facts) -> Number | None:
    """Claude names the cells and the operation. The arithmetic is ours."""
    cells = [number for cell in calculation.of if (number := _cell(cell, findings, facts))]
    values = [number.plain for number in cells if number.plain is not None]
    if len(values) != len(calculation.of) or len(set(map(id, cells))) != len(cells):
        return None
    total, added = sum(values, Decimal()), " + ".join(map(in_full, values))
    match calculation.operation, values:
        case "sum", [_, _, *_rest]:
            value, formula = total, added
        case "mean", [_, _, *_rest]:
            value, formula = total / len(values), f"({added}) ÷ {len(values)}"
        case "difference", [a, b]:
            value, formula = a - b, f"{a:f} − {b:f}"
        case "ratio", [a, b] if b:
            value, formula = a / b, f"{a:f} ÷ {b:f}"
        case "percent_change", [a, b] if a:
            value, formula = (b - a) / abs(a), f"({b:f} − {a:f}) ÷ {abs(a):f}"
        case _:
            return None
    made = calculated(calculation.operation, cells, value, formula)
    if calculation.operation == "percent_change":
        return replace(made, plain=None, is_change=True)
    scales = made.entries[0].measure.percent_scales if made.entries[0].measure else ()
    return made if calculation.operation == "ratio" else replace(made, percents=tuple(value * each for each in scales))


def calculated(operation: str, cells: Sequence[Number], value: Decimal, formula: str) -> Number:
    rows = "; ".join(dict.fromkeys(each.origin.row_name for each in cells))
    columns = "; ".join(dict.fromkeys(each.origin.column for each in cells))
    origin = replace(cells[0].origin, source=formula, row=None, row_name=rows, column=columns)
    return Number(value, (value * 100,), origin, entries=tuple(each.entries[0] for each in cells), operation=operation)


def _cell(cell: Cell, findings: Sequence[Finding], facts: Facts) -> Number | None:
    index = next((index for index, each in enumerate(findings) if each.part.id == cell.part), None)
    place = (index, cell.row - 1, cell.column)
    found = (each for each in facts.numbers if (each.origin.part, each.origin.row, each.origin.column) == place)
    return next(found, None)
