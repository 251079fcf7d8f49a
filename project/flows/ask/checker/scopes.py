"""Words that make a figure stand for something other than its own cell: "in total", "each", "at most", "not".

Each asks something of the figure's column or row, and where the evidence doesn't show that, the figure fails.
"""

import re

from project.flows.ask.checker import vocabulary
from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.figures import DAYS, Figure, periods_in
from project.flows.ask.checker.grids import MEASURE, TIME, Entry, Measure, Naming
from project.flows.ask.checker.sentences import F, L, Sentence, T

Said = dict[str, tuple[list[Naming], bool]]

A_SUM = re.compile(r"(?i)\b(?:total\w*|in all|altogether|combined)\b|[總合累][計共數和]|總額|一共")
EVERY_ROW = re.compile(rf"(?i){A_SUM.pattern}|\b(?:averag\w+|every|both|each|across|overall)\b|平均|[都皆]|所有|整體")
EACH_KIND = re.compile(r"(?i)\b(?:every|each|per|all)(?: the| other)? (\w+)|[每各]個?(\w\w)")
JOINTLY = re.compile(rf"(?i){A_SUM.pattern}|between them|together")
THE_PERIOD = re.compile(r"(?i)\bth(?:e|is) period|期間")
DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|\bfailed to \w+|不是|並非) ?$")
PER = re.compile(
    rf"(?i){F}(?: \w+)? (?:each|every|per|an?(?= \w+(?:$|[.,;]| in | for )))\b( \w+)?|每個?(\w).{{0,4}}{F}"
)
EACH = re.compile(rf"(?i)\b(?:each|every)(?: {L}+)* (?!of\b)([a-z]+)[^{F}]*{F}|每[個位名筆件張次]([^\s{F}]{{1,2}})")
EXCEPTED = re.compile(rf"(?i)\b(?:other than|except(?: for)?|excluding) {L}[^,;(]*{F}|{L} ?[以之]外的")
A_LIMIT = re.compile(
    r"(?i)\bat (?:most|least|worst|best)\b|\bor (?:more|less|fewer)\b|\bno \w+ than|至[少多]|頂多|起碼|[以之]內"
)
UP_TO_A_TIME = re.compile(rf"(?i)(?:\b(?:by|since|until|before|after)|[到至]) ?{T}|{T} ?份?(?:[以之][前後來]|為止)")
SEVERAL = re.compile(r"(?i)\bhalf\b|\b(?:year|quarter|month|week)s\b|[二兩三四五六半]個?[年季月週]")
RELATIVE = {"earlier", "later"}
THE_OTHERS = re.compile(r"(?i)\b(?:others?|rest|elsewhere)\b|其[他餘]")
BELOW_NOUGHT = re.compile(
    r"(?i)\b(?:loss|lost|deficit|short\w*|negative|minus|over\w+|refund\w*|credit\w*)\b|[負虧退]|赤字|超支"
)


def overreaches(sentence: Sentence, figure: Figure, entry: Entry, said: Said, asked: set[str]) -> bool:
    before, clause = sentence.text[: figure.extent[0]], sentence.clause(figure.start)
    if not (measure := entry.measure):
        return False
    is_a_bound = figure.bound and figure.value == entry.value
    if DENIED.search(before) or (len(sentence.figures) == 1 and (is_a_bound or EXCEPTED.search(sentence.text))):
        return True
    if sentence.is_another(figure) or sentence.is_earlier(figure):
        return False
    # Up to the clause's other figures, each of which answers for the words beside it.
    others = [each for each in sentence.figures_in(clause) if each != figure]
    start = max([sentence.reach(figure).start, *(each.extent[1] for each in others if each.start < figure.start)])
    words = sentence.text[start : min([clause.stop, *(each.extent[0] for each in others if each.start > figure.start)])]
    if _is_another_statistic(sentence, words, measure) or _is_shared_out(words, entry, said):
        return True
    if any(claims_in(sentence.outline)):
        return False
    if entry.value < 0 and not figure.sign and not BELOW_NOUGHT.search(words):
        return True
    words += sentence.text[clause.stop :] if figure == sentence.figures[-1] else ""
    return _is_of_another_period(words, entry, said, asked) or _is_of_other_rows(sentence, words, entry, said)


def _is_of_another_period(words: str, entry: Entry, said: Said, asked: set[str]) -> bool:
    """A month's figure is not "for the year" or "by May", nor is this week's column last week's."""
    assert entry.measure
    spoken, times = vocabulary.keys(words), said.get(TIME, ([], False))[0]
    grains = periods_in(words) - {DAYS}
    # Where neither the column nor the row says when, the question may.
    own = entry.measure.words & RELATIVE or (asked & RELATIVE if grains and not entry.days else set())
    if own and not own & spoken and spoken & RELATIVE:
        return True
    if not entry.days or not entry.measure.adds_up:
        return False
    if times:
        is_running = A_SUM.search(words) and re.search(f"as of {T}", words)
        return len(times) == 1 and not entry.days[0].day and bool(UP_TO_A_TIME.search(words) or is_running)
    # "This month", with no date, can only be the latest of monthly rows.
    is_latest = entry.when == max(each.when for each in entry.grid.entries.values()) and not entry.days[0].day
    is_its_own = grains == {entry.days[0].grain} and is_latest and not SEVERAL.search(words)
    return bool(grains) and not is_its_own and _has_rivals(entry, said)


def _is_of_other_rows(sentence: Sentence, words: str, entry: Entry, said: Said) -> bool:
    """One row's figure is not that of all the rows, of "the others", or of a label that several rows share."""
    labels = [namings for axis, (namings, _is_own) in said.items() if axis in entry.grid.varying and namings]
    if any(len(namings) > 1 for namings in labels) and JOINTLY.search(words):
        return True
    kinds = vocabulary.keys(" ".join(entry.grid.varying))
    named = [each for each in sentence.namings if each.axis in entry.grid.varying]
    each = EACH_KIND.search(words)
    if each and len(named) == 1 and kinds & vocabulary.keys(each[1] or each[2]):
        return True
    # "41 were closed in April" is said of every team.
    is_of_all = (not labels and TIME in said and said[TIME][0]) or (THE_PERIOD.search(words) and T not in words)
    if is_of_all or EVERY_ROW.search(words) or (THE_OTHERS.search(words) and L not in words):
        return _has_rivals(entry, said)
    return bool(labels) and _has_rivals(entry, said, of_other_labels=True)


def _is_another_statistic(sentence: Sentence, words: str, measure: Measure) -> bool:
    """An average is neither a total nor a limit, and the greatest of the averages is not the greatest of the values."""
    statistic, spoken = measure.statistic, vocabulary.keys(sentence.text)
    if A_LIMIT.search(words):
        return not (measure.words | measure.made_of) & {"max", "min", "limit", "budget"}
    if vocabulary.keys(words) & {"average", "median"} - measure.words - measure.made_of and measure.made_of:
        return True
    if statistic in ("average", "median") and A_SUM.search(words):
        return not (vocabulary.keys(words) & {statistic, "per"} or "total" in measure.words | measure.made_of)
    if not statistic or spoken & {statistic, "per"} or (len(measure.words) > 1 and measure.words <= spoken):
        return False
    # It goes unnamed. Then an average must not pass for one of the values, nor the greatest for any other.
    signs = {claim.sign for claim in claims_in(words) if claim.kind == "rank"}
    if signs - {{"max": 1, "min": -1}.get(statistic)}:
        return True
    return statistic in ("max", "min") and not any(claims_in(sentence.outline))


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
    grain |= vocabulary.keys("day 天 日") if any(day.day for day in entry.days) and not grid.is_weekly else set()
    noun = vocabulary.keys(found[1] or found[2] or "")
    is_a_price = "price" in kinds and noun <= vocabulary.keys("unit item 件")
    return not (is_averaged or "per" in kinds or is_a_price or noun & grain - (kinds if each else set()))


def _has_rivals(entry: Entry, said: Said, *, of_other_labels: bool = False) -> bool:
    """Whether another row, with another figure, fits all that the sentence names. A row of totals has none."""
    if any(label is None or A_SUM.search(label) or label.lower() in ("all", "全部") for label in entry.labels.values()):
        return False
    rivals = entry.grid.select({axis: said[axis][0] for axis in said if said[axis][0] and axis != MEASURE})
    alike = (each for each in rivals if each.measure is entry.measure and bool(each.days) == bool(entry.days))
    return any(each.value != entry.value and (each.labels != entry.labels or not of_other_labels) for each in alike)
