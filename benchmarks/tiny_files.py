"""Reads tiny files in the older encodings, and counts those that get a wrong one with no question.

Run it as `python -m benchmarks.tiny_files [COUNT [FIRST SEED]]`. It exits with 1 if there is any. The words are the
names of places, languages, currencies and months that Babel has for each language.
"""

import os
import random
import sys
from collections import Counter
from functools import cache

import django
from babel import Locale

from workflows.sources.notes import encoding_notes
from workflows.sources.text import encoding_of

LANGUAGES = {
    "cp1252": "en fr de es pt it nl sv da fi is",
    "cp950": "zh_Hant",
    "cp1250": "cs pl hu sk sl hr ro",
    "cp1251": "ru uk bg sr",
    "gbk": "zh",
    "cp932": "ja",
    "cp1253": "el",
    "cp1254": "tr",
    "cp1255": "he",
    "cp1256": "ar",
    "cp874": "th",
    "mac-roman": "fr de es pt sv",
}
SHARES = [4, 4, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1]
WITH_SIGNS = ["£5", "€12", "25°C", "½ kg", "10 m²", "it’s", "“Tea”", "9–5", "© Acme", "§ 4", "5 µg", "±2", "Acme™"]


@cache
def words(language: str, encoding: str) -> list[str]:
    locale = Locale.parse(language)
    found = [*locale.territories.values(), *locale.languages.values(), *locale.currencies.values()]
    found += [*locale.months["format"]["wide"].values(), *(zone.get("city", "") for zone in locale.time_zones.values())]
    found = [*sorted(set(found)), *WITH_SIGNS * (language == "en")]
    return [each for each in found if not each.isascii() and each.encode(encoding, "ignore").decode(encoding) == each]


def tiny(seed: int) -> tuple[str, str]:
    """A header and up to five rows, and their encoding. Some have capitals, or words cut to their first characters."""
    chance = random.Random(seed)
    encoding = chance.choices(list(LANGUAGES), SHARES)[0]
    cells = chance.sample(words(chance.choice(LANGUAGES[encoding].split()), encoding), chance.randint(1, 5))
    if (style := chance.random()) < 0.1:
        styled = [each.upper().encode(encoding, "ignore").decode(encoding) for each in cells]
    else:
        styled = [each[: chance.randint(1, 3) if encoding in ("cp950", "gbk", "cp932") else 5] for each in cells]
    cells = styled if style < 0.3 and not "".join(styled).isascii() else cells
    return "name,n\n" + "".join(f"{cell},{chance.randrange(100)}\n" for cell in cells), encoding


def judge(seed: int) -> str:
    text, encoding = tiny(seed)
    data = text.encode(encoding)
    used = encoding_of(data)
    offered = [str(note.values["choices"]).split() for note in encoding_notes(data, used) if note.level != "info"]
    if data.decode(used) == text:
        return "asked, though read right" if offered else "read right"
    if offered and any(data.decode(each, "replace") == text for each in offered[0]):
        return "asked, and needed the answer"
    return "asked, without the right answer" if offered else "silently misread"


def main(count: int = 7_000, first: int = 0) -> int:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    outcomes: Counter[str] = Counter()
    for seed in range(first, first + count):
        outcomes[outcome := judge(seed)] += 1
        if outcome == "silently misread":
            print(f"Seed {seed} is silently misread: {tiny(seed)}", flush=True)
    for name, times in outcomes.most_common():
        print(f"{times:>6} {name}")
    return int(bool(outcomes["silently misread"]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
