"""Words that make a figure stand for more than its own cell, or for anything but it: "in total", "each", "not"."""

import re

from project.flows.ask.checker import vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, Entry, Naming
from project.flows.ask.checker.sentences import F, L, Sentence

A_SUM = re.compile(r"(?i)\b(?:total\w*|in all|altogether|combined)\b|[總合累][計共數和]|總額|一共")
EVERY_ROW = re.compile(rf"(?i){A_SUM.pattern}|\b(?:averag\w+|every|both|each|across|overall)\b|平均|[都皆]|所有|整體")
DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|\bfailed to \w+|不是|並非) ?$")
PER = re.compile(rf"(?i){F}(?: \w+)? (?:each|every|per|a(?= day| week| month| year))\b( \w+)?|每個?(\w).{{0,4}}{F}")
EXCEPTED = re.compile(rf"(?i)\b(?:other than|except(?: for)?|excluding) {L}[^,;(]*{F}|{L} ?[以之]外的")


def overreaches(sentence: Sentence, figure: Figure, entry: Entry, said: dict[str, tuple[list[Naming], bool]]) -> bool:
    before, clause = sentence.text[: figure.extent[0]], sentence.clause(figure.start)
    if not entry.measure:
        return False
    is_a_bound = figure.bound and figure.value == entry.value
    if DENIED.search(before) or (len(sentence.figures) == 1 and (is_a_bound or EXCEPTED.search(sentence.text))):
        return True
    if len(sentence.figures_in(clause)) > 1 or sentence.is_another(figure) or sentence.is_earlier(figure):
        return False
    words = sentence.text[sentence.reach(figure).start : clause.stop]
    kinds, averages = entry.measure.words | entry.measure.made_of, {"average", "median", "per"}
    if A_SUM.search(words) and kinds & averages and not (vocabulary.keys(words) & averages or "total" in kinds):
        return True
    if (per := PER.search(words)) and not kinds & averages:
        # It may be for each of what the rows are, as "25 per month" is of monthly rows.
        grain = kinds | vocabulary.keys(" ".join([*sentence.grid.dates, *sentence.grid.varying]))
        grain |= vocabulary.keys("day 天 日") if any(day.day for day in entry.days) else set()
        is_shared = any(len(namings) > 1 for namings, _is_own in said.values())
        is_a_price = "price" in kinds and not per[1]
        if not (vocabulary.keys(per[1] or per[2] or "") & grain or is_shared or is_a_price):
            return True
    return bool(EVERY_ROW.search(words)) and not any(claims_in(sentence.outline)) and _has_rivals(entry, said)


def _has_rivals(entry: Entry, said: dict[str, tuple[list[Naming], bool]]) -> bool:
    """Whether another row, with another figure, fits all that the sentence names. A row of totals has none."""
    if any(label is None or A_SUM.search(label) or label.lower() in ("all", "全部") for label in entry.labels.values()):
        return False
    rivals = entry.grid.select({axis: said[axis][0] for axis in said if said[axis][0] and axis != MEASURE})
    alike = (each for each in rivals if each.measure is entry.measure and bool(each.days) == bool(entry.days))
    return any(each.value != entry.value for each in alike)
