"""Searching stored text whatever its case. SQLite, and PostgreSQL in the C locale, know the case of ASCII alone."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from django.db.models import Q


def containing(text: str, *fields: str) -> Q:
    """The rows in which any of these fields holds the text."""
    text = unicodedata.normalize("NFC", text)
    spellings = [spellings_of(character) for character in text]
    if all(character.isascii() or len(forms) == 1 for character, forms in zip(text, spellings, strict=True)):
        lookup = "icontains"
    else:
        lookup, text = "regex", "".join(f"(?:{'|'.join(map(re.escape, forms))})" for forms in spellings)
    return Q(*((f"{field}__{lookup}", text) for field in fields), _connector=Q.OR)


def spellings_of(character: str) -> list[str]:
    """In each case, and with its accents both composed and apart."""
    cases = {character, character.upper(), character.casefold(), *_cased().get(character.casefold(), ())}
    return sorted({unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")})


@cache
def _cased() -> dict[str, list[str]]:
    found = defaultdict(list)
    for letter in map(chr, range(0x20000)):  # The planes beyond have no case.
        if letter.casefold() != letter:
            found[letter.casefold()].append(letter)
    return dict(found)
