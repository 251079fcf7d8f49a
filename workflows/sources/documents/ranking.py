"""A closer reading of the best candidates: an answer usually lies in one sentence that echoes the question."""

import re
from itertools import pairwise

from workflows.sources.documents import words
from workflows.sources.text import CJK

# How much each sign of relevance counts beside BM25. All are shares of the question, from 0 to 1.
SENTENCE = 1.0
PAIRS = 0.3
SPELLING = 0.6

_SENTENCES = re.compile(r"[。!?;]|\.\s+")
_LETTERS = re.compile(rf"[^\W_{CJK}]+")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Question:
    def __init__(self, text: str) -> None:
        self.text = words.normalise(text)
        self.terms = words.question_terms(self.text)
        self.phrase = _NOT_A_LETTER.sub("", self.text)
        self.pairs = set(pairwise(term for term in self.terms if _LETTERS.fullmatch(term)))
        padded = [f" {word} " for word in _LETTERS.findall(self.text) if word not in words.STOP_WORDS]
        self.fragments = [[word[at : at + 4] for at in range(max(len(word) - 3, 1))] for word in padded]

    def quoted_in(self, text: str) -> bool:
        """Whether the text has the question word for word, whatever the spacing and punctuation."""
        return len(self.terms) > 1 and self.phrase in _NOT_A_LETTER.sub("", words.normalise(text))

    def score(self, heading: str, text: str, bm25: float, weights: dict[str, float]) -> float:
        total = sum(weights.values())
        context = set(words.terms(words.normalise(heading)))
        normalised = words.normalise(text)
        best = 0.0
        for sentence in _SENTENCES.split(normalised):
            held, pairs = self._terms_in(sentence)
            share = sum(weight for term, weight in weights.items() if term in held or term in context) / total
            best = max(best, SENTENCE * share + PAIRS * pairs)
        return bm25 / total + best + SPELLING * self._spelling(normalised)

    def _terms_in(self, sentence: str) -> tuple[set[str], float]:
        chinese = {term for term in self.terms if not term.isascii() and term in sentence}
        if not self.fragments:
            return chinese, 0
        stems = words.terms(" ".join(_LETTERS.findall(sentence)))
        return chinese.union(stems), len(self.pairs.intersection(pairwise(stems))) / max(len(self.pairs), 1)

    def _spelling(self, normalised: str) -> float:
        """Four-letter fragments forgive a typing mistake, and word forms that the stemmer keeps apart."""
        if not self.fragments:
            return 0
        spaced = f" {_NOT_A_LETTER.sub(' ', normalised)} "
        return sum(sum(each in spaced for each in word) / len(word) for word in self.fragments) / len(self.terms)
