"""What a result shows of a sentence as a whole. Each test is given the phrase that asks it."""

import re
from decimal import Decimal
from functools import cached_property
from itertools import pairwise

from project.flows.ask.checker import rows, selections, vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.facts import Facts
from project.flows.ask.checker.figures import DAYS, periods_in
from project.flows.ask.checker.grids import TIME, Entry
from project.flows.ask.checker.sentences import Sentence

# In the outline, a claim is a run of this. `judgements` says whether it holds.
C = "\x05"
# A change of less than this share is slight, and of more is sharp.
SHARP = Decimal("0.15")
LASTING = vocabulary.keys("pending owe stock opened not active")


class Setting:
    """What the result shows of one sentence."""

    def __init__(self, sentence: Sentence, facts: Facts) -> None:
        self.sentence, self.grid, self.asked, self.outline = sentence, sentence.grid, facts.asked, sentence.outline
        claims = list(claims_in(sentence.outline))
        self.kinds = {claim.kind for claim in claims}
        for claim in claims:
            self.outline = self.outline[: claim.start] + C * (claim.end - claim.start) + self.outline[claim.end :]
        self.times = {each.when for each in self.grid.entries.values() if each.when}

    @cached_property
    def stated(self) -> list[Entry]:
        """The entry of each figure that is one."""
        sentence, everything = self.sentence, self.grid.entries.values()
        found = ((each, self.grid.select(sentence.said(each)) or everything) for each in sentence.figures)
        fitting = ([entry for entry in entries if each.fits(entry.value)][:1] for each, entries in found)
        return [entry for entries in fitting for entry in entries]

    @cached_property
    def gap(self) -> Decimal | None:
        """Between the two values that it sets side by side, as a share of the greater."""
        if percent := next((each for each in self.sentence.figures if each.is_percent and each.is_change), None):
            return percent.value / 100
        named = self.grid.select({axis: self.sentence.on(axis) for axis in self.sentence.axes})
        for entries in (self.stated[:2], named, [*self.stated[:1], *self._before(self.stated[:1])]):
            if len(entries) == 2 and (greater := max(abs(each.value) for each in entries)):
                return abs(entries[0].value - entries[1].value) / greater
        return None

    def _before(self, entries: list[Entry]) -> list[Entry]:
        series = (
            other
            for each in entries
            for other in self.grid.select({}, each.measure)
            if other.labels == each.labels and other.when < each.when
        )
        return sorted(series, key=lambda each: each.when)[-1:]

    def is_in_order(self, _phrase: str) -> bool:
        """Whether the rows that it names come one after another, by the first figure's column."""
        first = next(iter(self.stated), None)
        measure = first.measure if first else self.grid.meant([], vocabulary.keys(self.asked))
        axis = next((each for each in self.grid.varying if self.sentence.on(each)), TIME)
        pool = [
            each
            for each in self.grid.entries.values()
            if each.measure is measure and (axis == TIME or not first or each.when == first.when)
            if axis != TIME or not first or each.labels == first.labels
        ]
        values = sorted({each.value for each in pool})
        places = [values.index(each.value) for one in self.sentence.on(axis) for each in pool if one.covers(each)]
        steps = {two - one for one, two in pairwise(places)} - {0}
        return steps in ({1}, {-1}) or (len(places) == 1 and places[0] < len(values) - 1)

    def is_latest(self, phrase: str) -> bool:
        if not self.times:
            return not self.grid.picked_days or self.is_asked(phrase)
        return any(each.when == max(self.times) for each in self.stated) or not self.stated

    def is_asked(self, phrase: str) -> bool:
        return phrase.lower() in self.asked.lower()

    def is_its_period(self, phrase: str) -> bool:
        """Whether the rows, or the dates that it names, are days, months or whatever the phrase speaks of."""
        days = [day for days in self.grid.days for day in days]
        days += [day for each in self.sentence.on(TIME) for day in each.values]
        grains = {day.grain for day in days} - ({DAYS} if self.grid.is_weekly else set())
        written = f"{' '.join(self.grid.columns)} {self.asked}"
        return periods_in(phrase) <= grains | periods_in(written)

    def is_another_period(self, phrase: str) -> bool:
        is_compared = len(self.sentence.figures) > 1 or bool(self.kinds) or bool(self.sentence.earlier)
        has_another = len(self.times) > 1 or any(each.may_be_change for each in self.grid.measures.values())
        return self.is_asked(phrase) or (is_compared and has_another and self.is_its_period(phrase))

    def is_of_its_rows(self, phrase: str) -> bool:
        """Words such as "all" and "each" may speak of the result's rows, but not of what its query left out."""
        distinct = re.findall(r"(?i)distinct\s+\"?(\w+)", self.grid.sql)
        others = [name.lower().removesuffix("_id") for name in [*self.grid.filters, *distinct]]
        kinds = vocabulary.keys(phrase) & vocabulary.KINDS - self.grid.words if self.grid.filters else ()
        is_left_out = any(name.removesuffix("y") in phrase.lower() for name in others)
        return not (kinds or is_left_out) and self.is_its_period(phrase)

    def counts_its_rows(self, _phrase: str) -> bool:
        counts = {len({labels[axis] for labels in self.grid.labels}) for axis in self.grid.varying} | {len(self.times)}
        counts.add(len(self.grid.rows))
        return any(each.value in counts or rows.are_the_first(self.sentence, each) for each in self.sentence.figures)

    def lasts(self, _phrase: str) -> bool:
        """Whether it is of something that stands until it is dealt with, such as a debt or an open ticket."""
        words = vocabulary.keys(self.sentence.text) | self.grid.words
        return bool(words & LASTING) and len(self.times) < 2

    def has_claim(self, _phrase: str) -> bool:
        return bool(self.kinds - {"none", "praise"})

    def has_two_figures(self, _phrase: str) -> bool:
        return len(self.stated) > 1

    def has_two_times(self, _phrase: str) -> bool:
        return len(self.sentence.on(TIME)) > 1

    def is_of_several(self, _phrase: str) -> bool:
        return bool(self.kinds) or any(len(self.sentence.on(axis)) > 1 for axis in [*self.grid.varying, TIME])

    def is_of_all_time(self, _phrase: str) -> bool:
        return not self.grid.picked_days and len(self.times) < 2

    def is_a_share(self, _phrase: str) -> bool:
        """Of its whole column. A rate within its row, such as `abandoned_pct`, is not "of all abandoned calls"."""
        rates = (each.measure for each in self.stated if each.measure and each.measure.percent_scales)
        made = (selections.expression(self.grid.sql, each.name) for each in rates)
        return all(not sql or re.search(r"(?i)\b(?:over|select)\b", sql) for sql in made)

    def is_ahead(self, _phrase: str) -> bool:
        return any((each.words | self.grid.topic) & vocabulary.AHEAD for each in self.grid.measures.values())

    def is_slight(self, _phrase: str) -> bool:
        return self.gap is not None and self.gap < SHARP

    def is_sharp(self, _phrase: str) -> bool:
        return self.gap is not None and self.gap >= SHARP
