"""Checking a draft against the facts. A sentence is kept only if every figure and quotation in it can be traced."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import pairwise

from project.flows.ask import figures
from project.flows.ask.facts import Facts, Number, as_a_whole, fold, has_whole, is_label, word_at
from project.flows.ask.figures import Day, Figure
from project.flows.ask.records import Span
from project.flows.ask.subjects import named_in, subjects

QUOTATION = re.compile(r"“[^”]+”|\"[^\"\n]+\"|「[^」]+」|『[^』]+』|(?<!\w)‘[^’]+’(?!\w)|(?<![\w'])'[^'\n]+'(?!\w)")
SENTENCE_END = re.compile(r"[。！？]+\s*|(?<!\bvs)(?<!\bp)(?<!\be\.g)(?<!\bi\.e)[.!?]+\s+(?![a-z])")
BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
PAGE = re.compile(r"(?:\b[Pp]age|\bp\.) ?(\d{1,5})\b|第 ?(\d{1,5}) ?頁")
CAUSAL = re.compile(
    r"\b(?:because|due to|owing to|thanks to|caus(?:ed|es|ing)|driven by|drove|led to|result(?:ed)? (?:of|from)"
    r"|attribut\w+ to|explained by|the (?:\w+ )?(?:reason|cause) (?:is|was))\b|因為|由於|導致|造成|原因是|主因|歸因",
    re.IGNORECASE,
)
# "Billing is the first of 5", "帳務是 5 類之中最多的"
AMONG = re.compile(r"\b(?:of|the|all|among|across|these|top) $", re.IGNORECASE)
KINDS = re.compile(r" ?(?:[種類]|.{1,4}(?:中|裡))")

Mark = tuple[int, int, Span | None]


@dataclass
class Traced:
    """`lines` hold the sentences that stand. Those with an `untraced` figure or quotation do not, nor do `causes`."""

    lines: list[list[Span]] = field(default_factory=list)
    untraced: list[str] = field(default_factory=list)
    causes: list[str] = field(default_factory=list)
    explains: bool = False

    @property
    def text(self) -> str:
        return "\n".join("".join(span.text for span in line).rstrip() for line in self.lines).strip()


def trace(text: str, facts: Facts, *, asks_why: bool = False) -> Traced:
    traced = Traced()
    text = QUOTATION.sub(lambda found: " ".join(found[0].splitlines()), text.replace("\x00", "").replace("**", ""))
    for line in text.splitlines():
        bullet = BULLET.match(line)
        spans: list[Span] = []
        for sentence in _sentences(line[bullet.end() :] if bullet else line.strip()):
            marks = sorted(_marks(sentence, facts), key=lambda mark: mark[0])
            explains = _explains(sentence, facts)
            if untraced := [sentence[start:end] for start, end, origin in marks if origin is None]:
                traced.untraced += untraced
            elif asks_why and not explains and CAUSAL.search(sentence):
                traced.causes.append(sentence.strip())
            else:
                spans += _spans(sentence, marks)
                traced.explains |= explains
        if spans or not line.strip():
            traced.lines.append([Span("- "), *spans] if bullet else spans)
    return traced


def _sentences(line: str) -> Iterator[str]:
    # A full stop inside a quotation ends the sentence only if it ends the quotation.
    hidden = QUOTATION.sub(
        lambda found: "_" * (len(found[0]) - 1) + (found[0][-2] if found[0][-2] in ".。" else "_"), line
    )
    start = 0
    for end in [*(found.end() for found in SENTENCE_END.finditer(hidden)), len(line)]:
        if line[start:end]:
            yield line[start:end]
        start = end


def _spans(sentence: str, marks: list[Mark]) -> list[Span]:
    spans, done = [], 0
    for start, end, origin in marks:
        assert origin
        spans += [Span(sentence[done:start]), replace(origin, text=sentence[start:end])]
        done = end
    return [span for span in [*spans, Span(sentence[done:])] if span.text]


def _marks(sentence: str, facts: Facts) -> Iterator[Mark]:
    rest = sentence
    for found in QUOTATION.finditer(sentence):
        if fold(found[0]).strip(".,") not in map(fold, facts.names):
            yield found.start(), found.end(), _quoted(found[0], facts)
        rest = figures.blank(rest, *found.span())
    labels = {each.value for each in named_in(sentence, facts) if isinstance(each.value, str)} | facts.names
    for label in sorted((each for each in labels if any(figures.read(each)) and is_label(each)), key=len, reverse=True):
        rest = re.sub(as_a_whole(label), lambda found: "\x00" * len(found[0]), rest, flags=re.IGNORECASE)
    for found in PAGE.finditer(rest):
        page = int(found[1] or found[2])
        yield found.start(), found.end(), next((origin for number, origin in facts.pages if number == page), None)
        rest = figures.blank(rest, *found.span())
    numbers, mentions = figures.read(rest)
    for mention in mentions:
        value = mention.value
        yield mention.start, mention.end, _quoted(value, facts) if isinstance(value, str) else _dated(value, facts)
    backwards = [second for first, second in pairwise(numbers) if figures.goes_the_wrong_way(sentence, first, second)]
    for figure, subject in zip(numbers, subjects(sentence, numbers, facts), strict=True):
        equal = (each for each in facts.numbers if _states(figure, each) and subject.allows(each.origin))
        fitting = (
            each.origin for each in equal if not (subject.is_in_its_clause and _by_chance(sentence, figure, each))
        )
        origin = min(fitting, key=lambda origin: not subject.names(origin), default=None)
        if origin is None and re.fullmatch(r"(19|20)\d\d", rest[figure.start : figure.end]):
            origin = _dated((int(figure.value), None, None), facts)
        yield figure.start, figure.end, None if figure in backwards else origin


def _by_chance(sentence: str, figure: Figure, number: Number) -> bool:
    """ "Login has 14 tickets" can't rest on a passage's "14 days", nor on a result's having 14 rows."""
    if number.is_row_count:
        return not (AMONG.search(sentence[: figure.start]) or KINDS.match(sentence, figure.end))
    said = word_at(sentence, figure.end)
    is_translated = bool(said) and said.isascii() != number.counts.isascii()
    return not is_translated and number.counts not in sentence.lower()


def _pieces(quotation: str) -> list[str]:
    pieces = (piece.strip(".,;:。、 ") for piece in re.split(r"\[?(?:…+|\.\.\.)\]?", fold(quotation)))
    return [piece for piece in pieces if piece]


def _quoted(quotation: str, facts: Facts, *, explaining: bool = False) -> Span | None:
    """Its pieces, between any ellipses, must all be in one passage or cell, in order."""
    pieces = _pieces(quotation)
    pattern = ".*?".join(map(as_a_whole, pieces))
    for wording in facts.wordings:
        if (wording.explains or not explaining) and pieces and pieces[0] in wording.folded:  # noqa: SIM102
            if re.search(pattern, wording.folded):
                return wording.origin
    return None


def _explains(sentence: str, facts: Facts) -> bool:
    """Whether it gives a cause in a source's words: a quotation longer than a name, or a cause that a table records."""
    quoted = [found[0] for found in QUOTATION.finditer(sentence) if len(found[0][1:-1].encode()) >= 18]
    recorded = (each.folded for each in facts.wordings if each.explains and each.origin.row is not None)
    folded = fold(sentence)
    return any(_quoted(each, facts, explaining=True) for each in quoted) or any(
        has_whole(folded, each) for each in recorded
    )


def _dated(said: Day, facts: Facts) -> Span | None:
    """A known date must agree in all that both give. Only a year may be left to another date to vouch for."""
    years = {day[0] for day, _origin in facts.days} - {None}
    for known, origin in facts.days:
        year_holds = said[0] in (None, known[0]) or (known[0] is None and said[1] and (said[0] in years or not years))
        if year_holds and all(part in (None, truth) for part, truth in zip(said[1:], known[1:], strict=True)):
            return origin
    return None


def _states(figure: Figure, number: Number) -> bool:
    values = number.percents if figure.is_percent else [] if number.plain is None else [number.plain]
    return any(figure.fits(value) and _same_way(figure, value, number.is_change) for value in values)


def _same_way(figure: Figure, value: Decimal, is_change: bool) -> bool:
    """ "Fell by 395" may rest on a difference of 395, but "fell 12%" not on a change of +12%."""
    if figure.sign == -1 and figure.is_change and not is_change:
        return True
    return figure.sign * value >= 0
