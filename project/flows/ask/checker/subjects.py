"""Whether a figure is said of the entry that it equals, so that one cell's figure can't be passed off as another's.

Everything that the sentence names for the figure must be true of the entry. Where it names no column, the figure must
be in the one that a reader would take it for.
"""

import re
from collections.abc import Sequence

from project.flows.ask.checker import scopes, vocabulary
from project.flows.ask.checker.facts import Facts, Number
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import IN_PERCENT, MEASURE, NEUTRAL, TIME, Entry, Measure, Naming
from project.flows.ask.checker.sentences import Sentence

IN_ALL = re.compile(
    r"(?i)\b(?:total|in all|overall|altogether|combined|together|across)\b|[總合][計共數]|一共|整體|全部"
)
OPEN_ENDED = re.compile(r"(?i)\b(?:since|from|until|through|before|after|as of|end\w*)\b|[自至起]|以[來前後]")


def bears_out(sentence: Sentence, figure: Figure, number: Number, facts: Facts) -> bool:
    entries, topic = number.entries, sentence.grid.topic | facts.asked_words
    measure = entries[0].measure
    if any(each.words & vocabulary.PEOPLE for each in sentence.grid.measures.values()):
        topic = sentence.grid.topic  # Then the question's people are that column's.
    if number.operation in ("ratio", "percent_change"):
        if figure.unit and not (number.operation == "ratio" and measure and measure.can_be(figure, topic)):
            return False
    elif measure and not measure.can_be(figure, topic):
        return False
    if figure.is_change and measure and not (measure.may_be_change or number.operation):
        return False
    rivals = [each for each in sentence.grid.measures.values() if each.can_be(figure, topic)]
    rivals = [each for each in rivals if each.may_be_change or not figure.is_change]
    said = {axis: sentence.said_of(figure, axis) for axis in sentence.axes}
    if measure and not number.operation and MEASURE in said:
        # "Revenue fell 12%" names the column that the change is of, which can't itself be the 12%.
        namings = [each for each in said[MEASURE][0] if each.values & {rival.name for rival in rivals}]
        if not (figure.is_percent or said[MEASURE][1]):
            # Nor does an amount take its column from a percentage that came before it.
            amounts = {each.name for each in rivals if not IN_PERCENT.search(each.name)}
            namings = [each for each in namings if each.values & amounts or not amounts]
        elif said[MEASURE][1] and not namings and _is_of_something_else(sentence, figure, measure, said[MEASURE][0]):
            return False
        said[MEASURE] = namings, said[MEASURE][1]
    if number.operation:
        fits = _fits_calculation(sentence, number, said)
    else:
        fits = _fits_entry(sentence, figure, entries[0], said)
        fits = fits and not scopes.overreaches(sentence, figure, entries[0], said, facts.asked_words)
    is_unsaid = sentence.is_whole(figure) or sentence.is_another(figure) or said.get(MEASURE, ([], False))[0]
    if measure and not (number.operation or is_unsaid):
        alike = [each for each in rivals if not (each.is_whole and figure.value % 1)]
        bare = [each for each in alike if figure.unit or not (each.units or IN_PERCENT.search(each.name))]
        return fits and measure in sentence.grid.defaults(bare or alike, facts.asked_words)
    return fits


def columns_like(sentence: Sentence, entries: Sequence[Entry]) -> list[Naming]:
    """Where it names one that could have held them. Another, such as a count of rows, may be their whole."""
    kinds = {(each.measure.units, each.measure.percent_scales) for each in entries if each.measure}
    columns = (each for each in sentence.grid.measures.values() if not each.counts_rows)
    alike = {each.name for each in columns if (each.units, each.percent_scales) in kinds}
    return [each for each in sentence.on(MEASURE) if each.values <= alike and not each.is_weak]


def _is_of_something_else(sentence: Sentence, figure: Figure, measure: Measure, namings: Sequence[Naming]) -> bool:
    """Whether a column that is named, and can't have the figure's unit, is passed off as the figure's all the same."""
    if not (figure.is_percent or figure.is_change):  # "$900 from 20 orders" names the other figure's.
        return len(sentence.figures_in(sentence.clause(figure.start))) == 1 and any(
            not each.is_weak for each in namings
        )
    # `share_pct` is a share of what it was made from, and `churn_pct` is not "3.5% of subscribers".
    own = measure.words - {"share", "change"} - NEUTRAL - sentence.grid.topic
    is_named = own & vocabulary.keys(sentence.text) or own & {"earlier", "later"}
    named = [each for each in sentence.grid.measures.values() if any(each.name in one.values for one in namings)]
    sources = {word for each in named for word in each.words | each.made_of} - {"sum"}
    is_apart = measure.made_of and not sources & (measure.made_of | measure.words)
    return any(not each.is_weak for each in namings) and not is_named and bool(own or is_apart)


def _fits_entry(sentence: Sentence, figure: Figure, entry: Entry, said: scopes.Said) -> bool:
    grid, shift, clause = sentence.grid, sentence.time_shift(figure), sentence.clause(figure.start)
    has_times = any(each.days for each in grid.entries.values())
    if shift < 0 and entry.when == (1,) and not has_times:
        return False
    # "Against 12" may differ in one way that goes unsaid, unless it says how it differs.
    is_described = len(sentence.figures_in(clause)) == 1 and any(is_own for _namings, is_own in said.values())
    is_described |= any(each.start in clause and each.start > figure.start for each in sentence.on_rows)
    spare = (sentence.is_another(figure) and not is_described) or (bool(shift) and not has_times)
    for axis, (namings, is_own) in said.items():
        if not namings:
            continue
        if axis == TIME and shift and not is_own and entry.days:
            times = [each.when for each in grid.entries.values() if namings[-1].covers(each)]
            holds = not times or (entry.when < min(times) if shift < 0 else entry.when > max(times))
        else:
            holds = any(each.covers(entry) for each in namings) and _holds_for_all(entry, namings, sentence)
        is_total = entry.labels.get(axis, "") is None and IN_ALL.search(sentence.text[clause.start : clause.stop])
        is_free = (is_total and not is_own) or (axis == MEASURE and not is_own and sentence.is_whole(figure))
        if holds or is_free:
            continue
        if not spare or (is_own and len(sentence.figures_in(clause)) == 1):
            return False
        spare = False
    return True


def _holds_for_all(entry: Entry, namings: Sequence[Naming], sentence: Sentence) -> bool:
    """One figure for "Billing and Login", or for a quarter of monthly rows, must be that of every row meant."""
    axis, entries = namings[0].axis, sentence.grid.entries.values()
    if axis == MEASURE or not entry.measure:
        return True
    if axis == TIME and not entry.days:
        # A sum from October to December is not October's.
        ends = {day for day in entry.measure.picked_days if day.day}
        said = [day for each in sentence.on(TIME) for day in each.values]
        is_a_span = len(ends) == 2 and not OPEN_ENDED.search(sentence.text)
        return not is_a_span or all(any(day.agrees_with(end) for day in said) for end in ends)
    if axis == TIME and re.search(r"(?i)est\b|most|least|peak|最", sentence.text):
        return True
    apart = {name: label for name, label in entry.labels.items() if name != axis}
    alike = (each for each in entries if each.measure is entry.measure and apart.items() <= each.labels.items())
    beside = [each for each in alike if axis == TIME or each.days == entry.days]
    said = [day for each in namings for day in each.values]
    # "March" may be that of either year, and "from March to April" tells when a change came about.
    is_precise = axis == TIME and all(day.grain >= known.grain for day in said for known in entry.days)
    if is_precise and (len(namings) == 1 or entry.measure.may_be_change):
        return True
    return all(other.value == entry.value for other in beside if any(each.covers(other) for each in namings))


def _fits_calculation(sentence: Sentence, number: Number, said: scopes.Said) -> bool:
    """A sum must be of just what is named. Two things that are compared need not both be."""
    entries = [each for each in number.entries if each.grid is sentence.grid]
    is_gathered = number.operation in ("sum", "mean")
    for axis, (namings, is_own) in said.items():
        if not namings or (is_gathered and not is_own and axis != MEASURE and IN_ALL.search(sentence.text)):
            continue
        if not all(any(each.covers(entry) for entry in entries) for each in namings):
            return False
        named = [each for each in sentence.on(axis) if is_gathered or each.is_rival or each in namings] or namings
        is_span = axis == TIME and len(namings) > 1
        must_all = (is_gathered and not is_span) or (axis != TIME and any(each.is_rival for each in named))
        if must_all and not all(any(each.covers(entry) for each in named) for entry in entries):
            return False
        is_of_a_label = number.operation == "ratio" and axis not in (TIME, MEASURE)
        if is_of_a_label and not any(each.covers(entries[0]) for each in namings):
            return False
    return True
