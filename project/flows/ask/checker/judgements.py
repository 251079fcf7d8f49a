"""Whether the entries bear out a claim."""

import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import combinations, product
from typing import Any

from project.flows.ask.checker import figures, selections, wording
from project.flows.ask.checker.claims import Claim
from project.flows.ask.checker.facts import Facts, Number
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, TIME, Entry, Measure, Naming
from project.flows.ask.checker.sentences import LIMITS, NEGATED, F, L, M, Sentence, T

# The numbers that each of a sentence's figures may be.
Bound = dict[Figure, list[Number]]
Said = dict[str, list[Naming]]

EVERY_TIME = re.compile(
    r"(?i)\b(?:both|each|every|all)(?: \S+)? (?:day|week|month|quarter|year)|\b(?:always|throughout|consistently)"
    rf"|\b(?:steadily|again)\b|[每各逐{F}] ?個?[月週季年天]|天天|[年月週季]{{2}}(?![份度])|一路|連續|持續"
)
EVERY_LABEL = re.compile(r"(?i)\b(?:both|each|every\w*|all|across the board)\b|[都皆各]|(?<!平)均|全[面部]|所有")
COMBINED = re.compile(r"(?i)\b(?:combined|together)\b|加起來|總和|合計")
MAJORITY = re.compile(rf"(?i)most of (?!any|all|the {F})|majority|大部分|多數|[^,;]*than[^,;]*(?:combined|together)")
AN_ADJECTIVE = re.compile(
    r"(?i)\b(?:(?:is|was|are|were)(?: the| our)? (?:most|least|more|less) \w+"
    r"|(?:most|least) \w+(?:ble|ful|ive|ent|ous|ed))$"
)
ONLY = re.compile(rf"(?i)\b(?:the only|only (?:at |in |for )?{L})|{L} alone\b|唯一|[只僅]有? ?{L}")
PLACES = {word: place for place, word in enumerate(figures.ORDINALS[1:], 2)} | {"次": 2}
PLACES |= {f"第{digit}": place for place, digit in enumerate("二三四五六七八九十", 2)}
OVER_TIME = (
    re.compile(r"(?i)(?:its|their|['’]s) [\w-]*$|\b(?:month|week|day|quarter|year) with the $"),
    re.compile(rf"(?i)(?: [\w{M}]+)? (?:month|week|day|quarter|year)|的(?:一個?)?[月天日週季年]|的是 ?{T}"),
)
PICKS = re.compile(r"(?i)\b(?:(?:arg_?)?(?:max|min)(?:_by)?|mode|\w*rank|row_number)\s*\(")


def holds(claim: Claim, sentence: Sentence, bound: Bound, facts: Facts) -> bool:
    """What is claimed of several rows must be true of each, and what is claimed of "only" one, of no other."""
    grid, clause = sentence.grid, sentence.clause(claim.start)
    said = sentence.said(range(claim.start, claim.start + 1 if claim.kind == "comparison" else claim.end))
    words = sentence.text[clause.start : clause.stop]

    def every(axis: str) -> list[Naming]:
        found = {
            each.days[0] if axis == TIME else each.labels[axis]
            for each in grid.entries.values()
            if axis != TIME or each.days
        }
        return [Naming(claim.start, claim.start, axis, frozenset([each])) for each in found if each]

    def of(others: Said, stated: Bound) -> bool:
        return Verdict(claim, sentence, said | others, stated, facts).holds()

    named = [axis for axis in grid.varying if axis in said]
    apart = {} if claim.kind in ("rank", "tie") else {axis: said[axis] for axis in named if len(said[axis]) > 1}
    if EVERY_TIME.search(words):
        times = sorted(every(TIME), key=lambda each: min(day.order for day in each.values))
        if len({each.when for each in grid.entries.values()}) < 2:
            return False
        ends = [at for at, each in enumerate(times) if any(one.meets(each) for one in sentence.on(TIME))]
        times = times[ends[0] : ends[-1] + 1] if len(sentence.on(TIME)) == 2 and ends else times
        apart[TIME] = times[claim.kind == "trend" :]  # A period is judged against the one before it.
    elif claim.kind != "trend" and len(said.get(TIME, [])) > 1 and re.search(rf"{T}(?: and | ?[和與及、] ?){T}", words):
        apart[TIME] = said[TIME]
    if claim.kind == "trend" and EVERY_LABEL.search(EVERY_TIME.sub("", words)) and not named:
        apart |= {axis: every(axis) for axis in grid.varying[:1]}
    if any(apart.values()):
        return all(
            of({axis: [one] for axis, one in zip(apart, each, strict=True)}, {}) for each in product(*apart.values())
        )
    if named and ONLY.search(words):
        others = (each for each in every(named[0]) if not any(each.values & one.values for one in said[named[0]]))
        return of({}, bound) and not any(of({named[0]: [each]}, {}) for each in others)
    return of({}, bound)


class Verdict:
    """One claim against one result. Each test gives None where the result can't tell."""

    def __init__(self, claim: Claim, sentence: Sentence, said: Said, bound: Bound, facts: Facts) -> None:
        self.claim, self.sentence, self.said, self.grid, self.facts = claim, sentence, said, sentence.grid, facts
        self.before, self.after = sentence.outline[: claim.start], sentence.outline[claim.end :]
        self.counts_rows = any(each.is_row_count for numbers in bound.values() for each in numbers)
        self.bound = {
            figure: [each for each in bound[figure] if each.entries and each.entries[0].grid is self.grid]
            for figure in sorted(bound, key=self._distance)
        }

    def _distance(self, figure: Figure) -> tuple[bool, bool, int]:
        clause, statement = self.sentence.clause(self.claim.start), self.sentence.statement(self.claim.start)
        return figure.start not in clause, figure.start not in statement, abs(figure.start - self.claim.start)

    def holds(self) -> bool:
        rows = {each.row for each in self._select(self.said)}
        more = wording.DENIALS | (self.grid.words if self.counts_rows else set())
        if any(wording.strangers(self.sentence, self.sentence.clause(self.claim.start), self.facts, rows, more)):
            return False
        judge = {"rank": self._ranks, "comparison": self._compares, "trend": self._moves, "tie": self._ties}
        stated = self._stated()
        measure = stated[0].measure if stated else self._measure()
        sign = self.claim.sign * (measure.goodness if self.claim.judges else 1) if measure else 0
        if self.claim.kind == "praise" or self._is_of_a_quality():
            return False
        if self.claim.kind == "none":
            return not any(each.value for each in self._select(self.said, measure))
        verdict = judge[self.claim.kind](measure, sign, stated) if measure and sign else None
        return verdict is not None and verdict != bool(NEGATED.search(self.before))

    def _is_of_a_quality(self) -> bool:
        """That the question says "reliable" doesn't make the most orders "the most reliable"."""
        word = next((each for each in self.sentence.terms if each.start == self.claim.end + 1), None)
        if not word or word.is_plain or word.key in self.grid.words:
            return False
        return bool(AN_ADJECTIVE.search(self.sentence.text[: word.end]))

    def _select(self, said: Said, measure: Measure | None = None) -> list[Entry]:
        return self.grid.select({axis: said[axis] for axis in said if not measure or axis != MEASURE}, measure)

    def _stated(self) -> list[Entry]:
        """The entries of the nearest figure that is said of the same thing as the claim."""
        meant = self._select(self.said)
        for figure, numbers in self.bound.items():
            found = [each.entries[0] for each in numbers if not each.operation and each.entries[0] in meant]
            if found and not (self.sentence.is_earlier(figure) or self.sentence.is_another(figure)):
                return found
        return []

    def _measure(self) -> Measure | None:
        """The one that is named, or else that of a figure, or else the one that goes without saying."""
        used = [
            each.entries[0].measure for numbers in self.bound.values() for each in numbers if MEASURE not in self.said
        ]
        return next(filter(None, used), self.grid.meant(self.said.get(MEASURE, []), self.facts.asked_words))

    def _ranks(self, measure: Measure, sign: int, stated: list[Entry]) -> bool | None:
        if stated and ("max" if sign > 0 else "min") in measure.words | measure.made_of and not self.claim.judges:
            return True
        for way, words in figures.DIRECTIONS.items():
            is_before = re.search(f"(?:{words})$", self.before)
            if is_before or re.match(rf"(?i) ?的?(?:{words})", self.sentence.text[self.claim.end :]):
                # "The biggest fall" is the least of the changes.
                change = next((each for each in self.grid.measures.values() if each.is_change), None)
                is_fast = self.sentence.text[self.claim.start : self.claim.end] in ("fastest", "最快")
                return self._is_first(change, way * (1 if is_fast else sign), []) if change else None
        if re.match(r" of (?:its|their|his|her|them|these|those)\b", self.after):
            # "Closed most of its tickets" sets one column against the greatest of the row.
            own, row = (
                self._select(self.said, measure),
                self._select({k: v for k, v in self.said.items() if k != MEASURE}),
            )
            alike = {
                each.measure
                for each in row
                if each.measure and each.measure.units == measure.units and each.measure.adds_up
            }
            return (
                _sum(own)
                < max((_sum([each for each in row if each.measure is one]) for one in alike), default=0)
                < 2 * _sum(own)
            )
        return self._is_first(measure, sign, stated)

    def _is_over_time(self) -> bool:
        """Whether it ranks periods, as in "its busiest month" and "April was the highest", rather than labels."""
        text, time = self.sentence.text, self.said.get(TIME)
        if OVER_TIME[0].search(self.before) or OVER_TIME[1].match(self.after):
            return True
        if re.search(r"(?i)peak|record|高峰|新[高低]", text[self.claim.start : self.claim.end]):
            return True
        if not time or re.search(r"(?i)\b(?:in|on|for) $", text[: time[0].start]):
            return False
        return bool(re.match(r" (?:was|is|had|has|saw)\b", text[time[0].end :]))

    def _is_first(self, measure: Measure, sign: int, stated: list[Entry]) -> bool | None:
        grid = self.grid
        axes, time = [axis for axis in self.said if axis in grid.varying], self.said.get(TIME)
        has_times = len({each.when for each in grid.entries.values()}) > 1
        if not has_times and re.search("(?i)record|新[高低]", self.sentence.text[self.claim.start : self.claim.end]):
            return None
        axis = TIME if has_times and (self._is_over_time() or not axes) and (time or stated) else next(iter(axes), "")
        if not (axis or stated or self.said.keys() - {MEASURE}):
            return True  # It names no row, so it ranks none.
        scope = {name: namings for name, namings in self.said.items() if name != axis}
        pool = self._select(self.said if not axes and stated and grid.varying else scope, measure)
        if len(axes) > 1 and axis != TIME and len({each.labels[axis] for each in pool}) == 1:
            # In "Partner Day in Milan had the most", the second label only describes the first.
            pool = self._select({name: namings for name, namings in scope.items() if name not in axes}, measure)
        if MEASURE in self.said and axis != TIME:
            pool = [each for each in pool if any(naming.covers(each) for naming in self.said[MEASURE])] or pool
        if stated:
            values, own = [each.value for each in pool], [each.value for each in stated]
        else:
            groups = _totals(pool, axis)
            meant = self._select(self.said, measure)
            values, own = list(groups.values()), [groups[key] for key in _totals(meant, axis) if key in groups]
        column, way = selections.ranking(grid.sql, grid.columns)
        if grid.is_cut or grid.is_limited or len(values) < 2:
            # Rows that were left out may hold the real first, unless the query put it first.
            is_picked = way == sign and column in ("", measure.name) and (grid.is_cut or grid.is_limited)
            is_listed = grid.is_limited and len(values) > 1 and column != measure.name
            if not (is_picked or is_listed or (len(values) == 1 and PICKS.search(grid.sql))):
                return None
        if selections.is_bounded(grid.sql, measure.name, sign) and re.search(r"\ball\b|所有|全", self.sentence.text):
            return None
        if MAJORITY.match(self.sentence.text, self.claim.start):  # Of all the rest together.
            return bool(own) and not (grid.is_cut or grid.is_limited) and sign * (2 * own[0] - sum(values)) > 0
        words, said = f"(?i)({'|'.join(PLACES)})[- 高多大長少低小短快]?$", self.sentence.text[: self.claim.end]
        ordinal = re.search(words, self.before) or re.search(words, said)
        place = PLACES[ordinal[1].lower()] if ordinal else 1
        # Those that are named together, as in "Billing and Login lead", share the first places.
        places = sorted(set(values), reverse=sign > 0)[place - 1 : place - 1 + (1 if stated else len(own))]
        return bool(own) and (any if stated else all)(value in places for value in own)

    def _compares(self, measure: Measure, sign: int, stated: list[Entry]) -> bool | None:
        sentence, clause = self.sentence, self.sentence.clause(self.claim.start)
        later = [each for each in sentence.namings if each.start in clause and each.start > self.claim.start]
        if not any(each.is_rival for each in later) and not sentence.figures_in(clause):
            later[:0] = [each for each in sentence.on_rows if each.is_rival and each.start < clause.start][-1:]
        first = next((each for each in later if each.is_rival), None)
        if not first:
            other = next((each for each in sentence.figures_in(clause) if sentence.is_another(each)), None)
            if other and stated and other.start > self.claim.start and self.bound.get(other):
                return sign * (stated[0].value - other.value) > 0
            earlier = [each for each in sentence.figures if each.start < clause.start and self.bound.get(each)]
            is_bound = re.match(rf"(?: than)? ?{F}", self.after)  # As in "more than 100".
            if stated and earlier and not earlier[-1].fits(stated[0].value) and not is_bound:
                return sign * (stated[0].value - earlier[-1].value) > 0
            # A rival that is given, and is none of the result's, can't be compared with.
            return True if sentence.figures_in(clause) and not self.claim.judges else None
        # In "more than Login in March" the month is that of both, unless the subject has its own.
        own = {
            axis: [each for each in namings if each.start < first.start or each.start not in clause] or namings
            for axis, namings in self.said.items()
        }
        rival = own | {each.axis: [each] for each in later if each.start >= first.start and each.axis != MEASURE}
        other_measure = self.grid.meant([first], set()) if first.axis == MEASURE else measure
        if (
            measure == other_measure
            and first.axis == MEASURE
            and re.fullmatch(LIMITS, sentence.text[first.start : first.end])
        ):
            # "Over budget" leaves out what is: the first other column of its unit.
            alike = (each for each in self.grid.measures.values() if each != measure and each.units == measure.units)
            measure, stated = next(alike, measure), []
        if first.axis == TIME and TIME not in own:
            return self._moves(measure, sign, stated)
        ours, theirs = self._select(own, measure), self._select(rival, other_measure)
        if first.axis == MEASURE:  # Last week's column and this week's are one series.
            ours = [each for each in ours if each.measure is measure]
            theirs = [each for each in theirs if each.measure is other_measure]
        if stated and len(ours) > 1:
            ours, theirs = stated[:1], [each for each in theirs if each.when == stated[0].when] or theirs
        if not (ours and theirs):
            return None
        # "More than Login and Shipping" is more than each.
        listed = [each for each in later if each.axis == first.axis != MEASURE and each.start >= first.start]
        rivals = [self._select(rival | {first.axis: [each]}, other_measure) for each in listed[1:] and listed]
        if rivals and COMBINED.search(sentence.text):
            rivals = [[entry for each in rivals for entry in each]]
        return all(sign * (_sum(ours) - _sum(each)) > 0 for each in rivals or [theirs])

    def _ties(self, measure: Measure, _sign: int, _stated: list[Entry]) -> bool | None:
        """Of the labels that are named, or else of one label's periods."""
        if len(self.grid.entries) == len(self.grid.measures) or not (self.sentence.namings or self.bound):
            return True  # Then "the same" is not said of rows.
        axis = next((axis for axis in self.grid.varying if len(self.sentence.on(axis)) > 1), TIME)
        said = {name: namings for name, namings in self.said.items() if name != axis}
        named = self.sentence.on(axis)
        values = _totals(self._select(said | {axis: named} if len(named) > 1 else said, measure), axis).values()
        return len(set(values)) == 1 if len(values) > 1 else None

    def _moves(self, measure: Measure, sign: int, stated: list[Entry]) -> bool | None:
        sentence, statement = self.sentence, self.sentence.statement(self.claim.start)
        meant = self._select({axis: namings for axis, namings in self.said.items() if axis not in (TIME, MEASURE)})
        near = [figure for figure in self.bound if figure.start in statement]
        for figure in (each for each in near if each.start in sentence.clause(self.claim.start)):
            for number in self.bound[figure]:
                if len(number.entries) == 2 and (moved := _movement(*number.entries)) is not None:
                    return sign * moved > 0
                if number.is_change:
                    return sign * (number.percents or [number.plain or 0])[0] > 0
                if figure.is_change and not self.claim.judges:
                    return True
        for one, two in combinations(near, 2):
            ones, twos = ([each.entries[0] for each in self.bound[at] if not each.operation] for at in (one, two))
            pairs = list(product(ones, twos))
            moves = [moved for a, b in pairs if a in meant and (moved := _movement(a, b)) is not None]
            if moves:
                return any(sign * moved > 0 for moved in moves)
            start = next(filter(sentence.is_earlier, (one, two)), None)
            if start and not any(a.row == b.row for a, b in pairs):
                return sign * ((two if start == one else one).value - start.value) > 0
        changes = [each for each in meant if each.measure and each.measure.is_change]
        dated = [each for each in meant if each.measure and each.measure.series == measure.series and each.when]
        series = _totals(dated, TIME)
        if len(series) < 2 or measure.is_change:
            changes = [each for each in changes if all(naming.covers(each) for naming in self.said.get(TIME, [])[-1:])]
            return all(sign * each.value > 0 for each in changes) if changes else None
        times, clause = sorted(series), sentence.clause(self.claim.start)
        namings = self.said.get(TIME, [])
        is_one_of_many = EVERY_TIME.search(sentence.text[clause.start : clause.stop])
        if not is_one_of_many:
            namings = namings + [each for each in sentence.on(TIME) if each.start in clause]
        covered = stated[:1] or [each for each in meant if any(naming.covers(each) for naming in namings)]
        named = sorted({each.when for each in covered} & series.keys())
        is_since = re.search(rf"(?i)(?:from|since|than|than in|[比較自從]) ?{T}", sentence.outline)
        if len(named) == 1 and is_since and not (stated or is_one_of_many):
            named = sorted({*named, times[-1]})
        if len(named) == 1:
            named = times[max(times.index(named[0]) - 1, 0) : times.index(named[0]) + 1]
            if len(named) == 1:
                return None
        spans = [(named[0], named[-1])] if named else [(times[0], times[-1]), (times[-2], times[-1])]
        return any(sign * (series[last] - series[first]) > 0 for first, last in spans)


def _movement(one: Entry, other: Entry) -> Decimal | None:
    """From the earlier to the later, if they are the same thing at two times."""
    is_one_series = one.measure and other.measure and one.measure.series == other.measure.series
    if not (is_one_series and one.labels == other.labels and one.when and other.when and one.when != other.when):
        return None
    return other.value - one.value if one.when < other.when else one.value - other.value


def _sum(entries: Sequence[Entry]) -> Decimal:
    return sum((each.value for each in entries), Decimal())


def _totals(entries: Sequence[Entry], axis: str) -> dict[Any, Decimal]:
    totals: dict[Any, Decimal] = defaultdict(Decimal)
    for entry in entries:
        totals[entry.when if axis == TIME else entry.labels.get(axis, entry.row)] += entry.value
    return totals
