"""Words that rank, compare, tell of a change or pass judgement."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from project.flows.ask.checker import figures
from project.flows.ask.checker.sentences import LIMITS, PAST, SHORT_OF, THE, F, L, M

Kind = Literal["rank", "comparison", "trend", "tie", "none", "praise"]

_THAN = r"(?=[^,;]{0,40}\bthan\b)"
_OTHERS = r"(?=[^,;]{0,40}\bthan (?:any|all|every|the (?:rest|others)))"
_MORE, _LESS = r"\b(?:more|higher|greater|larger|bigger|longer|busier)\b", r"\b(?:fewer|less|lower|smaller|shorter)\b"
_BI = r"(?<![占佔分相])[比較](?![例率重較])[^，；。]{1,40}?"
# "Billing closed 25, and Login closed fewer" leaves out what it is fewer than.
_UNSAID = r"(?=[,.;]| \(| at\b| with\b)"
_PLACED = (
    r"\b(?:rank\w*|c[ao]mes?|is|was) (?:a \w+ |in |the (?=\w+ of ))?"
    rf"(?:{'|'.join(figures.ORDINALS)})\b(?![ -](?:\w+est|most|quarter))"
)
# Each with its sign, and whether that is the sign of "better" rather than of "more". The first to match a word has it.
WORDS: dict[tuple[Kind, int, bool], str] = {
    (
        "tie",
        1,
        False,
    ): r"\b(?:the same(?! (?:day|week|month|quarter|year|period|time)\b)|tied?|equal|unchanged|flat|steady|stable)\b"
    r"|相同|相等|一樣|持平|不變|並列",
    ("none", 1, False): rf"(?:\b(?:no|without(?: any)?) |沒有(?:任何)?|[無零])(?={M})",
    ("rank", 1, True): r"\b(?:best|strongest|star|top[- ]perform\w+)\b|最[佳好優棒強]|最出色",
    ("rank", -1, True): r"\b(?:worst|weakest|poorest)\b|最[差糟弱]",
    ("comparison", 1, True): rf"\b(?:better|stronger)\b{_THAN}|\boutperform\w*|優於|{_BI}好",
    ("comparison", -1, True): rf"\b(?:worse|weaker)\b{_THAN}|\bunderperform\w*|{_BI}差",
    ("trend", 1, True): r"\b(?:improv\w+|better|recover\w*)\b|改善|進步|好轉|改進|變好|[更較][好佳]",
    ("trend", -1, True): r"\b(?:wors(?:e|en\w*)|deteriorat\w+)\b|惡化|退步|變差|[更較]差",
    ("rank", 1, False): r"最受歡迎|(?<!\bat )\bmost\b(?! recent| likely| of which)|\bmajority\b|大部分|多數"
    r"|\b(?:highest|largest|biggest|greatest|longest|busiest|heaviest|slowest|maximum|peak(?:ed|s|ing)?|leader)\b"
    rf"|\b(?:leads|led|leading|the lead|top(?:s|ped)?)\b(?! to\b| {F}| {L})|{_PLACED}"
    r"|\bdominat\w+|\bnumber one\b|\brecord high\b|(?<=\ba )record\b(?! of| low)|ahead of the (?:rest|others)"
    rf"|{_MORE}{_OTHERS}|最[多高大長久常忙慢]|居[冠首]|第[一二三四五六七八九十](?=[名的，。；]|$)"
    r"|居次|第[二三四五][高多大長]|[奪稱之]冠|冠軍|首位|榜首|拔得頭籌|高峰|新高|領先(?=[，。；]|$|其|所)",
    ("rank", -1, False): r"\b(?:fewest|lowest|smallest|shortest|quietest|lightest|fastest|quickest|cheapest|minimum)\b"
    rf"|(?<!\bat )\bleast\b|\b(?:bottom|record low|(?:rank\w*|c[ao]mes?|is|was) last(?! \w+ed))\b|{_LESS}{_OTHERS}"
    r"|(?:最|第[二三四五])[少低小短快]|墊底|最後一名|新低",
    ("comparison", 1, False): rf"{_MORE}{_THAN}|\b(?:ahead of|above|beat\w*|exceed\w*|out(?:pac|number|s[eo]l)\w+)\b"
    rf"|{PAST}(?={THE}{LIMITS})"
    rf"|[高多大]於|超過|領先|{_BI}[多高大長]|\bmore{_UNSAID}|[較更][多高]",
    ("comparison", -1, False): rf"{_LESS}{_THAN}|\b(?:behind|below|trail\w*)\b|[低少小]於|落後|次於|不[如及]"
    rf"|{SHORT_OF}(?={THE}{LIMITS})"
    rf"|{_BI}[少低小短]|\b(?:fewer|less){_UNSAID}|[較更][少低]",
    (
        "trend",
        1,
        False,
    ): rf"{figures.DIRECTIONS[1]}|\b(?:rises|busier|grow(?:s|ing)?|(?:increas|soar|climb|rebound)\w+)\b"
    r"|[提攀回]升|[增升][至到為]|變多",
    ("trend", -1, False): rf"{figures.DIRECTIONS[-1]}|\b(?:falls|drops|dipped|quieter|eased|slid|tumbled)\b"
    r"|\bde(?:creas|clin)\w+|[減降][至到為]|變少|[回滑]落|萎縮",
    # Any other superlative, such as 最可靠, is of something that no column measures.
    ("praise", 1, True): r"最(?![近新後初終])",
}
IDIOMS = re.compile(
    r"(?i)\b(?:ma[dk]|add|bre?[ao]k|follow|sum|pick|t[ao]+k|wrap|rack|back|end|sign|set|clear)\w*[ -](?:up|down)\b"
    r"|\bbest(?: regards| wishes| to\b)|^best,? *$|\b(?:all the|at|our|my) best\b|\bto better\b|\btop up\b"
    r"|\b(?:fall\w*|fell) (?:under|into|within)\b|\bup (?:to date\b|(?:to|until) \x03)"
)


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    kind: Kind
    sign: int
    judges: bool


def claims_in(text: str) -> Iterator[Claim]:
    text = IDIOMS.sub(lambda found: " " * len(found[0]), text)
    if re.search(r"\bthan\b.*\bbut\b", text):  # "Fewer invoices than Quill, but a higher balance [than Quill]"
        text = f"{text.rstrip('. ')} than"
    for (kind, sign, judges), pattern in WORDS.items():
        for found in re.finditer(pattern, text, re.IGNORECASE):
            yield Claim(*found.span(), kind, sign, judges)
            text = figures.blank(text, *found.span())
