"""The terms that search matches on: stems of words, and single and paired characters in Chinese."""

import re
import threading
import unicodedata
from operator import add

from workflows.sources.text import CJK, fold

_STOP_WORDS = """
a about after also an and any are as at be been being but by can could did do does for from had has have he her his
how i if in into is it its many me much my of on or our s she should so some than that the their them then there
these they this those to was we were what when where which who whom whose why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())
QUESTION_WORDS = re.compile("請問|為什麼|什麼|甚麼|什么|哪一[個位種年]?|哪[個些裡位]?|如何|為何|多少|誰|嗎|呢")

_CHINESE = re.compile(f"[{CJK}]+")
_WORD = re.compile(rf"[^\W_{CJK}]+")
# Such as a clause's number, whose parts are found on every page.
_DOTTED = re.compile(r"(?<!\d)\d++(?:\.\d++)+")
_GAP_IN_CHINESE = re.compile(rf"(?<=[{CJK}])\s+(?=[{CJK}])")
_ACCENTED = re.compile("[\xc0-\u024f]")
_local = threading.local()


def normalise(text: str) -> str:
    """Chinese has no spaces of its own: those in a PDF are only where its lines ended."""
    text = fold(text)
    if text.isascii():
        return text
    return _GAP_IN_CHINESE.sub("", _ACCENTED.sub(lambda match: unicodedata.normalize("NFD", match[0])[0], text))


def join_lines(text: str) -> str:
    return " ".join(re.sub(rf"(?<=[{CJK}，。、；])\n(?=[{CJK}])", "", text).split())


def is_chinese(term: str) -> bool:
    return bool(_CHINESE.match(term))


def stems(normalised: str) -> list[str]:
    if not hasattr(_local, "stemmer"):  # A stemmer is not safe to share between threads.
        import Stemmer

        _local.stemmer = Stemmer.Stemmer("english")
    return _local.stemmer.stemWords(_WORD.findall(normalised))


def spelling(normalised: str) -> str:
    """The telling words, each between spaces."""
    return " ".join(["", *(word for word in _WORD.findall(normalised) if word not in STOP_WORDS), ""])


def all_terms(normalised: str) -> list[str]:
    return stems(normalised) + _characters(normalised) + _DOTTED.findall(normalised)


def question_terms(normalised: str) -> list[str]:
    telling = stems(spelling(normalised)) + _characters(QUESTION_WORDS.sub(",", normalised))
    return telling + _DOTTED.findall(normalised) or all_terms(normalised)


def _characters(normalised: str) -> list[str]:
    found: list[str] = []
    for run in [] if normalised.isascii() else _CHINESE.findall(normalised):
        found += run
        found += map(add, run, run[1:])
    return found
