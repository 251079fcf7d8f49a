"""Finding the figures, dates and codes in English or Chinese text, each with the precision that it was written to."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from project.flows.ask.checker import vocabulary


class Day(NamedTuple):
    """A day, a month, a quarter or a year, with None for what it leaves out."""

    year: int | None = None
    quarter: int | None = None
    month: int | None = None
    day: int | None = None

    @classmethod
    def of(cls, year: int | None, month: int | None, day: int | None = None) -> "Day":
        return cls(year, month and (month + 2) // 3, month, day)

    @property
    def grain(self) -> int:
        return max((index for index, part in enumerate(self) if part), default=0)

    @property
    def order(self) -> tuple[int, ...]:
        return tuple(part or 0 for part in self)

    @property
    def weekday(self) -> str:
        with suppress(ValueError):
            return vocabulary.WEEKDAYS[date(self.year or 0, self.month or 0, self.day or 0).weekday()]
        return ""

    def agrees_with(self, other: "Day") -> bool:
        return all(one == two for one, two in zip(self, other, strict=True) if one and two)


# However it was rounded, a figure in 萬, millions or "about" must be this near to the truth.
ROUGHEST = Decimal("0.1")

# In the order of a day's grain, which has none for weeks.
_PERIODS = [r"year|annual|年", r"quarter|季", r"month|月", r"\bda(?:y|ily)|[日天]", r"week|[週周](?![一二三四五六日])"]
DAYS = 3
MONTHS = ["January", "February", "March", "April", "May", "June", "July", "August", "September", "October"]
MONTHS += ["November", "December"]
DIGITS = dict(zip("零〇一二兩两三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
UNITS = {"十": 10, "百": 100, "千": 1000, "萬": 10**4, "万": 10**4, "億": 10**8, "亿": 10**8, "兆": 10**12}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
LETTERS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9}
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
WORDS = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
WORDS |= {
    f"{word}ty": 10 * n for n, word in enumerate(["twen", "thir", "for", "fif", "six", "seven", "eigh", "nine"], 2)
}
MULTIPLES = {"twice": 2, "double": 2, "triple": 3, "quadruple": 4, "halve": 0.5, "翻倍": 2, "倍增": 2, "減半": 0.5}
PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "sixth": 6, "eighth": 8, "tenth": 10}

_MONTH = "(?P<name>" + "|".join([*MONTHS, "Sept", *(name[:3] for name in MONTHS)]) + r")\b"
_DAY = r"(?P<d>\d{1,2})(?:st|nd|rd|th)?(?!\d|[.,]\d|\s?%)"
_YEAR = r"(?P<y>(?:19|20)\d\d)(?!\d)"
_START = r"(?<![A-Za-z\d.,])"
_HAN = "[一二三四五六七八九十]"
ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
# These are read before codes, which they look like.
QUARTERS = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"(?<![\w/.@=-])(?:{_YEAR}(?: ?年)?[- ]?)?Q(?P<q>[1-4])"
        r"(?:(?: of |[-, ] ?)(?P<y2>(?:19|20)\d\d))?(?![\w@]|[-.]\d)",
        rf"(?i)\b(?P<q>{'|'.join(ORDINALS[:4])})[ -]quarter(?:(?: of|,)? {_YEAR})?",
        rf"(?:{_YEAR} ?年 ?)?第 ?(?P<q>[1-4一二三四]) ?季度?",
    )
]
DATES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"{_START}{_YEAR}[-/](?P<m>\d\d?)(?:[-/](?P<d>\d\d?))?(?!\d)",
        r"民國 ?(?P<roc>\d{2,3}) ?年(?: ?(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?[日號])?)?",
        rf"{_START}(?:{_YEAR} ?年 ?)?(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?[日號])?",
        rf"(?:{_YEAR} ?年 ?)?(?<!{_HAN})(?P<m>十[一二]|{_HAN})月(?:(?P<d>{_HAN}{{1,3}})[日號])?",
        rf"{_START}{_YEAR} ?年",
        rf"{_START}(?<!/)(?P<m>\d\d?)/(?P<d>\d\d?)(?:/(?:{_YEAR}|(?P<yy>\d\d)))?(?P<either>)(?![\d/%]|\.\d)",
        rf"(?<=\b[Oo]n ){_MONTH} {_DAY}(?:,? {_YEAR})?",
        rf"\b{_MONTH} {_DAY}(?:,? {_YEAR})?(?=$|[^ ]| (?:to|and|through|until|at|the|had|was|saw|[-–]) ?)",
        rf"{_START}{_DAY} {_MONTH}(?:,? {_YEAR})?",
        rf"\b{_MONTH}(?:(?:,| of)? {_YEAR})?",
    )
]
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_UNIT, _DIGIT, _WORD = "".join(UNITS), "".join(DIGITS), "|".join(sorted(WORDS, key=len, reverse=True))
_SCALE = "|".join(SCALES)
_MEASURES = "件筆個元人張次天日倍成%名位項家週年月分秒小則份台種類"
CODE = re.compile(
    r"(?:https?://|\bwww\.)[^\s<>\"”」)，。]*[^\s<>\"”」)，。.,;]|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|(?<![\d.])\d\d?:\d\d(?::\d\d)?(?!\d)"
    r"|\b(?!(?:USD|TWD|NTD|HKD|EUR|GBP|JPY|RMB|CNY)\d)(?:[A-Z]+-|[A-Za-z]+_?)\d\w*(?:[.-]\d+)*",
    re.ASCII,
)
FIGURE = re.compile(
    rf"""(?P<sign>(?<![\w%)])[-+](?:[A-Z]{{0,3}}[$€£¥])?)?(?P<of100>百分之)?
    (?:
        (?P<fraction>(?<!the\ )(?<!all\ )\b(?:a|one|two|three|four)[ -](?:{"|".join(PARTS)})s?\b
            (?!\ (?:ago|earlier|later|before))
            |(?<!first\ )(?<!second\ )\bhalf\b|[{_DIGIT}十]分之[{_DIGIT}]|(?:一|(?<=[過近逾]))半|半數)
      | (?P<han>(?:(?:{_NUMBER})\ ?[{_UNIT}]+(?!分)\ ?)+(?:(?<!\ )(?:{_NUMBER}))?
            |(?<![第週期{_DIGIT}{_UNIT}])[{_DIGIT}十][{_DIGIT}{_UNIT}]*(?:點[{_DIGIT}]+[{_UNIT}]*)?)
      | (?P<digits>{_NUMBER})(?:(?P<letter>bn|mn|[kmb])\b|\ (?P<scale>{_SCALE})\b)?
      | \b(?P<words>(?:{_WORD}|a(?=\ (?:{_SCALE})))(?:(?:[ -]|(?<=hundred)\ and\ )(?:{_WORD}|{_SCALE}))*)\b
      | (?P<multiple>{"|".join(MULTIPLES)})(?P<moved>d|s)?(?![a-z]|[ -]check)
    )
    (?P<times>\ times\b(?=\ (?:as|the|that|more|higher|[A-Z]))|\ ?倍)?
    (?P<percent>\ ?(?:%|per\ ?cent(?:age\ points?)?\b|pp\b|個百分點)
      | (?P<tenths>成(?![長功本為員交立效果])[{_DIGIT}\d]?))?""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_HEDGE = r"(?:about|around|roughly|approximately|nearly|almost|some|~|約|近|大概)"
HEDGED = re.compile(rf"{_HEDGE} ?(?:[A-Z]{{0,3}}[$€£¥])?$", re.IGNORECASE)
BOUNDS = {
    1: r"(?:\b(?:over|above|(?<!no )more than)|(?<!不)超過|過|逾|突破) ?(?:[A-Z]{0,3}[$€£¥])?\x01|\x01 ?\w?以上",
    -1: r"(?:\b(?:under|below|(?<!no )(?:less|fewer) than)|不到|不足|未達) ?(?:[A-Z]{0,3}[$€£¥])?\x01",
}
A_GAP = re.compile(
    r"\x01 (?:more|fewer|less|(?:over|under|above|below)(?= (?:its |the )?(?:budget|target|plan)))\b"
    r"|\b(?:mov|chang|edg|tick|inch)\w+ by \x01|\x01 \w+ (?:more|fewer|less) than|(?<![最至較])[多少高低][了出]? ?\x01"
)
DIRECTIONS = {
    1: r"\b(?:rose|rise|risen|rising|grew|growth|grown|increased?|up|gain(?:ed)?|climbed|jump(?:ed)?|surged|higher)\b"
    r"|上?升|成長|增加|增長|提高|上?漲|[增升漲]幅",
    -1: r"\b(?:fell|fall|fallen|falling|dropped|drop|decreased?|declined?|down|shrank|slipped|plunged|lower)\b"
    r"|下?降|減少|下滑|衰退|降低|下?跌|[減降跌]幅",
}
_MONEY = r"(?:[A-Z]{0,3}[$€£¥])?"
UNIT_BEFORE = re.compile(rf"(?:{vocabulary.CURRENCY}) ?$", re.IGNORECASE)
UNIT_AFTER = re.compile(rf"[ -]?(?:個(?!月|人))?(?:{vocabulary.UNIT})(?!-(?:on|over)-|(?<=人)次)", re.IGNORECASE)


@dataclass(frozen=True)
class Figure:
    """The true value lies within `slack` of `value`. `sign` is 1 or -1 if the text gives one, or a direction."""

    start: int
    end: int
    value: Decimal
    slack: Decimal
    is_percent: bool
    sign: int
    is_change: bool
    # As it is written, and where the figure starts and ends with it.
    unit: str
    extent: tuple[int, int]
    # 1 for "over 100", and -1 for "under".
    bound: int
    # "Half" or "twice", which may be worked out from the rows.
    is_proportion: bool

    def fits(self, truth: Decimal) -> bool:
        excess = abs(truth) - self.value
        if self.bound and (excess or self.is_proportion):
            return 0 < excess * self.bound <= self.value * (1 if self.is_proportion else ROUGHEST)
        return abs(excess) <= self.slack


@dataclass(frozen=True)
class Mention:
    """A date, with None for what it leaves out, or a code: an address, a time or an id such as T-1042.

    A date such as 11/3 has an `other` reading, with the day first.
    """

    start: int
    end: int
    value: Day | str
    other: Day | None = None


def narrow(text: str) -> str:
    """Full-width digits, signs and the like in their ASCII forms, with each character in its old place."""
    text = re.sub(r"(?<=\d)，(?=[０-９]{3})", ",", text)
    folded = (c if c == "，" or len(n := unicodedata.normalize("NFKC", c)) != 1 else n for c in text)
    return re.sub(r"\d", lambda digit: str(int(digit[0])), "".join(folded).replace("−", "-"))


def blank(text: str, start: int, end: int) -> str:
    return text[:start] + "\x00" * (end - start) + text[end:]


def read(text: str) -> tuple[list[Figure], list[Mention]]:
    text, mentions = narrow(text), []
    for pattern in (*QUARTERS, CODE, *DATES):
        for found in pattern.finditer(text):
            parts = found.groupdict()
            other = _day(parts | {"m": parts["d"], "d": parts["m"]}) if "either" in parts else None
            if value := found[0] if pattern is CODE else _day(parts) or other:
                mentions.append(Mention(*found.span(), value, other))
                text = blank(text, *found.span())
    return list(_figures(text)), mentions


def periods_in(text: str) -> set[int]:
    """The kinds of period that it speaks of, each as a `Day`'s grain."""
    return {grain for grain, period in enumerate(_PERIODS) if re.search(period, text, re.IGNORECASE)}


def whole_day(cell: str) -> Day | None:
    """The date, if the cell holds nothing but a year, a quarter, a month, a date or a moment."""
    if found := re.fullmatch(rf"{_YEAR}(?:-(?P<m>\d\d)(?:-(?P<d>\d\d)(?:[T ][\d:.]+)?)?)?", cell, re.ASCII):
        return _day(found.groupdict())
    whole = (each.value for each in read(cell.title())[1] if each.end - each.start == len(cell))
    return next((day for day in whole if isinstance(day, Day)), None) if len(cell) < 25 else None


def _day(parts: dict[str, str | None]) -> Day | None:
    def number(key: str) -> int | None:
        given = (parts.get(key) or "").lower()
        return ORDINALS.index(given) + 1 if given in ORDINALS else int(_chinese(given)[0]) if given else None

    year, month, day = number("y") or number("y2"), number("m"), number("d")
    for key, since in (("roc", 1911), ("yy", 2000)):
        if years := number(key):
            year = since + years
    if quarter := number("q"):
        return Day(year, quarter)
    if name := parts.get("name"):
        month = [each[:3] for each in MONTHS].index(name[:3]) + 1
    return Day.of(year, month, day) if 0 not in (month, day) and (month or 1) <= 12 and (day or 1) <= 31 else None


def _figures(text: str) -> Iterator[Figure]:
    for found in FIGURE.finditer(text):
        if not _is_a_figure(found):
            continue
        value, step = _amount(found)
        if tenths := found["tenths"]:
            units = tenths[1:]
            value, step = value * 10 + (int(DIGITS.get(units, units)) if units else 0), step * (1 if units else 10)
        before = text[max(0, found.start() - 40) : found.start()]
        is_proportion = bool(found["fraction"] or found["multiple"] or found["times"] or tenths)
        is_rough = bool(found["letter"] or found["scale"] or is_proportion) or step > 1
        if value and step >= 1 and HEDGED.search(before):
            step, is_rough = max(step, Decimal(10) ** int(value.normalize().as_tuple().exponent)), True
        slack = min(step / 2, value * ROUGHEST) if is_rough else step / 2
        direction = _direction(before, text[found.end() : found.end() + 20] if found["percent"] else "")
        sign = {"-": -1, "+": 1}.get((found["sign"] or " ")[0], direction)
        start, end = found.start(), found.start() + len(found[0].rstrip())
        is_percent = bool(found["percent"] or found["of100"] or found["fraction"])
        lead = UNIT_BEFORE.search(before + (found["sign"] or "").lstrip("+-"))
        tail = None if is_percent else UNIT_AFTER.match(text[end : end + 20])
        extent = (start - len(lead[0]) if lead and not found["sign"] else start, end + len(tail[0]) if tail else end)
        unit = (lead[0] if lead else tail[0] if tail else "").strip(" -")
        around = f"{before}\x01{text[end : end + 24]}"
        bound = next((way for way, words in BOUNDS.items() if re.search(words, around, re.IGNORECASE)), 0)
        is_change = bool(direction or found["moved"] or A_GAP.search(around) or not (found["multiple"] or "").isascii())
        yield Figure(start, end, value, slack, is_percent, sign, is_change, unit, extent, bound, is_proportion)


def _is_a_figure(found: re.Match[str]) -> bool:
    """ "One of them", 一起, 十分 and 三重 are only words."""
    if found["percent"] or found["of100"] or found["times"]:
        return True
    if words := found["words"]:
        return words.lower() != "one"
    if (han := found["han"]) and han[0] in _DIGIT + "十":
        following = found.string[found.end() : found.end() + 1]
        if han == "一" or han + following == "十分" or (following == "月" and len(han) <= 2):
            return False
        return bool(following and following in _MEASURES) or (len(han) > 1 and any(unit in han for unit in UNITS))
    return True


def _amount(found: re.Match[str]) -> tuple[Decimal, Decimal]:
    """The value, and the worth of its last written digit."""
    if fraction := (found["fraction"] or "").lower():
        top, _, bottom = re.sub(r"(.)分之(.)", r"\2 \1", fraction.replace("-", " ")).removesuffix("s").rpartition(" ")
        known = WORDS | PARTS | DIGITS | {"十": 10}
        return Decimal(100 * known.get(top, 1)) / (known.get(bottom) or 2), Decimal(10)
    if found["han"]:
        return _chinese(found["han"].replace(" ", ""))
    if found["words"]:
        return _english(found["words"].lower())
    if found["multiple"]:
        return Decimal(str(MULTIPLES[found["multiple"].lower()])), Decimal(1)
    value, step = _decimal(found["digits"])
    scale = LETTERS.get((found["letter"] or "").lower()) or SCALES.get((found["scale"] or "").lower(), 1)
    return value * scale, step * scale


def _decimal(digits: str) -> tuple[Decimal, Decimal]:
    value = Decimal(digits.replace(",", ""))
    return value, Decimal(10) ** int(value.as_tuple().exponent)


def _chinese(text: str) -> tuple[Decimal, Decimal]:
    """三百 is exactly 300, while 3.5萬 and 三萬 are rounded."""
    is_spelled = not re.search(r"[\d點]", text)
    text = re.sub(rf"[{_DIGIT}點]+", lambda run: "".join(str(DIGITS.get(c, ".")) for c in run[0]), text)
    terms: list[Decimal] = []
    step, unit = Decimal(1), 1
    for digits, units in re.findall(rf"(?=.)([\d,.]*)([{_UNIT}]*)", text):
        if not (digits or units):
            continue
        value, step = _decimal(digits or "1")
        if not units and unit >= 100 and len(digits) == 1:  # 一萬二 is 12,000; 一萬零二 has its zero.
            value, step = value * unit / 10, Decimal(unit) / 10
        for character in units:
            unit = UNITS[character]
            while unit >= 10**4 and terms and terms[-1] < unit:  # 三千五百萬: 萬 multiplies all that is smaller.
                value += terms.pop()
            value, step = value * unit, step * unit
        terms.append(value)
    return sum(terms, Decimal()), Decimal(1) if is_spelled and step < 1000 else step


def _english(text: str) -> tuple[Decimal, Decimal]:
    total = group = 0
    words = [word for word in re.split("[ -]", text) if word != "and"]
    for word in words:
        if word == "hundred":
            group *= 100
        elif word in SCALES:
            total, group = total + group * SCALES[word], 0
        else:
            group += WORDS.get(word, 1)
    return Decimal(total + group), Decimal(SCALES.get(words[-1], 1) if words[-1] != "hundred" else 1)


def _direction(before: str, after: str) -> int:
    """ "Fell by about 12%" and "a 12% fall" have one. "Fell to 12%" has none."""
    for sign, words in DIRECTIONS.items():
        if re.search(rf"(?:{words})(?:了| by| of)? ?(?:{_HEDGE} ?)?{_MONEY}$", before, re.IGNORECASE):
            return sign
    tail = r"(?i)(?: (?=[a-z])| ?的)(?:{})(?! from \d| to \d)"
    return next((sign for sign, words in DIRECTIONS.items() if re.match(tail.format(words), after)), 0)


def goes_the_wrong_way(sentence: str, first: Figure, second: Figure) -> bool:
    """As in "rose from 900 to 505" and "從 505 件降到 900 件"."""
    before, between = sentence[: first.start], sentence[first.end : second.start]
    moved = second.value * (second.sign or 1) - first.value * (first.sign or 1)
    against = DIRECTIONS[1 if moved < 0 else -1]
    english = re.search(rf"(?i)(?:{against}) from {_MONEY}$", before) and re.search(rf" to {_MONEY}$", between)
    return bool(moved and (english or (re.search("[從由]", before) and re.search(rf"(?:{against})[到至] ?$", between))))
