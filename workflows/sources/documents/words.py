"""The terms that search matches on: stems of words, and single and paired characters in Chinese."""

import re
import threading
import unicodedata
from itertools import pairwise

from workflows.sources.text import CJK, fold

STOP_WORDS = frozenset(
    """a about after also an and any are as at be been being but by can could did do does for from had has have he her
    his how i if in into is it its many me much my of on or our s she should so some than that the their them then
    there these they this those to was we were what when where which who whom whose why will with would you your""".split()  # noqa: SIM905
)
QUESTION_WORDS = re.compile("請問|為什麼|什麼|甚麼|什么|哪一[個位種年]?|哪[個些裡位]?|如何|為何|多少|誰|嗎|呢")

_RUNS = re.compile(rf"([{CJK}]+)|([^\W_{CJK}]+)")
_GAP_IN_CHINESE = re.compile(rf"(?<=[{CJK}])\s+(?=[{CJK}])")
_ACCENTED = re.compile("[\xc0-\u024f]")
_local = threading.local()


def normalise(text: str) -> str:
    """Chinese has no spaces of its own: those in a PDF are only where its lines ended."""
    text = fold(text)
    if text.isascii():
        return text
    return _GAP_IN_CHINESE.sub("", _ACCENTED.sub(lambda match: unicodedata.normalize("NFD", match[0])[0], text))


def terms(normalised: str, stop_words: frozenset[str] = STOP_WORDS) -> list[str]:
    if not hasattr(_local, "stemmer"):  # A stemmer is not safe to share between threads.
        import Stemmer

        _local.stemmer = Stemmer.Stemmer("english")
    found: list[str] = []
    stem = _local.stemmer.stemWord
    for characters, word in _RUNS.findall(normalised):
        if characters:
            found += characters
            found += map("".join, pairwise(characters))
        elif word not in stop_words:
            found.append(stem(word))
    return found


def all_terms(normalised: str) -> list[str]:
    return terms(normalised, frozenset())


def question_terms(normalised: str) -> list[str]:
    return terms(QUESTION_WORDS.sub(",", normalised)) or all_terms(normalised)
