"""The wording that many texts share. With it, each text is known exactly from what stands in its gaps."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from statistics import median_low

# A figure or an address stays whole. Chinese has no spaces, so it goes by the character.
WORDS = re.compile(r"[A-Za-z0-9_](?:[A-Za-z0-9_@+/-]|[.,:](?=[A-Za-z0-9]))*|\s+|.")
# Matching takes quadratic time.
MOST_WORDS, SAMPLE, MOST_ROUNDS = 600, 100, 12
# Up to one in so many may be worded otherwise without changing what counts as shared.
FEW, FEWEST_TO_TELL = 20, 5


@dataclass(frozen=True)
class Wording:
    # What stands before the first gap, between each two, and after the last. One piece means no gap.
    pieces: tuple[str, ...]

    def gaps_of(self, text: str) -> list[str] | None:
        """None if the text is worded otherwise."""
        first, *rest = self.pieces
        if not rest:
            return [] if text == first else None
        at, end, gaps = len(first), len(text) - len(rest[-1]), []
        if at > end or not (text.startswith(first) and text.endswith(rest[-1])):
            return None
        for piece in rest[:-1]:
            if (found := text.find(piece, at, end)) < 0:
                return None
            gaps.append(text[at:found])
            at = found + len(piece)
        return [*gaps, text[at:end]]


ALL_DIFFERENT = Wording(("", ""))


def shared_by(texts: list[str]) -> Wording:
    """Start from a typical text, and open gaps in it until all but a few fit."""
    sample = texts[:: max(len(texts) // SAMPLE, 1)]
    usual = median_low(map(len, sample))
    start = _likeliest([text for text in sample if len(text) == usual][:5], sample[:5])
    # None stands for a gap.
    words: list[str | None] = list(WORDS.findall(start))
    for _round in range(MOST_ROUNDS):
        wording = _wording(words)
        misfits = [text for text in sample if wording.gaps_of(text) is None]
        if len(misfits) <= (max(len(sample) // FEW, 1) if len(sample) >= FEWEST_TO_TELL else 0):
            return wording
        other = WORDS.findall(_likeliest(misfits[:5], [start, *misfits[-5:]]))
        words = _same_at_the_ends(words, other)
    return ALL_DIFFERENT


def _likeliest(candidates: list[str], others: list[str]) -> str:
    known = [set(WORDS.findall(text)) for text in others]

    def likeness(text: str) -> float:
        own = set(WORDS.findall(text))
        return sum(len(own & each) / max(len(own | each), 1) for each in known)

    return max(candidates, key=likeness)


def _same_in(words: list[str | None], other: list[str]) -> list[str | None]:
    kept: list[str | None] = []
    for change, start, end, _from, _to in SequenceMatcher(None, words, other, autojunk=False).get_opcodes():
        kept += words[start:end] if change == "equal" else [None]
    return kept


def _same_at_the_ends(words: list[str | None], other: list[str]) -> list[str | None]:
    def same(ours: list[str | None], theirs: list[str]) -> int:
        return next(
            (at for at, (one, two) in enumerate(zip(ours, theirs, strict=False)) if one != two),
            min(len(ours), len(theirs)),
        )

    head = same(words, other)
    tail = same(words[head:][::-1], other[head:][::-1])
    inner, theirs = words[head : len(words) - tail], other[head : len(other) - tail]
    middle = _same_in(inner, theirs) if max(len(inner), len(theirs)) <= MOST_WORDS else [None]
    return [*words[:head], *middle, *words[len(words) - tail :]]


def _wording(words: list[str | None]) -> Wording:
    pieces = [""]
    for word in words:
        if word is None:
            pieces.append("")
        else:
            pieces[-1] += word
    # A lone space or comma between two gaps would only cut a name in two.
    inner = [piece for piece in pieces[1:-1] if len(piece.strip()) > 1 or "\n" in piece or not piece.isascii()]
    return Wording((pieces[0], *inner, pieces[-1]) if len(pieces) > 1 else (pieces[0],))
