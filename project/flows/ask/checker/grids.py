"""A query's result as entries: each number with the labels, the dates and the column that it stands under."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from project.flows.ask.checker import figures, selections, vocabulary
from project.flows.ask.checker.figures import Day, Figure
from project.flows.ask.checker.quotations import as_a_whole, is_label
from project.flows.ask.records import CELL_SHOWN, ROWS_SHOWN
from workflows import Evidence

# A column of labels is an axis under its own name. These are the other two.
TIME, MEASURE = "\x00time", "\x00measure"
WHOLE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?")
IN_PERCENT = re.compile(r"%|pct|percent|百分|_pp$", re.IGNORECASE)
A_RATE = re.compile(r"rate|share|ratio|change|growth|margin|率|比|幅", re.IGNORECASE)
A_CHANGE = re.compile(r"change|growth|delta|變化|變動|成長|增減", re.IGNORECASE)
AN_EXTREME = re.compile(r"max|min(?!u)|top|peak|est(?![a-z])|最", re.IGNORECASE)
A_GAP = re.compile(r"diff|gap|drop|fall|rise|gain|crease|[mywq]o[mywq]\b|差|增|減|降|幅", re.IGNORECASE)
# Whole numbers under these names are labels, not amounts.
NUMBERING = re.compile(
    r"(?:(.+)[_ ])?(?:id|no|code|zip)|(year|quarter|month|week|hour|sprint|store|shop|rank|年度?|季度?|月份?|週)"
    r"|(.*)(?:編號|代碼)",
    re.IGNORECASE,
)
_TIME_PARTS = {"year": "(?i)year|年", "quarter": "(?i)quarter|季", "month": "(?i)month|月"}
LONGEST_NAME = 30
SQL_WORDS = vocabulary.keys("select from where round cast as double filter case when then else end over order by null")
NEUTRAL = vocabulary.keys("n total sum number count amount value quantity stock on of 數 量 總 件 筆")
A_DATE = re.compile(r"(?i)date|interval|now\(|day|week|month|quarter|year|[日週月季年]")


@dataclass(frozen=True)
class Measure:
    """A column of amounts. `words` are those of its name, and `made_of` those of its SQL."""

    name: str
    words: frozenset[str]
    made_of: frozenset[str]
    units: frozenset[str]
    # What a value may be multiplied by to be written with a percent sign.
    percent_scales: tuple[int, ...]
    is_whole: bool
    counts_rows: bool
    is_change: bool
    may_be_change: bool
    # In a column such as `q4_sales`.
    day: Day | None
    # The dates that its SQL picks, or else the query's.
    picked_days: tuple[Day, ...]

    @property
    def series(self) -> Any:
        """The same for columns that differ only in their time."""
        return self.words - {"earlier", "later"} if self.day or self.words & {"earlier", "later"} else self.name

    @property
    def goodness(self) -> int:
        """1 if more is better, -1 if less is, and 0 if the evidence can't say."""
        signs = {vocabulary.GOOD[word] for word in self.words | self.made_of if word in vocabulary.GOOD}
        return signs.pop() if len(signs) == 1 else 0

    @property
    def statistic(self) -> str:
        """What it is of the values behind it, if not their sum. A rate is none, however it was worked out."""
        # In SQL, `max` may only be picking the one value that there is.
        extremes = ("max", "min") if AN_EXTREME.search(self.name) else ()
        found = (each for each in ("average", "median", *extremes) if each in self.words | self.made_of)
        return "" if IN_PERCENT.search(self.name) else next(found, "")

    @property
    def adds_up(self) -> bool:
        return not (self.percent_scales or (self.words | self.made_of) & {"average", "median", "max", "min", "price"})

    def can_be(self, figure: Figure, topic: set[str]) -> bool:
        """A count of 12 is neither 12% nor $12. `topic` has the words of the question and of the tables' names."""
        if figure.is_percent or not figure.unit:
            return bool(self.percent_scales) or not figure.is_percent
        units, words = vocabulary.units_in(figure.unit), self.words | self.made_of
        if "people" in units:
            return not self.units - units and bool(vocabulary.PEOPLE & (words | topic))
        if figure.unit == "元" and not self.units:  # It says no more than that the amount is money.
            return bool(words & vocabulary.MONEY) and not words & vocabulary.keys("count unit 數")
        return bool(units & self.units)


@dataclass(frozen=True, eq=False)
class Entry:
    """`measure` is None for a number that is a label, or part of a cell's text."""

    grid: "Grid"
    row: int
    measure: Measure | None
    value: Decimal

    @property
    def labels(self) -> dict[str, str | None]:
        return self.grid.labels[self.row]

    @property
    def days(self) -> list[Day]:
        return [self.measure.day] if self.measure and self.measure.day else self.grid.days[self.row]

    @property
    def when(self) -> tuple[int, ...]:
        """For putting in order. Empty if it has no time."""
        words = self.measure.words if self.measure else frozenset()
        relative = (0,) if "earlier" in words else (1,) if "later" in words else ()
        return self.days[0].order if self.days else relative


@dataclass(frozen=True)
class Naming:
    """A stretch of the sentence that names labels, dates or columns, any of which it may mean.

    A rival is what the subject is compared with. A weak one, such as "tickets", may just be saying what is counted.
    """

    start: int
    end: int
    axis: str
    values: frozenset[Any]
    is_rival: bool = False
    is_weak: bool = False

    def meets(self, other: "Naming") -> bool:
        """For two that name dates."""
        return any(one.agrees_with(two) for one in self.values for two in other.values)

    def covers(self, entry: Entry) -> bool:
        if self.axis == MEASURE:
            return not entry.measure or entry.measure.name in self.values
        if self.axis != TIME:
            return bool(self.values & set(entry.labels.values()))
        known = entry.days or (entry.measure or entry.grid).picked_days
        return not known or any(said.agrees_with(day) for said in self.values for day in known)


class Grid:
    def __init__(self, evidence: Evidence, units: dict[str, str]) -> None:
        result, self.sql = evidence.result, evidence.query
        self.columns: list[str] = result["columns"]
        self.rows: list[list[Any]] = result["rows"][:ROWS_SHOWN]
        self.is_cut = result["truncated"] or len(result["rows"]) > ROWS_SHOWN
        self.is_limited = selections.is_limited(self.sql, len(result["rows"]))
        self.topic = vocabulary.keys(" ".join([*result["tables"], evidence.source]))
        self.picked_days = selections.days(self.sql)
        self.filters = {name: text for name, text in selections.filters(self.sql).items() if name not in self.columns}
        self.labels: list[dict[str, str | None]] = [dict(self.filters) for _row in self.rows]
        self.days: list[list[Day]] = [[] for _row in self.rows]
        self.dates: dict[str, list[Day | None]] = {}
        self.measures: dict[int, Measure] = {}
        self.numberings: dict[str, str] = {}
        self._naming: list[int] = []
        self._read_columns(result["types"], selections.typed_columns(evidence), units)
        self.entries = {
            (number, place): Entry(self, number, measure, Decimal(str(row[place])))
            for place, measure in self.measures.items()
            for number, row in enumerate(self.rows)
            if type(row[place]) in (int, float)
        }
        self.texts = [
            " ".join([*filter(None, labels.values()), *(day.weekday for day in days)])
            for labels, days in zip(self.labels, self.days, strict=True)
        ]
        self.words = self.topic | vocabulary.keys(" ".join([*self.columns, selections.wording(self.sql)]))
        self.words = self.words.union(*(vocabulary.IMPLIED.get(word, ()) for word in self.words))
        if ("money" in self.words or "total" in units) and not self.words & {"sum", "revenue"}:
            self.words |= {"money", "cost", "price"}  # One order's amount is what it cost.
        self.has_times = bool(A_DATE.search(self.sql) or self.words & {"earlier", "later"} or any(self.days))
        self.words |= {"earlier", "later"} if self.has_times else set()
        # What a figure may be a number of: with a column of guests' names, "3 guests" is not the 3 of `nights`.
        naming = vocabulary.keys(" ".join(self.columns[place] for place in self._naming)) - self.topic
        self.counted = self.words - naming.difference(*(each.words | each.made_of for each in self.measures.values()))

    def _read_columns(self, types: list[str], typed: set[str], units: dict[str, str]) -> None:
        parts: list[dict[str, int]] = [{} for _row in self.rows]
        for place, (name, kind) in enumerate(zip(self.columns, types, strict=True)):
            cells = [row[place] for row in self.rows]
            filled = [cell for cell in cells if cell is not None]
            numbering = NUMBERING.fullmatch(name) if WHOLE.fullmatch(kind) and len(self.columns) > 1 else None
            if not numbering and not all(isinstance(cell, str | bool) for cell in filled):
                if name not in typed:
                    self.measures[place] = self._measure(name, kind, filled, units)
                continue
            self._naming.append(place)
            part = next((part for part in _TIME_PARTS if numbering and re.match(_TIME_PARTS[part], name)), "")
            days = {cell: figures.whole_day(cell) for cell in filled if isinstance(cell, str)}
            if days and all(days.values()):
                self.dates[name] = [days.get(cell) for cell in cells]
            for number, cell in enumerate(cells):
                if part:
                    parts[number] |= {part: cell} if cell else {}
                elif name in self.dates:
                    self.days[number] += filter(None, [days.get(cell)])
                else:
                    self.labels[number][name] = None if cell is None else str(cell)[:CELL_SHOWN]
            if numbering and not part:
                self.numberings[name] = next(filter(None, numbering.groups()), name)
        for known, given in zip(self.days, parts, strict=True):
            # A year or a quarter in a column of its own belongs to the row's other date.
            if given:
                known.append(Day.of(given.get("year"), given["month"]) if "month" in given else Day(**given))
            if len(known) > 1 and len({day.grain for day in known}) == len(known):
                known[:] = [Day(*(next(filter(None, part), None) for part in zip(*known, strict=True)))]

    def _measure(self, name: str, kind: str, values: list[Any], units: dict[str, str]) -> Measure:
        sql = selections.expression(self.sql, name)
        is_count = bool(re.match(r"(?i)\s*count\w*\((?!distinct)[^/]*$", sql or name))
        written = " ".join(unit for column, unit in units.items() if re.search(as_a_whole(column), sql or name))
        is_share = "/" in sql or "%" in written or bool(A_RATE.search(name + sql))
        is_small = all(type(value) in (int, float) and abs(value) <= 1 for value in values)
        scales: tuple[int, ...] = (1, 100) if is_small or A_RATE.search(name) or "%" in written else (1,) * is_share
        if IN_PERCENT.search(name) or IN_PERCENT.search(sql.replace("'%", "")) or re.search(r"\b100\b", sql):
            scales = (1,)
        elif WHOLE.fullmatch(kind):
            scales = (1,) * is_share
        if "%" in written and not re.search(r"\b100\b", sql):  # The import stores 12% as 0.12.
            scales = (100,)
        spaced, year = name.replace("_", " ").title(), re.search(r"(?<!\d)(19|20)\d\d(?!\d)", name)
        dated = next((each for each in figures.read(spaced)[1] if isinstance(each.value, Day)), None)
        return Measure(
            name,
            frozenset(vocabulary.keys(figures.blank(spaced, dated.start, dated.end) if dated else name)),
            frozenset(vocabulary.keys(selections.wording(sql)) - SQL_WORDS),
            vocabulary.units_in(name) or vocabulary.units_in("" if is_count else written or sql.replace("$", "")),
            scales,
            is_whole=bool(WHOLE.fullmatch(kind)),
            counts_rows=is_count and "filter" not in sql.lower(),
            is_change=bool(A_CHANGE.search(name)),
            may_be_change=bool(A_CHANGE.search(name + sql) or A_GAP.search(name) or "-" in re.sub("'.*?'", "", sql)),
            day=dated.value if dated and isinstance(dated.value, Day) else Day(int(year[0])) if year else None,
            picked_days=tuple(selections.days(sql) or self.picked_days),
        )

    def select(self, said: Mapping[str, Sequence[Naming]], measure: Measure | None = None) -> list[Entry]:
        """The entries that fit what is said on each axis, in this measure's series if one is given."""
        return [
            entry
            for entry in self.entries.values()
            if not measure or (entry.measure and entry.measure.series == measure.series)
            if all(any(each.covers(entry) for each in namings) for namings in said.values())
        ]

    def defaults(self, measures: list[Measure], asked: set[str]) -> list[Measure]:
        """Those that a figure is taken for if it names none: a plain count, what was asked, or else the first."""
        neutral = [each for each in measures if each.words <= NEUTRAL | self.topic]
        wanted = [each for each in measures if (each.words - NEUTRAL - self.topic) & asked]
        chosen = neutral + (wanted[:1] if len(wanted) == 1 or not neutral else []) or measures[:1]
        return [each for each in measures if each.series in [one.series for one in chosen]]

    def meant(self, namings: Sequence[Naming], asked: set[str]) -> Measure | None:
        named = [each for each in self.measures.values() if any(each.name in naming.values for naming in namings)]
        return next(iter(named or self.defaults(list(self.measures.values()), asked)), None)

    def date_columns(self, text: str) -> list[str]:
        """Those that this text picks out from among several."""
        words = vocabulary.keys(text) - vocabulary.keys("on at of date 日 日期")
        found = [name for name in self.dates if words & vocabulary.keys(name)]
        return found if len(found) < len(self.dates) else []

    def row_name(self, row: int) -> str:
        cells = (self.rows[row][place] for place in self._naming[:4])
        names = [str(cell).removesuffix("T00:00:00")[:60] for cell in cells if cell is not None]
        return " · ".join([*self.filters.values(), *names])

    @cached_property
    def is_weekly(self) -> bool:
        return any(re.search("(?i)week|[週周]", name + selections.expression(self.sql, name)) for name in self.dates)

    @cached_property
    def varying(self) -> list[str]:
        """The columns of labels that tell rows apart."""
        return [name for name in (self.labels or [{}])[0] if len({row[name] for row in self.labels}) > 1]

    @cached_property
    def worded(self) -> set[str]:
        """Those of them whose labels are a word or two, and so could be mistaken for, or replaced by, another word."""
        labels = {(name, row[name] or "") for name in self.varying for row in self.labels}
        return {name for name, label in labels if len(label) <= LONGEST_NAME and is_label(label)}

    @cached_property
    def spellings(self) -> list[tuple[str, re.Pattern[str], str, str]]:
        """Each way that a sentence may write a label, longest first: the text, a pattern, its column and itself."""
        found = []
        for column in (self.labels or [{}])[0]:
            labels = {label for row in self.labels if (label := row[column])}
            short = {label: set(_short_forms(figures.narrow(label))) for label in labels}
            uses = Counter(form.lower() for forms in short.values() for form in forms)
            for label in sorted(labels):
                if column in self.numberings:
                    word, number = re.escape(self.numberings[column]), re.escape(label)
                    pattern = rf"(?i)(?:\b{word}s? ?#?|#|第 ?){number}(?![\d%]|[.,]\d)|(?<![\d.,]){number} ?號"
                    found.append((label, re.compile(pattern), column, label))
                    continue
                forms = {figures.narrow(label).strip(), *(form for form in short[label] if uses[form.lower()] == 1)}
                forms = {form for form in forms if is_label(form) or figures.CODE.fullmatch(form)}
                found += [(form.lower(), _pattern(form), column, label) for form in forms]
        return sorted(found, key=lambda each: (-len(each[0]), each[0]))


def _short_forms(label: str) -> Iterator[str]:
    """“Billing 帳務” goes by either half, “Ann Lee” by either name, and 台北市 by 台北."""
    if halves := re.fullmatch(r"([ -~]+?) ?([^ -~]{2,})|([^ -~]{2,}) ?([ -~]+)", label):
        yield from filter(None, halves.groups())
    elif re.fullmatch(r"[A-Z][a-z]+(?: [A-Z][a-z]+){1,2}", label):
        yield from (term.text for term in vocabulary.terms(label) if not term.is_plain)
    elif stem := re.fullmatch(r"(\w{2,}?)(?:團隊|部門|門市|分店|[市縣區部組隊店課])", label):
        yield stem[1]


def _pattern(form: str) -> re.Pattern[str]:
    """A label that is also an ordinary word, such as “IT” or “Other”, counts only as it is spelled."""
    pattern = re.sub("[台臺]", "[台臺]", as_a_whole(form).replace(r"\ ", r"\s*"))
    if re.search(r"[a-z]{3}$", form):
        pattern = pattern.replace("(?![A-Za-z0-9]", "(?:e?s)?(?![A-Za-z0-9]")
    pattern = pattern.replace("(?![A-Za-z0-9]|", r"(?![A-Za-z]|\d+(?!\d| ?[年月])|")
    is_ordinary = all(term.is_plain for term in vocabulary.terms(form)) and not re.search(r"\d", form)
    return re.compile(pattern, re.NOFLAG if is_ordinary else re.IGNORECASE)
