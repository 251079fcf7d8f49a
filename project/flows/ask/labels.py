"""Labels that are spelled almost alike, where a query counts one and misses the other."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations, islice

from django.utils.translation import gettext as _

from project.flows.ask.checker.quotations import has_whole
from project.flows.ask.probes import Probe, literal, quoted
from project.flows.ask.records import Caveat

MOST_LABELS = 5_000
MOST_PROBES = 5
LONGEST = 60
VARIANTS = str.maketrans("臺汙裏峯爲綫羣衆啓佈", "台污裡峰為線群眾啟布")
# Labels that differ in one of these are siblings, not misspellings: 北區門市 and 南區門市.
CONTRASTS = set("一二三四五六七八九十甲乙丙丁東西南北中上下左右前後大小內外高低新舊男女已未不非無有進出正副早午晚")


def caveats(probe: Probe, table: str, column: str) -> Iterator[Caveat]:
    name = quoted(column)
    found = probe.run(
        f'SELECT {name}, count(*) AS "rows" FROM {quoted(table)} WHERE length({name}) <= {LONGEST}'
        f" GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MOST_LABELS}",
        max_rows=MOST_LABELS,
    )
    counts: dict[str, int] = dict(found.result["rows"])
    written = [text.replace("''", "'") for text in re.findall(r"'((?:[^']|'')*)'", probe.sql)]
    seen = {*written, *(cell for row in probe.evidence.result["rows"] for cell in row if isinstance(cell, str))}
    pairs = near_pairs([*counts, *(text for text in written if text not in counts and len(text) <= LONGEST)])
    pairs.sort(key=lambda pair: (not set(pair) & set(written), not set(pair) & seen))
    pairs = [pair[::-1] if pair[1] in written else pair for pair in pairs]
    for kept, missed in list(dict.fromkeys([*_halves(probe.sql, column, counts), *pairs]))[:MOST_PROBES]:
        merged = f"* REPLACE (CASE {name} WHEN {literal(missed)} THEN {literal(kept)} ELSE {name} END AS {name})"
        if missed in counts and probe.changes_with(table, select=merged):
            words = _(
                "The column “%(column)s” spells what may be one thing in two ways, and this query treats them as "
                "different: “%(kept)s” (rows: %(kept_rows)s) and “%(missed)s” (rows: %(missed_rows)s)."
            )
            sizes = {"kept_rows": f"{counts.get(kept, 0):,}", "missed_rows": f"{counts[missed]:,}"}
            yield Caveat(words % {"column": column, "kept": kept, "missed": missed, **sizes}, found.url)


def _halves(sql: str, column: str, labels: Collection[str]) -> Iterator[tuple[str, str]]:
    """A filter's value that no row has, with the labels that it is a part of: “Billing” and “Billing 帳務”."""
    compared = rf"{re.escape(column)}\"?\s*(?:=|<>|!=|(?:not\s+)?in\s*\(|is\s+distinct\s+from)((?:[\s,]*'[^']*')+)"
    for text in re.findall(r"'([^']+)'", " ".join(re.findall(compared, sql, re.IGNORECASE))):
        if text not in labels:
            yield from islice(((text, label) for label in labels if has_whole(_plain(label), _plain(text))), 2)


def near_pairs(labels: Iterable[str]) -> list[tuple[str, str]]:
    """Those alike but for case, spacing, punctuation or a variant character, or one slip in a long word."""
    groups = defaultdict(list)
    pairs: dict[tuple[str, str], None] = {}
    for label in dict.fromkeys(labels):
        words = re.findall(r"[a-z]+|\d+(?:\.\d+)*|[^\W_]|[+#<>]|-(?=\d|$)", _plain(label))
        for key in {"".join(words), *_slips(words)} - {""}:
            groups[key].append(label)
    for group in groups.values():
        # A crowd of near neighbours is a series of codes or names.
        pairs |= dict.fromkeys(combinations(group, 2) if len(group) <= 4 else ())
    return list(pairs)


def _plain(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().translate(VARIANTS)


def _slips(words: list[str]) -> Iterator[str]:
    for index, word in enumerate(words):
        before, after = "".join(words[:index]), "".join(words[index + 1 :])
        if word.isascii() and word.isalpha() and len(word) >= 6:
            yield from (before + word[:at] + word[at + 1 :] + after for at in range(1, len(word)))
        elif not word.isascii() and len(words) >= 4 and word not in CONTRASTS:
            yield f"{before}?{after}"
