"""Words that make a figure stand for something other than its own cell: "in total", "each", "at most", "will", "not".

Each asks something of the figure's column or row, and where the evidence doesn't show that, the figure fails.
"""

import re

from project.flows.ask.checker import vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, TIME, Entry, Measure, Naming
from project.flows.ask.checker.sentences import ADDRESSED, F, L, Sentence, T

Said = dict[str, tuple[list[Naming], bool]]

A_SUM = re.compile(r"(?i)\b(?:total\w*|in all|altogether|combined)\b|[總合累][計共數和]|總額|一共")
EVERY_ROW = re.compile(rf"(?i){A_SUM.pattern}|\b(?:averag\w+|every|both|each|across|overall)\b|平均|[都皆]|所有|整體")
DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|\bfailed to \w+|不是|並非) ?$")
PER = re.compile(
    rf"(?i){F}(?: \w+)? (?:each|every|per|an?(?= \w+(?:$|[.,;]| in | for )))\b( \w+)?|每個?(\w).{{0,4}}{F}"
)
EACH = re.compile(rf"(?i)\b(?:each|every)(?: {L}+)? (?!of\b)([a-z]+)[^{F}]*{F}|每[個位名筆件張次]([^\s{F}]{{1,2}})")
EXCEPTED = re.compile(rf"(?i)\b(?:other than|except(?: for)?|excluding) {L}[^,;(]*{F}|{L} ?[以之]外的")
A_LIMIT = re.compile(
    r"(?i)\bat (?:most|least|worst|best)\b|\bor (?:more|less|fewer)\b|\bno \w+ than|至[少多]|頂多|起碼|[以之]內"
)
TO_COME = re.compile(r"(?i:\b(?:will|would|could|should|might|must)\b|['’]ll)|\bmay\b|將[會達有為]|可能|應該")
UP_TO_A_TIME = re.compile(rf"(?i)\b(?:by|since|until|before|after) {T}|{T} ?份?(?:[以之]前|[以之]後|以來|為止)")


def overreaches(sentence: Sentence, figure: Figure, entry: Entry, said: Said) -> bool:
    before, clause = sentence.text[: figure.extent[0]], sentence.clause(figure.start)
    if not (measure := entry.measure):
        return False
    is_a_bound = figure.bound and figure.value == entry.value
    if DENIED.search(before) or (len(sentence.figures) == 1 and (is_a_bound or EXCEPTED.search(sentence.text))):
        return True
    if len(sentence.figures_in(clause)) > 1 or sentence.is_another(figure) or sentence.is_earlier(figure):
        return False
    words = sentence.text[sentence.reach(figure).start : clause.stop]
    if _is_another_statistic(sentence, words, measure) or _is_shared_out(words, entry, said):
        return True
    if TO_COME.search(words) and not (
        ADDRESSED.search(sentence.text) or (measure.words | entry.grid.topic) & vocabulary.AHEAD
    ):
        return True
    if any(claims_in(sentence.outline)):
        return False
    if UP_TO_A_TIME.search(words) and len(said.get(TIME, [[]])[0]) == 1 and any(not day.day for day in entry.days):
        return measure.adds_up
    return bool(EVERY_ROW.search(words)) and _has_rivals(entry, said)


def _is_another_statistic(sentence: Sentence, words: str, measure: Measure) -> bool:
    """An average is neither a total nor a limit, and the greatest of the averages is not the greatest of the values."""
    statistic, spoken = measure.statistic, vocabulary.keys(sentence.text)
    if A_LIMIT.search(words):
        return statistic not in ("max", "min") and not measure.words & {"limit", "budget"}
    if statistic in ("average", "median") and A_SUM.search(words):
        return not (vocabulary.keys(words) & {statistic, "per"} or "total" in measure.words | measure.made_of)
    signs = {claim.sign for claim in claims_in(words) if claim.kind == "rank"}
    is_named = bool(spoken & {statistic, "per"}) or (len(measure.words) > 1 and measure.words <= spoken)
    return bool(statistic and signs - {{"max": 1, "min": -1}.get(statistic)} and not is_named)


def _is_shared_out(words: str, entry: Entry, said: Said) -> bool:
    """A figure may be for each of what the rows are, as "25 per month" is of monthly rows, and for nothing smaller."""
    assert entry.measure
    grid, kinds = entry.grid, entry.measure.words | entry.measure.made_of
    per, each = PER.search(words), EACH.search(words)
    if not (found := each or per) or any(len(namings) > 1 for namings, _is_own in said.values()):
        return False
    # An average is so much per ticket, but it is not every ticket's.
    is_averaged = kinds & {"average", "median"} and (not each or "average" in vocabulary.keys(words))
    grain = kinds | vocabulary.keys(" ".join([*grid.dates, *grid.varying]))
    grain |= vocabulary.keys("day 天 日") if any(day.day for day in entry.days) else set()
    noun = vocabulary.keys(found[1] or found[2] or "")
    is_a_price = "price" in kinds and not noun & vocabulary.PERIODS
    return not (is_averaged or "per" in kinds or is_a_price or noun & grain - (kinds if each else set()))


def _has_rivals(entry: Entry, said: Said) -> bool:
    """Whether another row, with another figure, fits all that the sentence names. A row of totals has none."""
    if any(label is None or A_SUM.search(label) or label.lower() in ("all", "全部") for label in entry.labels.values()):
        return False
    rivals = entry.grid.select({axis: said[axis][0] for axis in said if said[axis][0] and axis != MEASURE})
    alike = (each for each in rivals if each.measure is entry.measure and bool(each.days) == bool(entry.days))
    return any(each.value != entry.value for each in alike)
