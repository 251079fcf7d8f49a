"""Everything that an answer may state, gathered from verified evidence, each with where it came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from project.flows.ask import figures
from project.flows.ask.figures import Day
from project.flows.ask.records import CELL_SHOWN, ROWS_SHOWN, Calculation, Cell, Finding, Span
from workflows import Evidence

WHOLE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
IN_PERCENT = re.compile(r"%|pct|percent|百分|_pp$", re.IGNORECASE)
A_RATE = re.compile(r"rate|share|ratio|change|growth|margin|率|比|幅", re.IGNORECASE)
A_CHANGE = re.compile(r"change|growth|delta|變化|變動|成長|增減", re.IGNORECASE)
A_CAUSE = re.compile(r"reason|cause|原因|理由|肇因", re.IGNORECASE)
BRACKETED_CONSTANT = re.compile(
    r"(?:\b(?:round|cast|abs|max|min|avg)\s?|(?<=[-+*/(,\s])(?<!count )(?<!sum ))\([-+*/\d\s.,']+(?:as\s+\w+\s*)?\)",
    re.IGNORECASE,
)
# Text that the SQL itself supplies may name a bucket, such as 'Over 24 hours', but is no source to quote.
LONGEST_BUCKET = 24


@dataclass(frozen=True)
class Number:
    """`plain` is what it may be written as without a percent sign, and `percents` what with one.

    `counts` is the word after it in a passage. `is_row_count` marks how many rows a query gave.
    """

    plain: Decimal | None
    percents: tuple[Decimal, ...]
    origin: Span
    is_change: bool = False
    column: str = ""
    counts: str = ""
    is_row_count: bool = False


@dataclass(frozen=True)
class Wording:
    folded: str
    origin: Span
    explains: bool = False


@dataclass(frozen=True)
class Label:
    """A cell by which a sentence may name its row: some text, or a date."""

    value: str | Day
    part: int
    row: int
    column: str


@dataclass
class Facts:
    numbers: list[Number] = field(default_factory=list)
    wordings: list[Wording] = field(default_factory=list)
    days: list[tuple[Day, Span]] = field(default_factory=list)
    pages: list[tuple[int, Span]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    def add_text(self, text: str, origin: Span, *, explains: bool = False, numbers: bool = True) -> None:
        self.wordings.append(Wording(fold(text), origin, explains))
        found, mentions = figures.read(text)
        self.days += [(each.value, origin) for each in mentions if isinstance(each.value, tuple)]
        for each in found if numbers else ():
            value = each.value * (each.sign or 1)
            plain, percents = (None, (value,)) if each.is_percent else (value, ())
            counts = word_at(text, each.end) if explains and origin.row is None and not each.is_percent else ""
            self.numbers.append(Number(plain, percents, origin, each.is_change, counts=counts))


def word_at(text: str, place: int) -> str:
    """The start of the next word, which is the same in its plural."""
    found = re.match(r"[\s-]*(?:([a-z]{3})|個?([\u4e00-\u9fff]))", text[place : place + 10].lower())
    return found[1] or found[2] if found else ""


def fold(text: str) -> str:
    """Without the differences that copying makes: case, width, spacing, the style of quotation marks, emphasis."""
    text = re.sub(r"[\"'“”‘’「」『』*_`]", "", figures.narrow(text).casefold().replace("，", ","))
    return re.sub(r"(?<![a-z0-9]) | (?![a-z0-9])", "", " ".join(text.split()))


def as_a_whole(text: str) -> str:
    """A pattern for the text, where it is not part of a longer word or number."""
    before = r"(?<![A-Za-z0-9])(?<![0-9][.,])" if re.match(r"[A-Za-z0-9]", text) else ""
    after = r"(?![A-Za-z0-9]|[.,][0-9])" if re.search(r"[A-Za-z0-9]$", text) else ""
    return before + re.escape(text) + after


def has_whole(folded: str, text: str) -> bool:
    return bool(text) and text in folded and bool(re.search(as_a_whole(text), folded))


def gather(findings: Sequence[Finding], calculations: Sequence[Calculation] = (), asked: str = "") -> Facts:
    facts = Facts()
    shown = [(index, each, each.evidence) for index, each in enumerate(findings) if each.is_shown and each.evidence]
    for index, finding, evidence in shown:
        (_add_rows if finding.part.needs == "data" else _add_passages)(facts, index, evidence)
    facts.numbers += [number for each in calculations if (number := _calculate(each, findings, facts))]
    for index, finding, evidence in shown:
        if finding.part.needs == "data":
            _add_query(facts, index, evidence, asked)
        for caveat in (each for each in finding.caveats if each.url):
            facts.add_text(caveat.text, Span("", caveat.url, evidence.source))
    return facts


def typed_columns(evidence: Evidence) -> set[str]:
    """Columns whose number was written into the SQL, as in `SELECT 42 AS total`, and so was read from nowhere."""
    constant = r"(?:\bselect\s|,)[-+\s']*\d[-+*/\d\s.']*(?:::\w+\s*)?"
    sql, replaced = evidence.query, 1
    while replaced:
        sql, replaced = BRACKETED_CONSTANT.subn(" 0 ", sql)

    def is_typed(name: str) -> bool:
        named = rf'{constant}(?<![\d.])(?:as\s+)?"?{re.escape(name)}(?!\w)'
        bare = rf"(?:\bselect\s|,)\s*{re.escape(name)}\s*(?:,|from\b)"
        return bool(re.search(bare if re.fullmatch(r"-?[\d.]+", name) else named, sql, re.IGNORECASE))

    return set(filter(is_typed, evidence.result["columns"]))


def _add_rows(facts: Facts, index: int, evidence: Evidence) -> None:
    result, typed = evidence.result, typed_columns(evidence)
    # A query can call a column anything, so only the table's own names and one-word names are trusted.
    own = {name for names in result["tables"].values() for name in names}
    facts.names |= {*own, *result["tables"], *(name for name in result["columns"] if re.fullmatch(r"\w+", name))}
    records_causes = any(map(A_CAUSE.search, own))
    written = set(re.findall(r"(?i)(?:\bselect|\bthen|\belse|,)\s*'([^']*)'(?!\s*[,)])", evidence.query))
    for number, row in enumerate(result["rows"][:ROWS_SHOWN]):
        source = _("%(source)s, row %(row)d") % {"source": evidence.source, "row": number + 1}
        origin = Span("", evidence.url, source, index, number)
        for column, kind, cell in zip(result["columns"], result["types"], row, strict=True):
            for value in _leaves(cell):
                if not isinstance(value, str):
                    facts.numbers += [] if column in typed else [_number(Decimal(str(value)), column, kind, origin)]
                elif day := figures.whole_day(value):
                    facts.add_text(value.replace("T", " "), origin, numbers=False)
                    facts.labels.append(Label(day, index, number, column))
                elif value not in written:
                    is_cause = records_causes and (column not in own or bool(A_CAUSE.search(column)))
                    facts.add_text(value[:CELL_SHOWN], origin, explains=is_cause)
                    facts.labels.append(Label(value[:CELL_SHOWN], index, number, column))
                elif len(value) <= LONGEST_BUCKET:
                    facts.names.add(value)
                    facts.labels.append(Label(value, index, number, column))
        for day in _numbered_days(result["columns"], row):
            facts.days.append((day, origin))
            facts.labels.append(Label(day, index, number, ""))


def _leaves(cell: Any) -> Iterator[str | int | float]:
    if isinstance(cell, list | dict):
        for item in cell.values() if isinstance(cell, dict) else cell:
            yield from _leaves(item)
    elif cell is not None and not isinstance(cell, bool):
        yield cell


def _number(value: Decimal, column: str, kind: str, origin: Span) -> Number:
    """A count of 12 is not 12%, 9.5 hours is not 950%, and 0.5 in a column of percentages is not 50%."""
    percents: tuple[Decimal, ...] = (value, value * 100) if abs(value) <= 1 or A_RATE.search(column) else (value,)
    if IN_PERCENT.search(column):
        percents = (value,)
    elif WHOLE.fullmatch(kind):
        percents = (value,) if A_RATE.search(column) else ()
    return Number(value, percents, origin, bool(A_CHANGE.search(column)), column)


def _numbered_days(columns: list[str], row: list[Any]) -> Iterator[Day]:
    """A year and a month that have columns of their own."""
    found = [
        next(
            (cell for name, cell in zip(columns, row, strict=True) if re.search(word, name) and type(cell) is int), None
        )
        for word in ("(?i)year|年", "(?i)month|月")
    ]
    if any(found):
        yield found[0], found[1], None


def _add_passages(facts: Facts, index: int, evidence: Evidence) -> None:
    for hit in evidence.result["hits"]:
        origin = Span("", hit["url"], _("%(source)s, page %(page)s") % hit)
        facts.add_text(f"{hit['heading']}\n{hit['text']}", origin, explains=True)
        facts.pages.append((hit["page"], origin))
        facts.names.add(hit["source"])


def _add_query(facts: Facts, index: int, evidence: Evidence, asked: str) -> None:
    """What the query itself settles: how many rows it gave, its dates, and limits that the asker set ("over 100")."""
    origin = Span("", evidence.url, evidence.source, index)
    if not evidence.result["truncated"]:
        facts.numbers.append(Number(Decimal(len(evidence.result["rows"])), (), origin, is_row_count=True))
    limits = re.findall(r"(?i)(?:[<>=]|\b(?:limit|interval|between|and))\s*'?(\d+(?:\.\d+)?)", evidence.query)
    for figure in figures.read(asked)[0]:
        if {figure.value, figure.value / 100} & set(map(Decimal, limits)):
            facts.numbers.append(Number(figure.value, (figure.value,) if figure.is_percent else (), origin))
    literals = " ; ".join(re.findall(r"'([^']*)'", evidence.query))
    facts.days += [(each.value, origin) for each in figures.read(literals)[1] if isinstance(each.value, tuple)]
    facts.days += [((int(year), None, None), origin) for year in limits if re.fullmatch(r"(19|20)\d\d", year)]
    # A filter's own label, such as 'Windows 11', names what was counted though no row repeats it.
    facts.names |= {
        text for text in re.findall(r"(?i)(?:=|\bin\s*\(|like)\s*'%?([^'%]*)", evidence.query) if is_label(text)
    }


def is_label(text: str) -> bool:
    """Whether it has words of its own, beside any figures."""
    found, mentions = figures.read(text)
    for start, end in [(each.start, each.end) for each in found] + [(each.start, each.end) for each in mentions]:
        text = figures.blank(text, start, end)
    return any(character.isalpha() for character in text)


def _calculate(calculation: Calculation, findings: Sequence[Finding], facts: Facts) -> Number | None:
    """Claude names the cells and the operation. The arithmetic is ours."""
    cells = [number for cell in calculation.of if (number := _cell(cell, findings, facts))]
    values = [number.plain for number in cells if number.plain is not None]
    if len(values) != len(calculation.of) or len(set(map(id, cells))) != len(cells):
        return None
    match calculation.operation, values:
        case "sum", [_, _, *_rest]:
            value, formula = sum(values, Decimal()), " + ".join(map(str, values))
        case "mean", [_, _, *_rest]:
            value, formula = sum(values, Decimal()) / len(values), f"({' + '.join(map(str, values))}) ÷ {len(values)}"
        case "difference", [a, b]:
            value, formula = a - b, f"{a} − {b}"
        case "ratio", [a, b] if b:
            value, formula = a / b, f"{a} ÷ {b}"
        case "percent_change", [a, b] if a:
            value, formula = (b - a) / abs(a), f"({b} − {a}) ÷ {abs(a)}"
        case _:
            return None
    origin = replace(cells[0].origin, source=formula, row=None)
    if calculation.operation == "percent_change":
        return Number(None, (value * 100,), origin, is_change=True)
    if calculation.operation == "ratio":
        return Number(value, (value * 100,), origin)
    return Number(value, (value, value * 100)[: len(cells[0].percents)], origin)


def _cell(cell: Cell, findings: Sequence[Finding], facts: Facts) -> Number | None:
    index = next((index for index, each in enumerate(findings) if each.part.id == cell.part), None)
    place = (index, cell.row - 1, cell.column)
    return next((each for each in facts.numbers if (each.origin.part, each.origin.row, each.column) == place), None)
