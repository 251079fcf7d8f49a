"""How far apart two payloads are: the share of their words that one has and the other lacks, in order."""

from difflib import SequenceMatcher
from typing import Any

from approvals.proposals.diffs import MOST_WORDS, WORDS, as_text


def distance(one: dict[str, Any], other: dict[str, Any]) -> float:
    """From 0, for the same words in every field, to 1, for none in common."""
    shared = total = 0
    for name in {*one, *other}:
        ours, theirs = (
            [word for word in WORDS.findall(as_text(each.get(name))) if word.strip()] for each in (one, other)
        )
        total += len(ours) + len(theirs)
        shared += 2 * _in_common(ours, theirs)
    return 1 - shared / total if total else 0


def _in_common(ours: list[str], theirs: list[str]) -> int:
    if ours == theirs:
        return len(ours)
    # Most edits are small, so what is alike at either end is set aside first.
    head = _alike(ours, theirs)
    tail = _alike(ours[head:][::-1], theirs[head:][::-1])
    ours, theirs = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
    # Passing over the commonest words is what keeps a long text from taking quadratic time.
    matcher = SequenceMatcher(None, ours, theirs, autojunk=max(len(ours), len(theirs)) > MOST_WORDS // 4)
    return head + tail + sum(block.size for block in matcher.get_matching_blocks())


def _alike(ours: list[str], theirs: list[str]) -> int:
    """How many words they begin with in common."""
    shorter = min(len(ours), len(theirs))
    return next((place for place in range(shorter) if ours[place] != theirs[place]), shorter)
