"""A closer reading of the shortlist that BM25 made.

Its passages share a topic, so words are weighed again by how well they tell these few apart. And an answer
usually lies in one sentence that echoes the question.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from workflows.sources.documents import words
from workflows.sources.documents.index import K1, B

SHORTLIST = 20

# How much each sign of relevance counts, beside BM25 over the whole collection at 1.
SENTENCE = 2.0
TWO_SENTENCES = 0.5
DISTINCTIVE_SENTENCE = 1.0
CHARACTERS = 1.0
FRAGMENTS = 2.5
WORD_PAIRS = 0.5

_SENTENCES = re.compile(r"[。!?;]|\.\s+")
_NOT_A_LETTER = re.compile(r"[\W_]+")


@dataclass
class Shortlisted:
    heading: str
    text: str
    bm25: float


class Question:
    def __init__(self, text: str) -> None:
        self.text = words.normalise(text)
        self.terms = list(dict.fromkeys(words.question_terms(self.text)))
        self.phrase = _NOT_A_LETTER.sub("", self.text) if len(words.all_terms(self.text)) > 1 else ""

    def quoted_in(self, text: str) -> bool:
        """Whether the text has the question word for word, whatever the spacing and punctuation."""
        return bool(self.phrase) and self.phrase in _NOT_A_LETTER.sub("", words.normalise(text))

    def scores(self, shortlist: Sequence[Shortlisted], weights: dict[str, float]) -> list[float]:
        """`weights` has the weight, in the whole collection, of each term of the question that occurs there."""
        texts = [words.normalise(f"{passage.heading}. {passage.text}") for passage in shortlist]
        lengths = [len(text) for text in texts]
        chinese = [term for term in weights if words.is_chinese(term)]
        characters = [term for term in chinese if len(term) == 1]
        in_letters = 1 - len(chinese) / len(weights)

        sentences = [[(each, words.stems(each)) for each in _SENTENCES.split(text)] for text in texts]
        held = [
            [weights.keys() & {*stems, *(term for term in chinese if term in each)} for each, stems in passage]
            for passage in sentences
        ]
        holders = Counter(term for passage in held for term in set().union(*passage))
        distinctive = {term: _rarity(count, len(texts)) for term, count in holders.items()}

        # Four-letter fragments forgive a typing mistake, and word forms that the stemmer keeps apart.
        spelt = words.spelling(self.text)
        fragments = sorted({spelt[at : at + 4] for at in range(len(spelt) - 3)})
        fragment_counts = [[text.count(each) for each in fragments] for text in map(words.spelling, texts)]
        character_counts = [[text.count(each) for each in characters] for text in texts]
        asked_pairs = sorted(set(pairwise(words.stems(self.text))))
        pairs = [Counter(pair for _each, stems in passage for pair in pairwise(stems)) for passage in sentences]

        signs = [
            (1.0, [passage.bm25 / sum(weights.values()) for passage in shortlist]),
            (SENTENCE, [_best_share(passage, weights) for passage in held]),
            (TWO_SENTENCES, [_best_share([a | b for a, b in pairwise(passage)], weights) for passage in held]),
            (DISTINCTIVE_SENTENCE, [_best_share(passage, distinctive) for passage in held]),
            (CHARACTERS, _bm25(character_counts, lengths, [weights[each] for each in characters])),
            (FRAGMENTS * in_letters, _bm25(fragment_counts, lengths)),
            (WORD_PAIRS * in_letters, _bm25([[each[pair] for pair in asked_pairs] for each in pairs], lengths)),
        ]
        return [sum(weight * values[index] for weight, values in signs) for index in range(len(shortlist))]


def _best_share(sentences: list[set[str]], weights: dict[str, float]) -> float:
    return max(math.fsum(map(weights.__getitem__, terms)) for terms in sentences) / (math.fsum(weights.values()) or 1)


def _rarity(holders: int, passages: int) -> float:
    return math.log(1 + (passages - holders + 0.5) / (holders + 0.5)) if holders else 0


def _bm25(counts: list[list[int]], lengths: list[int], weights: list[float] | None = None) -> list[float]:
    """Scores as a share of the question. Without weights, a feature weighs by its rarity in the shortlist."""
    if weights is None:
        weights = [_rarity(sum(map(bool, column)), len(counts)) for column in zip(*counts, strict=True)]
    total, usual = sum(weights) or 1, sum(lengths) / len(lengths)
    return [
        sum(
            weight * (K1 + 1) * count / (count + K1 * (1 - B + B * length / usual))
            for weight, count in zip(weights, row, strict=True)
        )
        / total
        for row, length in zip(counts, lengths, strict=True)
    ]
