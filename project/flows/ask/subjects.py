"""Which rows a figure is said to be about, so that one row's figure can't be passed off as another's."""

import re
from collections import defaultdict
from collections.abc import Sequence

from project.flows.ask import figures
from project.flows.ask.facts import Facts, Label, fold, has_whole, is_label
from project.flows.ask.figures import Day, Figure
from project.flows.ask.records import Span

CLAUSE_END = re.compile(r"[,;] |[，；、]| (?:and|but|while|whereas) |(?<=[\d%件])[)）]")
CHINESE_MONTHS = [*"一二三四五六七八九十", "十一", "十二"]
BARE_MONTHS = [
    re.compile(rf"\b(?:{name}|{name[:3]})\b|(?<!十){chinese}月")
    for name, chinese in zip(figures.MONTHS, CHINESE_MONTHS, strict=True)
]
# "In May it was 505, down from 900": the 900 is of a row that is not named.
AN_EARLIER = re.compile(r"(?:\bfrom|[從由])[ A-Z$]{0,5}$")
ANOTHER = re.compile(r"(?:\b(?:vs\.?|versus|against|than|compared (?:with|to))|[較比])[ A-Z$]{0,5}$")
POSSESSIVE = re.compile(r"['’]s\b")


class Subject:
    """For each column whose values are named, the rows that have one of them. A figure's row must be in all."""

    def __init__(self, labels: Sequence[Label], *, binding: bool, is_in_its_clause: bool) -> None:
        self.binding, self.is_in_its_clause = binding, is_in_its_clause
        self.rows: dict[tuple[int, str], set[int]] = defaultdict(set)
        for label in labels:
            self.rows[label.part, label.column].add(label.row)

    def allows(self, origin: Span) -> bool:
        return not self.binding or origin.row is None or all(origin.row in rows for rows in self._of(origin))

    def names(self, origin: Span) -> bool:
        return any(origin.row in rows for rows in self._of(origin))

    def _of(self, origin: Span) -> list[set[int]]:
        return [rows for (part, _column), rows in self.rows.items() if part == origin.part]


def subjects(sentence: str, stated: Sequence[Figure], facts: Facts) -> list[Subject]:
    """A figure's own clause speaks for it, unless the sentence lists names apart from their figures."""
    ends = [*(found.end() for found in CLAUSE_END.finditer(sentence)), len(sentence)]
    clauses = {range(a, b): named_in(sentence[a:b], facts) for a, b in zip([0, *ends], ends, strict=False)}
    listed = {
        _column(label) for at, named in clauses.items() if not any(f.start in at for f in stated) for label in named
    }
    everywhere = named_in(sentence, facts)
    dated = {label.part for label in facts.labels if not isinstance(label.value, str)}
    found = []
    for figure in stated:
        near = [
            each for at, named in clauses.items() if figure.start in at for each in named if _column(each) not in listed
        ]
        far = [each for each in everywhere if _column(each) not in map(_column, near)]
        before, labels = sentence[: figure.start], [*near, *far]
        if AN_EARLIER.search(before):  # It is the same thing, at another time.
            labels = [each for each in labels if each.part in dated and isinstance(each.value, str)]
        found.append(Subject(labels, binding=not ANOTHER.search(before), is_in_its_clause=bool(near)))
    return found


def _column(label: Label) -> tuple[int, str]:
    return label.part, label.column


def named_in(text: str, facts: Facts) -> list[Label]:
    folded = f"{fold(text)},{fold(re.sub(POSSESSIVE, '', text))}"
    days: list[Day] = [each.value for each in figures.read(text)[1] if isinstance(each.value, tuple)]
    months = {day[1] for day in days}
    days += [(None, n, None) for n, name in enumerate(BARE_MONTHS, 1) if n not in months and name.search(text)]

    def is_named(value: str | Day) -> bool:
        if isinstance(value, str):
            return any(has_whole(folded, name) and is_label(name) for name in _names(value))
        return any(_agree(day, value) for day in days)

    named = set(filter(is_named, {label.value for label in facts.labels}))
    return [label for label in facts.labels if label.value in named]


def _names(label: str) -> list[str]:
    """A label in two languages, such as “Billing 帳務”, goes by either."""
    halves = re.fullmatch(r"([ -~]+) ([^ -~]+)|([^ -~]+) ([ -~]+)", label)
    return [name for name in map(fold, filter(None, [label, *(halves.groups() if halves else ())])) if len(name) > 1]


def _agree(said: Day, known: Day) -> bool:
    both = [(one, other) for one, other in zip(said, known, strict=True) if one and other]
    return bool(both) and all(one == other for one, other in both)
