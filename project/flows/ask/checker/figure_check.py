"""Checking a draft against the facts. A sentence is kept only if every figure and quotation in it can be traced."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise, product

from project.flows.ask.checker import figures, judgements, letters, proportions, rows, subjects, vocabulary, wording
from project.flows.ask.checker.claims import Claim, claims_in
from project.flows.ask.checker.facts import Facts, Number, word_at
from project.flows.ask.checker.figures import Day, Figure, Mention
from project.flows.ask.checker.grids import MEASURE, TIME, Naming
from project.flows.ask.checker.judgements import Bound
from project.flows.ask.checker.quotations import as_a_whole, fold, has_whole, is_label
from project.flows.ask.checker.sentences import ADDRESSED, Sentence, labels_in
from project.flows.ask.records import Span

QUOTATION = re.compile(r"“[^”]+”|\"[^\"\n]+\"|「[^」]+」|『[^』]+』|(?<!\w)‘[^’]+’(?!\w)|(?<![\w'])'[^'\n]+'(?!\w)")
SENTENCE_END = re.compile(r"[。！？]+\s*|(?<!\bvs)(?<!\bp)(?<!\be\.g)(?<!\bi\.e)[.!?]+\s+(?![a-z])")
BULLET = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)])\s+")
PAGE = re.compile(r"(?:\b[Pp]age|\bp\.) ?(\d{1,5})\b|第 ?(\d{1,5}) ?頁")
CAUSAL = re.compile(
    r"\b(?:because|due to|owing to|thanks to|caus(?:ed|es|ing)|driven by|drove|led to|result(?:ed)? (?:of|from)"
    r"|attribut\w+ to|explained by|the (?:\w+ )?(?:reason|cause) (?:is|was))\b|因為|由於|導致|造成|原因是|主因|歸因",
    re.IGNORECASE,
)
# What follows the number of rows: "5 categories", "5 類", and not "5 tickets".
ROWS = re.compile(r"(?! (?:in|on|for|and|tickets)\b) ?(?:[種類]|個?[^\x01-\x04,.，。件筆 ]{2})")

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
    last = heading = None
    text = QUOTATION.sub(lambda found: " ".join(found[0].splitlines()), text.replace("\x00", "").replace("**", ""))
    for line in text.splitlines():
        bullet = BULLET.match(line)
        spans: list[Span] = []
        for sentence in _sentences(line[bullet.end() :] if bullet else line.strip()):
            reading = Reading(sentence, facts, heading if heading and not spans else last)
            marks, explains = reading.marks, _explains(sentence, facts)
            if untraced := [sentence[start:end] for start, end, origin in marks if origin is None]:
                traced.untraced += untraced
            elif asks_why and not explains and CAUSAL.search(sentence):
                traced.causes.append(sentence.strip())
            elif reading.unaccounted:
                traced.untraced += reading.unaccounted
            else:
                spans += _spans(sentence, marks)
                traced.explains |= explains
                last, heading = reading, reading if reading.is_heading else heading if bullet else None
        if spans or not line.strip():
            traced.lines.append([Span("- "), *spans] if bullet else spans)
    return traced


def _sentences(line: str) -> Iterator[str]:
    # A full stop inside a quotation ends the sentence only if it ends the quotation.
    hidden = QUOTATION.sub(lambda found: "_" * len(found[0][1:]) + re.sub("[^.。]", "_", found[0][-2]), line)
    ends = [0, *(found.end() for found in SENTENCE_END.finditer(hidden)), len(line)]
    return (line[start:end] for start, end in pairwise(ends) if start < end)


def _spans(sentence: str, marks: list[Mark]) -> list[Span]:
    spans, done = [], 0
    for start, end, origin in marks:
        assert origin
        spans += [Span(sentence[done:start]), replace(origin, text=sentence[start:end])]
        done = end
    return [span for span in [*spans, Span(sentence[done:])] if span.text]


class Reading:
    """One sentence, read against each result. `earlier` is the sentence that stands before it, or its heading."""

    def __init__(self, text: str, facts: Facts, earlier: "Reading | None") -> None:
        self.text, self.facts, self.marks = text, facts, list[Mark]()
        self.is_heading = text.rstrip().endswith((":", "："))
        rest = self._without_quotations(figures.narrow(text))
        labels = {part: labels_in(rest, grid) for part, grid in facts.grids.items()}
        named = rest
        for naming in chain(*labels.values()):
            if not figures.CODE.fullmatch(named[naming.start : naming.end]):
                rest = figures.blank(rest, naming.start, naming.end)
        numbered = (each for each in facts.names if any(figures.read(each)) and is_label(each))
        for name in sorted(numbered, key=len, reverse=True):
            rest = re.sub(as_a_whole(name), lambda found: "\x00" * len(found[0]), rest, flags=re.IGNORECASE)
        for found in PAGE.finditer(rest):
            page = int(found[1] or found[2])
            self.marks.append((*found.span(), next((origin for number, origin in facts.pages if number == page), None)))
            rest = figures.blank(rest, *found.span())
        stated, mentions = figures.read(rest)
        years = [each for each in stated if self._is_a_year(each)]
        self.figures = [each for each in stated if each not in years]
        mentions += [Mention(each.start, each.end, Day(int(each.value))) for each in years]
        times = [time for each in mentions if (time := self._mark(each))]
        for mention in mentions:
            named = figures.blank(named, mention.start, mention.end)
        last = earlier.sentences if earlier else {}
        self.sentences: dict[int, Sentence] = {
            part: Sentence(named, grid, labels[part] + times, self.figures, last.get(part))
            for part, grid in facts.grids.items()
        }
        self.unaccounted: list[str] = []
        self.words = facts.words | vocabulary.keys(" ".join(text[n.start : n.end] for n in chain(*labels.values())))
        backwards = [two for one, two in pairwise(self.figures) if figures.goes_the_wrong_way(text, one, two)]
        bound = {figure: [] if figure in backwards else self._numbers(figure) for figure in self.figures}
        bound |= {two: [] for one, two in pairwise(self.figures) if self._is_out_of_order(one, two, bound)}
        self.marks += [(each.start, each.end, found[0].origin if found else None) for each, found in bound.items()]
        self._check_particulars()
        self._check_labels(bound)
        if all(origin for _start, _end, origin in self.marks):
            self.marks += [(claim.start, claim.end, None) for claim in self._unfounded(bound)]
        self.marks.sort(key=lambda mark: mark[0])

    def _without_quotations(self, text: str) -> str:
        """A quoted label is left in, since it still names its row."""
        for found in QUOTATION.finditer(self.text):
            words = fold(found[0]).strip(".,")
            if words in map(fold, self.facts.names):
                continue
            self.marks.append((*found.span(), _quoted(found[0], self.facts)))
            if not any(words == fold(label) for grid in self.facts.grids.values() for *_rest, label in grid.spellings):
                text = figures.blank(text, *found.span())
        return text

    def _is_a_year(self, figure: Figure) -> bool:
        if figure.unit or not re.fullmatch(r"(19|20)\d\d", self.text[figure.start : figure.end]):
            return False
        equal = (each for each in self.facts.numbers if each.plain == figure.value)
        is_placed = re.search(r"(?i)\b(?:in|during|since) $", self.text[: figure.start])
        is_an_amount = any(not each.entries or each.entries[0].measure for each in equal)
        return not is_an_amount or bool(is_placed and _dated(Day(int(figure.value)), self.facts))

    def _mark(self, mention: Mention) -> Naming | None:
        if isinstance(mention.value, str):
            self.marks.append((mention.start, mention.end, _quoted(mention.value, self.facts)))
            return None
        day = mention.other if mention.other and not _dated(mention.value, self.facts) else mention.value
        origin = _dated(day, self.facts)
        # A month's name is not marked as a figure is, though it too must be in the evidence.
        if not origin or re.search(r"\d", self.text[mention.start : mention.end]):
            self.marks.append((mention.start, mention.end, origin))
        return Naming(mention.start, mention.end, TIME, frozenset([day]))

    def _numbers(self, figure: Figure) -> list[Number]:
        """Those that the figure may be: entries first."""
        numbers = [each for each in self.facts.numbers if not (figure.is_proportion and each.is_row_count)]
        for sentence in self.sentences.values() if figure.is_proportion else ():
            numbers += proportions.worked_out(sentence, figure, self.facts)
        fitting = [each for each in numbers if _states(figure, each) and self._bears_out(figure, each)]
        for part, sentence in self.sentences.items() if not fitting else ():
            if rows.are_the_first(sentence, figure):
                fitting.append(Number(figure.value, (), self.facts.origins[part], is_row_count=True))
        fitting.sort(key=lambda each: (bool(figure.bound) and each.plain != figure.value, not each.entries))
        strangers = [wording.beside(self.sentences, figure, each, self.facts, self.words) for each in fitting]
        if fitting and all(strangers):
            self._report(figure, strangers[0])
        return [each for each, found in zip(fitting, strangers, strict=True) if not found] or fitting

    def _is_out_of_order(self, one: Figure, two: Figure, bound: Bound) -> bool:
        """As in "went from 41 to 25" and "41 and then 25", where the 25 came first."""
        between = self.text[one.end : two.start]
        is_from = any(each.is_earlier(one) for each in self.sentences.values()) and "rang" not in self.text
        ones, twos = ([entry for each in bound[at] for entry in each.entries[:1]] for at in (one, two))
        pairs = list(product(ones, twos)) if is_from or re.search(r"\bthen\b|接著|然後", between) else []
        return bool(pairs) and all(a.labels == b.labels and a.days and a.when > b.when for a, b in pairs)

    def _report(self, beside: Figure | Naming, strangers: list[str]) -> None:
        words = "".join(f" {each}" if each.isascii() else each for each in strangers).strip()
        self.unaccounted += [f"{self.text[beside.start : beside.end]} ({words})"] if words else []

    def _check_particulars(self) -> None:
        """Each must be true of a row of some result, whose words must then account for a sentence with no figure."""
        found = [(each, *particular) for each in self.sentences.values() for particular in rows.particulars(each)]
        wrong = {one.start for _each, one, _own in found} - {one.start for _each, one, own in found if own}
        self.marks = [(start, end, None if start in wrong else origin) for start, end, origin in self.marks]
        for sentence, naming, _own in found[:1] if not self.figures else ():
            own, more = {row for each, _, fit in found if each is sentence for row in fit}, self.words | wording.DENIALS
            self._report(naming, list(wording.strangers(sentence, range(len(self.text)), self.facts, own, more)))

    def _check_labels(self, bound: Bound) -> None:
        """In "Billing closed 25, as did Login", nothing bears out Login. A claim or a proportion checks its own."""
        numbers = [each for found in bound.values() for each in found]
        for sentence in self.sentences.values():
            entries = [entry for each in numbers for entry in each.entries if entry.grid is sentence.grid]
            if not entries or any(each.operation for each in numbers) or any(claims_in(sentence.outline)):
                continue
            axes = [*sentence.grid.varying, *[TIME] * all(each.days for each in entries)]
            named = [each for each in sentence.namings if each.axis in axes and not each.is_rival]
            if not any(each.written_for for each in numbers):  # `letters` has the rule for those.
                named += subjects.columns_like(sentence, entries)
            self.unaccounted += [
                self.text[each.start : each.end] for each in named if not any(map(each.covers, entries))
            ]

    def _bears_out(self, figure: Figure, number: Number) -> bool:
        own = self.sentences.get(number.origin.part) if number.entries and number.origin.part is not None else None
        labels = {each: label for each in self.sentences.values() if (label := each.label_for(figure))}
        if not (number.entries and number.entries[0].measure) and not _same_unit(figure, number):
            return False
        if number.is_row_count and number.origin.part is not None:
            sentence = self.sentences[number.origin.part]
            label = labels.get(sentence)
            before = self.text[: figure.start]
            is_of_all = re.search(r"(?i)\b(?:the|all|of) $|[是在] ?$", before) or number.counts in sentence.grid.dates
            if label and label.end <= figure.start and label.axis in sentence.grid.varying and not is_of_all:
                return False  # "Leeds has 3 stores" is not the count of everyone's.
            if number.counts:
                nouns = [term.key for term in sentence.terms if term.start >= figure.end][:3]
                return bool({*nouns, *vocabulary.keys(figure.unit)} & vocabulary.keys(number.counts.removesuffix("份")))
            return not sentence.said(figure) or bool(figure.unit or ROWS.match(sentence.outline, figure.end))
        if entry := number.written_for:
            sentence = next(each for each in self.sentences.values() if each.grid is entry.grid)
            return not letters.misplaces(sentence, figure, entry)
        if not own:
            # "Login has 14 tickets" can't rest on a passage's "14 days".
            counts = word_at(self.text, figure.end)
            is_translated = bool(counts) and counts.isascii() != number.counts.isascii()
            return not labels or is_translated or number.counts in self.text.lower()
        # "Login has 43" can't rest on another result's total, which knows nothing of Login.
        named = vocabulary.keys(" ".join(self.text[each.start : each.end] for each in labels.values()))
        if not (own in labels or named <= own.grid.words or own.is_whole(figure) or number.operation):
            return False
        return number.operation == "proportion" or subjects.bears_out(own, figure, number, self.facts)

    def _unfounded(self, bound: Bound) -> Iterator[Claim]:
        """A claim is about the tables, unless a passage may be its source."""
        rests_on_entries = any(numbers[0].entries for numbers in bound.values())
        parts = {numbers[0].origin.part for numbers in bound.values()}
        if not self.sentences or parts == {None} or self.is_heading:
            return
        sentences = [each for part, each in self.sentences.items() if part in parts or set(each.axes) - {MEASURE}]
        if not sentences and (self.facts.passages or ADDRESSED.search(self.text)):
            return
        sentences = sentences or list(self.sentences.values())
        for claim in claims_in(sentences[0].outline):
            stated = sentences[0].figures_in(sentences[0].clause(claim.start))
            words = fold(self.text[claim.start : claim.end])
            if (
                not claim.judges
                and stated
                and not any(bound[at][0].entries or bound[at][0].is_row_count for at in stated)
            ):
                continue
            if not rests_on_entries and has_whole(fold(self.facts.passages), words):
                continue
            if not any(judgements.holds(claim, each, bound, self.facts) for each in sentences):
                yield claim


def _same_unit(figure: Figure, number: Number) -> bool:
    """A passage's "14 days" is neither $14 nor 14 hours."""
    said, written = vocabulary.units_in(figure.unit), vocabulary.units_in(number.unit)
    return bool(said & written) or not (said and (written or said & vocabulary.CURRENCIES.keys()))


def _quoted(quotation: str, facts: Facts, *, explaining: bool = False) -> Span | None:
    """Its pieces, between any ellipses, must all be in one passage or cell, in order."""
    pieces = [text for each in re.split(r"\[?(?:…+|\.\.\.)\]?", fold(quotation)) if (text := each.strip(".,;:。、 "))]
    pattern = ".*?".join(map(as_a_whole, pieces))
    likely = (each for each in facts.wordings if pieces and pieces[0] in each.folded and each.explains >= explaining)
    return next((each.origin for each in likely if re.search(pattern, each.folded)), None)


def _explains(sentence: str, facts: Facts) -> bool:
    """Whether it gives a cause in a source's words: a quotation longer than a name, or a cause that a table records."""
    quoted = [found[0] for found in QUOTATION.finditer(sentence) if len(found[0][1:-1].encode()) >= 18]
    recorded = (each.folded for each in facts.wordings if each.explains and each.origin.row is not None)
    is_quoted = any(_quoted(each, facts, explaining=True) for each in quoted)
    return is_quoted or any(has_whole(fold(sentence), each) for each in recorded)


def _dated(said: Day, facts: Facts) -> Span | None:
    """A known date must agree in all that both give. Only a year may be left to another date to vouch for."""
    years = {day.year for day, _origin in facts.days} - {None}
    for known, origin in facts.days:
        year_holds = said.year in (None, known.year) or (not known.year and said.grain and said.year in years)
        if year_holds and all(part in (None, truth) for part, truth in zip(said[1:], known[1:], strict=True)):
            return origin
    return None


def _states(figure: Figure, number: Number) -> bool:
    values = number.percents if figure.is_percent else [] if number.plain is None else [number.plain]
    # "Fell by 395" may rest on a difference of 395, but "fell 12%" not on a change of +12%.
    is_unsigned = figure.sign == -1 and figure.is_change and not number.is_change
    return any(figure.fits(value) and (is_unsigned or figure.sign * value >= 0) for value in values)
