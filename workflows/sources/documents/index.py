"""One inverted index for each document, scored together with BM25 as if they were one collection."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np

from workflows.sources.documents import search_terms

K1 = 1.2
B = 0.75


@dataclass
class Index:
    """Term `hashes[i]` occurs in `passages[starts[i]:starts[i + 1]]`, as often as `counts` says.

    Two terms can share a hash. That only adds a candidate, since ranking reads the text itself.
    """

    hashes: np.ndarray
    starts: np.ndarray
    passages: np.ndarray
    counts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def build(cls, texts: Iterable[str]) -> "Index":
        hashes, counts, sizes, lengths = array("I"), array("I"), [], []
        for text in texts:
            counted = Counter(search_terms.all_terms(search_terms.normalise(text)))
            hashes.extend(map(crc32, map(str.encode, counted)))
            counts.extend(counted.values())
            sizes.append(len(counted))
            lengths.append(counted.total())
        order = np.argsort(hashes, kind="stable")
        unique, starts = np.unique(np.asarray(hashes)[order], return_index=True)
        return cls(
            unique,
            np.append(starts, len(order)).astype(np.int32),
            np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[order],
            np.minimum(counts, 255).astype(np.uint8)[order],
            np.array(lengths, dtype=np.float32),
        )

    @classmethod
    def load(cls, path: Path) -> "Index":
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **vars(self))

    @property
    def size(self) -> int:
        return sum(each.nbytes for each in vars(self).values())

    def postings(self, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For every occurrence of these terms: which term, in which passage, how often."""
        first = self.starts[self.hashes.searchsorted(hashes)]
        sizes = self.starts[self.hashes.searchsorted(hashes, side="right")] - first
        where = (first - sizes.cumsum() + sizes).repeat(sizes)
        where += np.arange(len(where))
        return np.arange(len(hashes)).repeat(sizes), self.passages[where], self.counts[where]


@dataclass
class Candidate:
    index: int
    passage: int
    score: float


def candidates(indexes: Sequence[Index], terms: list[str], count: int) -> tuple[list[Candidate], dict[str, float]]:
    """The best passages by BM25, and each term's weight.

    Passages that hold every term are added, because an exact phrase of common words may not score well.
    """
    terms = list(dict.fromkeys(terms))
    if not indexes or not terms:
        return [], {}
    hashes = np.array([crc32(term.encode()) for term in terms], dtype=np.uint32)
    offsets = np.cumsum([0, *(len(index.lengths) for index in indexes)])
    found = [index.postings(hashes) for index in indexes]
    term, passage, frequency = (np.concatenate(part) for part in zip(*found, strict=True))
    passage = passage + offsets[:-1].repeat([len(each[0]) for each in found])
    lengths = np.concatenate([index.lengths for index in indexes])
    if not len(term):
        return [], {}
    holders = np.bincount(term, minlength=len(terms))
    weights = np.log(1 + (len(lengths) - holders + 0.5) / (holders + 0.5))
    saturation = K1 * (1 - B + B * lengths / lengths.mean())
    scores = np.bincount(passage, weights[term] * (K1 + 1) * frequency / (frequency + saturation[passage]))
    complete = np.bincount(passage) == len(terms)
    best = dict.fromkeys([*_top(scores, count), *_top(scores * complete, 2 * count)])
    owners = offsets.searchsorted(list(best), side="right") - 1
    return (
        [
            Candidate(int(owner), int(at - offsets[owner]), float(scores[at]))
            for at, owner in zip(best, owners, strict=True)
        ],
        {each: float(weights[at]) for at, each in enumerate(terms) if holders[at]},
    )


def _top(scores: np.ndarray, count: int) -> list[int]:
    floor = np.partition(scores, -count)[-count] if len(scores) > count else 0
    chosen = np.flatnonzero((scores >= floor) & (scores > 0))
    return chosen[np.argsort(-scores[chosen], kind="stable")][:count].tolist()
