"""Whether a figure is said of the entry that it equals, so that one cell's figure can't be passed off as another's.

Everything that the sentence names for the figure must be true of the entry. Where it leaves the row or the column
unnamed, it may hold no word that the evidence doesn't know, since that word could be naming another.
"""

import re
from collections.abc import Iterator, Sequence

from project.flows.ask.checker import scopes, vocabulary
from project.flows.ask.checker.facts import Facts, Number
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import IN_PERCENT, Entry, Measure
from project.flows.ask.checker.sentences import MEASURE, TIME, F, L, M, Naming, Sentence, T
from project.flows.ask.checker.vocabulary import Term

IN_ALL = re.compile(
    r"(?i)\b(?:total|in all|overall|altogether|combined|together|across)\b|[總合][計共數]|一共|整體|全部"
)
OPEN_ENDED = re.compile(r"(?i)\b(?:since|from|until|through|before|after|as of|end\w*)\b|[自至起]|以[來前後]")
NO_NAME_AFTER = re.compile(r"(?:: |\b(?:Hi|Hello|Dear) (?:\w+ )?)$")
# Around a word, these show that it is a name: "for Shipping", "Billing and Shipping", "Shipping has", "Shipping: 12".
BESIDE_A_LABEL = (
    re.compile(rf"{L}(?: and |, | or | ?[和與及、] ?)$"),
    re.compile(rf"(?: and | or |\w? ?[和與及、] ?){L}"),
)
AFTER_A_SUBJECT = re.compile(rf"(?:['’]s|[:：]| ?[有的在共]| \(| (?:team|has|have|had|is|was|with|[{M}{F}]))")


def bears_out(sentence: Sentence, figure: Figure, number: Number, facts: Facts) -> bool:
    entries, topic = number.entries, sentence.grid.topic | facts.asked_words
    measure = entries[0].measure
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
        is_named = bool(said[MEASURE][0])
        if not (figure.is_percent or said[MEASURE][1]):
            # Nor does an amount take its column from a percentage that came before it.
            amounts = {each.name for each in rivals if not IN_PERCENT.search(each.name)}
            namings = [each for each in namings if each.values & amounts or not amounts]
        said[MEASURE] = namings, said[MEASURE][1]
    else:
        is_named = bool(said.get(MEASURE, ([], False))[0])
    if number.operation:
        fits = _fits_calculation(sentence, number, said)
    else:
        fits = _fits_entry(sentence, figure, entries[0], said)
        fits = fits and not scopes.overreaches(sentence, figure, entries[0], said)
    is_open = len({each.series for each in rivals}) > 1 and not (is_named or number.operation)
    return (
        fits
        and not (measure and _names_another_measure(sentence, figure, measure))
        and not any(strangers(sentence, range(*figure.extent), facts, column_is_open=is_open))
    )


def _fits_entry(sentence: Sentence, figure: Figure, entry: Entry, said: dict[str, tuple[list[Naming], bool]]) -> bool:
    grid, shift, clause = sentence.grid, sentence.time_shift(figure), sentence.clause(figure.start)
    has_times = any(each.days for each in grid.entries.values())
    if shift < 0 and entry.when == (1,) and not has_times:
        return False
    # "Against 12" may differ in one way that goes unsaid, unless it says how it differs.
    is_described = len(sentence.figures_in(clause)) == 1 and any(is_own for _namings, is_own in said.values())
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
        is_a_span = len(ends) == 2 and not any(day.day for day in said) and not OPEN_ENDED.search(sentence.text)
        return not is_a_span or all(any(day.agrees_with(end) for day in said) for end in ends)
    if axis == TIME and re.search(r"(?i)est\b|most|least|peak|最", sentence.text):
        return True

    def is_beside(other: Entry) -> bool:
        rest = all(label == entry.labels[name] for name, label in other.labels.items() if name != axis)
        return bool(other.measure and entry.measure) and other.measure is entry.measure and rest

    beside = [each for each in entries if is_beside(each) and (axis == TIME or each.days == entry.days)]
    if axis == TIME and all(
        day.grain >= known.grain for each in namings for day in each.values for known in entry.days
    ):
        # "March" may be that of either year, and "from March to April" tells when a change came about.
        return len(namings) == 1 or entry.measure.may_be_change or _all_equal(entry, namings, beside)
    return _all_equal(entry, namings, beside)


def _all_equal(entry: Entry, namings: Sequence[Naming], beside: list[Entry]) -> bool:
    return all(other.value == entry.value for other in beside if any(each.covers(other) for each in namings))


def _fits_calculation(sentence: Sentence, number: Number, said: dict[str, tuple[list[Naming], bool]]) -> bool:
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
        if (
            number.operation == "ratio"
            and axis not in (TIME, MEASURE)
            and not any(each.covers(entries[0]) for each in namings)
        ):
            return False
    return True


def _names_another_measure(sentence: Sentence, figure: Figure, measure: Measure) -> bool:
    """ "Closed 29" is wrong of `opened` even if the result has no column for what was closed."""
    clause = sentence.clause(figure.start)
    said = {term.key for term in sentence.terms if term.start in clause}
    own = measure.words | measure.made_of
    is_alone = len(sentence.figures_in(clause)) == 1
    return is_alone and any(kind & own and kind & said and not kind & own & said for kind in vocabulary.EXCLUSIVE)


def strangers(sentence: Sentence, place: range, facts: Facts, *, column_is_open: bool = False) -> Iterator[Term]:
    """The words that the result doesn't know, and that may be naming a row, a column or a unit for this place."""
    grid, text = sentence.grid, sentence.outline
    figure = next((each for each in sentence.figures if each.extent[0] == place.start), None)
    said = {axis: sentence.said_of(figure or place, axis) for axis in sentence.axes if axis not in (TIME, MEASURE)}
    named = [axis for axis in said if said[axis][0]]
    row_is_open = bool(grid.worded - set(named)) or bool(grid.varying and not named)
    # Where the rows have labels and the sentence uses none, the asker's own word for one proves nothing.
    has_labels = len(grid.labels[0]) > len(grid.filters) + len(grid.numberings) if grid.labels else False
    trusted = grid.words | (set() if has_labels and not named else facts.asked_words)
    is_own = any(is_own for _namings, is_own in said.values())
    nearby = sentence.words_about(place.start)
    for term in sentence.terms:
        before, after = text[: term.start], text[term.end :]
        is_known = term.key in facts.words
        # 中廠 is made of known characters, but is shaped like the labels 北廠 and 南廠.
        is_like_a_label = not named and len(term.text) == 1 and term.key in grid.cell_words and term in nearby
        if is_like_a_label and not any(term.text in name and name in text for name in grid.columns):
            yield term
        if term.is_plain or term.key in grid.words or (is_known and figure and sentence.is_whole(figure)):
            continue
        is_proper = (
            term.text[0].isupper() and bool(re.search(r"[^\s“\"(*-]", before)) and not NO_NAME_AFTER.search(before)
        )
        is_listed = BESIDE_A_LABEL[0].search(before) or BESIDE_A_LABEL[1].match(after)
        if not is_known and ((is_proper and term.key not in trusted) or (is_listed and _is_a_name(term, after))):
            yield term
        elif term in nearby and term.key not in trusted:
            is_counted = not is_known and _is_counted(term, before, after)
            is_subject = not is_own and term == nearby[0] and term.start < place.start and _leads(term, before, after)
            is_subject |= not is_own and bool(re.search(rf"{F}.* (?:for|by|at) $", before)) and after[:1] in ".,;)"
            if is_counted or is_subject or ((row_is_open or column_is_open) and not (is_known and named)):
                yield term


def is_of_a_row(sentence: Sentence, figure: Figure, facts: Facts) -> bool:
    """Whether the figure is said of some row or column, rather than of how many rows there are."""
    after = sentence.outline[figure.extent[1] :]
    is_said = any(sentence.said_of(figure, axis)[0] for axis in sentence.axes)
    counts_rows = bool(re.match(r"(?! (?:in|on|for|and|tickets)\b) ?個?[^\x01-\x04,.，。件筆 ]{2}", after))
    kinds = vocabulary.keys(" ".join(sentence.grid.varying))
    counts_rows = counts_rows or any(term.key in kinds for term in sentence.terms if 0 < term.start - figure.end < 12)
    known = sentence.grid.words | facts.asked_words
    is_led = any(term.start < figure.start and term.key not in known for term in sentence.words_about(figure.start))
    return is_led or (is_said and not counts_rows)


def _is_a_name(term: Term, after: str) -> bool:
    return not term.text.isascii() or term.text[0].isupper() or bool(AFTER_A_SUBJECT.match(after))


def _is_counted(term: Term, before: str, after: str) -> bool:
    """As in "25 refunds" and "25 位客戶"."""
    if term.text.isascii():
        return before.endswith(f"{F} ") and bool(re.fullmatch(r"[a-z]+[^s]s", term.text))
    return bool(re.search(rf"{F} ?\w$", before) and re.match(r"\w?(?:[，。；、]|$)", after))


def _leads(term: Term, before: str, after: str) -> bool:
    """Whether it stands where the thing spoken of would."""
    if not term.text.isascii():
        return bool(re.match(rf"\w[^，；{F}]*?[有是為共的：:{M}{T}]|\w\w? ?{F}", after))
    is_placed = re.search(r"(?i)\b(?:for|in|at|by) (?:the )?$", before)
    return bool(is_placed or AFTER_A_SUBJECT.match(after)) and not re.search(r"(?:ed|ly)$", term.text)
