"""When to ask which encoding a file has: whenever more than one reading of its bytes can't be ruled out.

The library's scores come from running prose, and mean little for a few letters or for capitals. So they rule out a
reading only by a lead that suits the evidence. Of the rest, one is ruled out only if it is less like writing.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

# Of the readings that have this share of the best score, the one that the setting lists first is used.
ABOUT_AS_LIKELY = 0.4
# To be ruled out by its score, a reading must differ from the best in this many small letters, and have less than
# this share of its score. Less is asked of a Latin reading for which nothing else speaks.
OUTSCORED, OUTSCORED_LATIN = (3, 0.2), (2, 0.45)
# Other scripts have no ASCII round each letter to go by, so they need a lead too: this, divided by those letters.
CLEAR_LEAD = 1.5
# In the terms of `_shape`: a control, two alphabets in a word, a capital after a small letter, a sign inside a word.
UNLIKE_WRITING = re.compile(r"!|[AaLlH][Xxo]|[Xxo][AaLlH]|[Aa]H+[Aa]|Ha|[al]L|lA|xX|[AaLlXxo]\$+[AaLlXxo]|\$x|[Ll]{5}")
# What two bytes of UTF-8 are really used for: Western letters in a word, and signs where they belong.
AT_HOME = re.compile(
    r"[A-Za-zÀ-ÖØ-öø-ž]{3,}|[a-z][à-ÿ²³]|[à-ÿ][a-z]|[àèé] [A-Za-z]|[À-ßà\xa0\xad£°©®±§µºª¿]|«[^»]*»"
    r"|(?<!\d)¥|[½¼¾](?= \w)|(?<=\d)[½¼¾]|(?<=.)· ?\w|[\dkM] ?Ω"
    r"|\d ?[а-яء-ي][а-яء-ي.]+|[а-яء-ي][а-яء-ي.]+ ?\d"
)
MICRO = re.compile("μ(?=[a-z])")
# Two capitals with accents, as in BANGLADÉŠ, make one of these.
RARE_CAPITAL = re.compile("[\u0180-\u019f\u01b1-\u0217\u021c-\u02ff]")
# Korean is seldom written so now, but it is how Chinese comes out.
HAN_IN_KOREAN = re.compile("[\u4e00-\u9fff\uf900-\ufaff][\uac00-\ud7af]|[\uac00-\ud7af][\u4e00-\u9fff\uf900-\ufaff]")
OTHER_ALPHABETS = re.compile("[\u0370-\u1dff]+")


@dataclass
class Reading:
    encoding: str
    text: str
    # The library's, for each byte that is not ASCII.
    score: float

    @cached_property
    def shape(self) -> str:
        return "".join(map(_shape, self.text[:50_000]))

    @cached_property
    def oddities(self) -> int:
        words = OTHER_ALPHABETS.findall(self.text[:50_000])
        mixed = sum(len({unicodedata.name(each, "").split(" ")[0] for each in word}) > 1 for word in words)
        return len(UNLIKE_WRITING.findall(self.shape)) + mixed + len(HAN_IN_KOREAN.findall(self.text[:50_000]))

    def small_letters_beyond(self, other: "Reading") -> int:
        return sum(not each.isupper() for each in set(self.text) - set(other.text))

    def is_outscored_by(self, best: "Reading", *, is_listed_first: bool) -> bool:
        evidence = min(self.small_letters_beyond(best), best.small_letters_beyond(self))
        is_latin = not re.search("[HXxo]", self.shape + best.shape)
        is_favoured = is_listed_first or self.oddities < best.oddities
        letters, share = OUTSCORED_LATIN if is_latin and not is_favoured else OUTSCORED
        if evidence < letters or self.score >= best.score * share:
            return False
        return is_latin or best.score - self.score > CLEAR_LEAD / min(evidence, 15)


def in_doubt(readings: Sequence[Reading]) -> list[Reading]:
    """The one to use, and then the others to ask about. The library's favourite is always among them."""
    best = max(readings, key=lambda each: each.score)
    place = readings.index(best)
    left = [each for at, each in enumerate(readings) if not each.is_outscored_by(best, is_listed_first=at < place)]
    fewest = min(each.oddities for each in left)
    likely = [each for each in left if each.oddities == fewest]
    least = max(each.score for each in likely) * ABOUT_AS_LIKELY
    used = next(each for each in likely if each.score >= least)
    return [used, *(each for each in left if each is not used and (each is best or each in likely))]


def beside_utf8(sample: bytes, readings: Sequence[Reading]) -> list[Reading]:
    """A few characters can be valid UTF-8 by chance. They then make no word, or are stray letters or signs."""
    own = Reading("utf-8", MICRO.sub("µ", sample.decode(errors="replace")), 0)
    characters = set(re.sub("[\0-\x7f]", "", own.text))
    if len(characters) > 12:
        return []
    sound = [each for each in readings if not each.oddities]
    if own.oddities:
        return sound
    shapes = ["[AaLl ]+"] if RARE_CAPITAL.search(own.text) else []
    if len(characters) <= 5 and max(own.text) < "\u0800" and not AT_HOME.sub("", own.text).isascii():
        # The common characters of Chinese and Thai have none of these bytes.
        shapes += ["[AaXx ]+"] if re.search(rb"[\x80-\xa0]", sample) else ["[AaXx ]+", "[AaH ]+", "[Aao ]+"]
    return [each for each in sound if any(re.fullmatch(shape, each.shape) for shape in shapes)]


@cache
def _shape(character: str) -> str:
    """Capital and small letters are A and a in ASCII, L and l in the rest of Latin, and X and x in other alphabets.

    Letters without case are o, or H in East Asia. Signs are $, what is never printed is !, and the rest are spaces.
    """
    kind = unicodedata.category(character)
    if character.isascii():
        return "A" if kind == "Lu" else "a" if kind == "Ll" else " "
    if kind[0] not in "LM" or character in "µºª":
        is_harmless = kind in ("Pd", "Pi", "Pf", "Zs", "Cf") or character in "´·µºª׳״"
        return " " if is_harmless else "!" if kind[0] == "C" else "$"
    if unicodedata.east_asian_width(character) in "WFH":
        return "H"
    if unicodedata.name(character, "").startswith("LATIN"):
        return "L" if kind == "Lu" else "l"
    return {"Lu": "X", "Ll": "x"}.get(kind, "o")
