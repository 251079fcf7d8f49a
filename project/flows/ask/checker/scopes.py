"""Words that make a figure stand for more than its own cell, or for anything but it: "in total", "not", "Monday"."""

import re
from datetime import date

from project.flows.ask.checker.claims import claims_in
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import Entry
from project.flows.ask.checker.sentences import MEASURE, F, L, Naming, Sentence

A_SUM = re.compile(r"(?i)\b(?:total\w*|in all|altogether|combined)\b|[總合累][計共數和]|總額|一共")
EVERY_ROW = re.compile(rf"(?i){A_SUM.pattern}|\b(?:averag\w+|every|both|each)\b|平均|[都皆]")
AN_AVERAGE = re.compile(r"(?i)\b(?:averag\w+|avg|mean|median|per)\b|平均|中位")
DENIED = re.compile(r"(?i)(?:\bnot|n['’]t|\bfailed to \w+|不是|並非) ?$")
EACH_DAY = re.compile(r"(?i)\bper day\b|\b(?:each|every) day\b|每[天日]|日均")
A_BOUND = re.compile(r"(?i)(?:\b(?:over|under|(?<!no )(?:more|fewer|less) than)|(?<!不)超過|不到) ?$")
EXCEPTED = re.compile(rf"(?i)\b(?:other than|except(?: for)?|excluding) {L}[^,;(]*{F}|{L} ?[以之]外的")
WEEKDAYS = [
    re.compile(rf"\b{english}\b|(?:[週周]|星期|禮拜)[{chinese}]")
    for english, chinese in zip(
        ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
        [*"一二三四五六", "日天"],
        strict=True,
    )
]


def overreaches(sentence: Sentence, figure: Figure, entry: Entry, said: dict[str, tuple[list[Naming], bool]]) -> bool:
    before, clause = sentence.text[: figure.extent[0]], sentence.clause(figure.start)
    is_alone = len(sentence.figures) == 1
    if not entry.measure:
        return False
    if DENIED.search(before) or (is_alone and A_BOUND.search(before) and figure.value == entry.value):
        return True
    if is_alone and (EXCEPTED.search(sentence.text) or _is_another_weekday(sentence.text, entry)):
        return True
    if len(sentence.figures_in(clause)) > 1 or sentence.is_another(figure) or sentence.is_earlier(figure):
        return False
    words = sentence.text[clause.start : clause.stop]
    kinds = entry.measure.words | entry.measure.made_of
    if A_SUM.search(words) and kinds & {"average", "median"} and not (AN_AVERAGE.search(words) or "total" in kinds):
        return True
    is_longer = bool(entry.days) and not any(day.day for day in entry.days)
    if EACH_DAY.search(words) and is_longer and not kinds & {"average", "median", "day", "daily", "per", "日", "天"}:
        return True
    return bool(EVERY_ROW.search(words)) and not any(claims_in(sentence.outline)) and _has_rivals(entry, said)


def _has_rivals(entry: Entry, said: dict[str, tuple[list[Naming], bool]]) -> bool:
    """Whether another row, with another figure, fits all that the sentence names. A row of totals has none."""
    if any(label is None or A_SUM.search(label) or label.lower() in ("all", "全部") for label in entry.labels.values()):
        return False
    namings = [each for axis, (each, _is_own) in said.items() if each and axis != MEASURE]
    return any(
        other.measure is entry.measure
        and other.value != entry.value
        and bool(other.days) == bool(entry.days)
        and all(any(each.covers(other) for each in named) for named in namings)
        for other in entry.grid.entries.values()
    )


def _is_another_weekday(text: str, entry: Entry) -> bool:
    named = {number for number, pattern in enumerate(WEEKDAYS) if pattern.search(text)}
    if len(named) != 1 or re.search(r"(?i)week|than|[比較]", text):
        return False
    try:
        known = {
            date(day.year, day.month, day.day).weekday() for day in entry.days if day.year and day.month and day.day
        }
    except ValueError:
        return False
    return bool(known) and not named & known
