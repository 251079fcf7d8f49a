"""Where an everyday word that says something of a figure may stand: "all", "still", "first", "last month", "because".

Such a word takes its sentence out, unless it is in a phrase that is listed here and the result bears that phrase out.
So a use that nobody foresaw costs a true sentence a redraft, and does not let a false one through.
"""

import re
import threading
from collections.abc import Callable
from weakref import WeakKeyDictionary

from cachetools import cached

from project.flows.ask.checker.facts import Facts
from project.flows.ask.checker.figures import ORDINALS
from project.flows.ask.checker.sentences import ADDRESSED, F, L, M, Sentence, T
from project.flows.ask.checker.setting import C, Setting

PERIOD = r"(?:day|week|month|quarter|year|period|個?[日天週周月季年期])"

# These are patterns for the sentence's outline. If one has a group, only that part of its phrase may stand.
HARMLESS = [
    # What `figures` reads with a figure: a bound, a gap or a multiple.
    rf"(?:over|under|above|below|(?:more|less|fewer) than|some|only|barely|another|plus|up|down)(?: by)? ?(?={F})",
    rf"(?:nearly|almost)(?= [{F}{C}])",
    rf"(?<={F} )(?:more|fewer|less|over|under|above|below|as (?:many|much|high|large|big|long))\b",
    rf"(?<={F} )\w+ (?:more|fewer|less)(?= than)|(?<={F}) ?(?:\w?以上|多)|[比較](?=[^，]*[{C}{F}])",
    rf"(?:超過|突破|不到|不足|未達|接近|將近|還有|[逾近過]|[只僅才][^{F}{L}，]{{0,4}}|[多少高低][了出]?) ?(?={F})",
    # What leads to a figure, a row or a claim, which is checked.
    rf"\bto(?= [{F}{L}{C}]| (?:the|its|their|an?|just|only|about|around|roughly|nearly|almost|over|under)\b)",
    rf"(?:according|compared|managed|related?|went|{C}) to|(?<={F} )to(?= [a-z{M}]+[.,])",
    rf"(?:before|after)(?= (?:{C}|\w+ing)[^,]*{F})",
    rf"(?:remain|stay)\w*(?= {C})|one(?= of the {C})|(?<={C} the )way|(?:維持|保持|僅)(?={C})",
    rf"(?<={L}) alone|(?:still |[仍還尚]在?)(?={L})|\bsame {PERIOD}|[當同]{PERIOD}|整個(?= ?{T})",
    rf"over(?: the course of)?(?= {T})|over the(?= {F}| period)|the \w+ month(?= of {T})",
    # What leads to a quotation.
    "(?:because|since|after|means?|因)(?=[^\x00]{0,40}\x00)",
    # Idioms.
    r"\b(?:ma[dk]|add|bre?[ao]k|sum|pick|t[ao]+k|rack|sign|set|end)\w* (?:up|down)\b|\b(?:falls?|fell) under",
    r"\b(?:turn|round|work|c[ao]me|st[ao]+n?d|sen[dt]|pa(?:y|id)|went|carr|check)\w*[ -]out\b|\bout(?= of)",
    r"as (?:follows|well)|\bin all\b(?! \w)|\bin short|\bat last|, yet\b|\bcan see|how (?:many|much)|\balready",
    r"(?:its|their) own|among all of them|the ones?|\(final\)",
    rf"(?<!in a )\brows?|(?<={F} )times|(?<=[a-z{M}]{{3}} )time",
    rf"successfully(?= {M})|順利(?![完處，。])|已經?|可以看|若只看|排名|相較之下|一下|[表料]上|之[多一]",
    "由[多高大]到[少低小]|由[少低小]到[多高大]",
]
BORNE_OUT: dict[Callable[[Setting, str], bool], list[str]] = {
    Setting.has_claim: [
        rf"\bfar\b|\bthe (?:only|others?|rest|pack)\b|\bonly(?= (?:at |in |for )?{L})|\bover the|\bstill(?=[^,]*{C})",
        rf"(?<={C} )(?:common|frequent|popular|recent)|\b(?:{'|'.join(ORDINALS)})[ -](?={C})",
        r"\b(?:rank\w*|place|spot|position|clearly|easily|despite|steadily|again|consistently|throughout)",
        rf"唯一|[只僅]有? ?(?={L})|其餘|遠|創下|排|名列|位列|位?居|第.(?={C})|儘管|持續|[仍還再又](?=[^，]*{C})",
    ],
    Setting.has_two_figures: [rf"\b(?:after|before)(?= {F})|繼|(?<={F}) ?.?後|又|除了|還"],
    Setting.has_two_times: [rf"\bto(?= {T})|\bthrough"],
    # `scopes` and `judgements` then test these against each row.
    Setting.is_of_its_rows: [
        rf"\b((?:each|every|both|(?<!{F} of )all|any)(?! but| of (?:it|them|their))(?: other)?)(?: of)?(?: the)?"
        rf"(?:(?: [a-z{C}{L}{M}{T}]+){{1,2}}|(?= {F}+ \w+$)|(?=[,.]))",
        rf"(?<=[{L}s] )(?:each|both)|\bcombined|\btogether",
        rf"(所有|[每各逐])[^，{F}]{{1,4}}|(?<=[占佔了])全[部體]|全[部體](?=[^，]*{C})",
    ],
    Setting.is_of_several: ["[都皆均]"],
    Setting.counts_its_rows: [rf"\b(?:all|top)(?: of)?(?: the)? (?={F})|前(?= ?{F})"],
    Setting.is_a_share: [rf"(?<={F} of )all"],
    Setting.is_of_all_time: ["累[計積]"],
    Setting.is_in_order: [rf"follow\w*|\bnext\b(?! {PERIOD})|\bafter(?= {L})|runner.up|依序|其[次後]|緊[追接]\w?\w?"],
    Setting.is_slight: [r"\b(?:slight|modest|marginal|narrow)\w*|somewhat|小幅|[略稍微]"],
    Setting.is_sharp: [
        r"\b(?:sharp|significant|substantial|considerabl|comfortabl|noticeabl|distant)\w*|明顯|顯著|大幅",
        rf"\b(?:well|much)(?= {C})",
    ],
    Setting.is_latest: [
        r"\b(?:now|current\w*|present\w*|latest|so far|at the moment)\b|(?:截至)?目前|現[在有]|最新|為止"
    ],
    Setting.lasts: [r"\b(?:still|remain\w*)|仍然?|依然|[還尚]"],
    Setting.is_ahead: [r"\b(?:will|ll|should|must)\b|[將會應需]"],
    Setting.is_its_period: [
        r"\b(?:day|week|month|quarter|year)(?:s|ly)?\b|\bdaily|\bannual|單月|年度|[本這今一]?個?[日週周月季年]|一?天"
    ],
    Setting.is_another_period: [
        rf"\b(?:previous|prior|next|following|last) {PERIOD}|{PERIOD} (?:earlier|later|before|ago)|since(?= {T})",
        rf"[前上去]一?{PERIOD}|[隨之]後|[先之]前",
    ],
    Setting.is_asked: [
        r"\b(?:today|yesterday|recent\w*)|\b(?:last|next|past|first) \w+",
        rf"最近|[今去本這上下]{PERIOD}",
    ],
}
TO_SOMEONE = re.compile(r"\b(?:I|Hi|Hello|Dear|[Tt]hanks?(?! to)|[Ss]orry|reminder)\b|經查|抱歉|[感謝]謝")
# A letter tells someone what is to happen, and when.
IN_A_LETTER = [
    r"\b(?:will|would|can|could|may|should|must|ll|so|if|once|still|again|before|after|until|any\w*|else|keep)\b",
    r"\b(?:stay\w*|full|now|today|remain\w*|first|next|great|up|all|to|time|one)\b",
    "如果|可以|目前|最新|現在|[會能可要應需讓再如若將還仍尚前後期本]",
]


@cached(WeakKeyDictionary(), key=lambda sentence, facts: sentence, lock=threading.Lock())
def earned(sentence: Sentence, facts: Facts) -> set[int]:
    """The places in the sentence at which a qualifier or a courtesy may stand. Each of its figures and claims asks."""
    setting = Setting(sentence, facts)

    def phrases(patterns: list[str]) -> list[re.Match[str]]:
        return [found for each in patterns for found in re.finditer(each, setting.outline, re.IGNORECASE)]

    is_a_letter = bool(ADDRESSED.search(sentence.text) or TO_SOMEONE.search(sentence.text))
    found = phrases([f"[{C}{M}]+", *HARMLESS, *IN_A_LETTER * is_a_letter])
    for holds, patterns in BORNE_OUT.items():
        found += [each for each in phrases(patterns) if holds(setting, sentence.text[each.start() : each.end()])]
    places = {place for each in found for place in range(*each.span(each.lastindex or 0))}
    return places | {each.start for each in sentence.terms if is_a_letter and each.sort == "courtesy"}
