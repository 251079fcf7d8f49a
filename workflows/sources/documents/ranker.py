"""A closer reading of the shortlist that BM25 made.

An answer usually lies in one sentence that echoes the question. And the shortlist shares a topic, so the pieces of
the question are weighed again, by how well they tell these few passages apart.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from workflows.sources.documents import search_terms
from workflows.sources.tables.dates import MONTHS

SHORTLIST = 30

# How much each sign of relevance counts, beside BM25 over the whole collection at 1. See docs/performance.md.
FRAGMENTS = 0.6
ANSWERING_SENTENCE = 0.4
CHINESE_IN_SENTENCE = 1.0
CHINESE_IN_PASSAGE = 0.5

# An initial or a title does not end a sentence.
_SENTENCES = re.compile(r"[。!?;]|(?<!\b[a-z])(?<!\b(?:st|mr|ms|dr|no))\.[\"”)\]]?\s+")
# What a question asks for, and what a sentence that could answer it holds.
_ANSWERS = {
    r"\bwhen\b|(what|which) (year|date|century|period|month|decade)": re.compile(
        rf"\d|\b(century|days?|weeks?|months?|years?|{MONTHS.replace(' ', '|')})\b"
    ),
    r"how (many|much|long|far|old|big)|percent": re.compile(
        r"\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|half|hundred|thousand|million)\b"
    ),
}
_NOT_A_LETTER = re.compile(r"[\W_]+")


@dataclass
class Shortlisted:
    heading: str
    text: str
    bm25: float


class Question:
    def __init__(self, text: str) -> None:
        self.text = search_terms.normalise(text)
        self.terms = list(dict.fromkeys(search_terms.question_terms(self.text)))
        self.phrase = _NOT_A_LETTER.sub("", self.text) if len(search_terms.all_terms(self.text)) > 1 else ""

    def quoted_in(self, text: str) -> bool:
        """Whether the text has the question word for word, whatever the spacing and punctuation."""
        return bool(self.phrase) and self.phrase in _NOT_A_LETTER.sub("", search_terms.normalise(text))

    def quoted_exactly_in(self, text: str) -> bool:
        """Down to the punctuation."""
        return "".join(self.text.split()) in "".join(search_terms.normalise(text).split())

    def scores(self, shortlist: Sequence[Shortlisted], weights: dict[str, float]) -> list[float]:
        """`weights` has the weight, in the whole collection, of each term of the question that occurs there."""
        passages = [_SENTENCES.split(search_terms.normalise(f"{each.heading}。{each.text}")) for each in shortlist]
        chinese = sum(map(search_terms.is_chinese, weights)) / len(weights)
        scores = np.array([each.bm25 for each in shortlist]) / sum(weights.values())
        if chinese < 1:
            scores += (1 - chinese) * self._in_letters(passages)
        if chinese:
            scores += chinese * self._in_chinese(passages, weights)
        return scores.tolist()

    def _in_letters(self, passages: list[list[str]]) -> np.ndarray:
        """Four-letter fragments forgive a typing mistake or another form of a word, and reward the same word order."""
        telling = [list(map(search_terms.spelling, sentences)) for sentences in passages]
        fragments = _fragments(search_terms.spelling(self.text), 4)
        sentence, passage = _shares(fragments, telling)
        answering = sentence
        if answer := next((answer for asks, answer in _ANSWERS.items() if re.search(asks, self.text)), None):
            answering, _passage = _shares(
                fragments, [[each * bool(answer.search(each)) for each in one] for one in telling]
            )
        every = [list(map(_spaced, sentences)) for sentences in passages]
        phrasing, _passage = _shares(_fragments(_spaced(self.text), 4), every)
        return FRAGMENTS * (sentence + passage + phrasing) + ANSWERING_SENTENCE * answering

    def _in_chinese(self, passages: list[list[str]], weights: dict[str, float]) -> np.ndarray:
        asked = search_terms.QUESTION_WORDS.sub(",", self.text)
        terms = [[{*search_terms.stems(each), *filter(each.__contains__, weights)} for each in one] for one in passages]
        by_term, _passage = _shares(list(weights), terms, np.array(list(weights.values())))
        by_character, passage = _shares([each for each in _fragments(asked, 1) if each.isalnum()], passages)
        by_pair, _passage = _shares([each for each in _fragments(asked, 2) if "," not in each], passages)
        return CHINESE_IN_SENTENCE * (by_term + by_character + by_pair) + CHINESE_IN_PASSAGE * passage


def _spaced(text: str) -> str:
    return _NOT_A_LETTER.sub(" ", f" {text} ")


def _fragments(text: str, length: int) -> list[str]:
    return sorted({text[at : at + length] for at in range(len(text) - length + 1)})


def _shares(
    pieces: list[str], passages: Sequence[Sequence[Container[str]]], weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """How much of the question is in each passage's best sentence, and how much in the passage as a whole.

    Without weights, a piece weighs by its rarity in the shortlist.
    """
    held = np.array([[piece in each for piece in pieces] for sentences in passages for each in sentences], dtype=float)
    starts = np.cumsum([0, *map(len, passages[:-1])])
    in_passage = np.maximum.reduceat(held, starts)
    if weights is None:
        holders = in_passage.sum(axis=0)
        weights = np.log(1 + (len(passages) - holders + 0.5) / (holders + 0.5)) * (holders > 0)
    weights = weights / (weights.sum() or 1)
    return np.maximum.reduceat((held * weights).sum(axis=1), starts), (in_passage * weights).sum(axis=1)
