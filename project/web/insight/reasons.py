"""Counting the reasons that reviewers gave."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

from django.conf import settings
from django.utils import translation

from approvals import signing
from approvals.web.words import PRESET_REASONS


def commonest(reasons: Iterable[str], most: int) -> list[tuple[str, str, int]]:
    """Each with the key by which `parts` knows it, its words, and how often it was given."""
    found = [part for reason in reasons for part in parts(reason).items()]
    words = dict(found)
    return [(key, words[key], count) for key, count in Counter(key for key, _words in found).most_common(most)]


def parts(reason: str) -> dict[str, str]:
    """A preset counts in whichever language it was chosen, and whatever was typed below it."""
    chosen = sorted({str(_presets()[line]) for line in map(_gist, reason.splitlines()) if line in _presets()})
    return {signing.digest(_gist(each))[:12]: each for each in chosen or [reason] if _gist(each)}


@cache
def _presets() -> dict[str, Any]:
    presets: dict[str, Any] = {}
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            presets |= {_gist(str(preset)): preset for preset in PRESET_REASONS}
    return presets


def _gist(reason: str) -> str:
    """Reasons that differ only in capitals, spacing or a closing mark count as one."""
    return " ".join(reason.casefold().split()).rstrip(".!。！")
