"""What changed between two versions."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from approvals.models import Version
from workflows.files.file import found_in
from workflows.templatetags.ui import pretty

# Latin words, and other characters one by one, since Chinese has no spaces.
WORDS = re.compile(r"[A-Za-z0-9_@.+-]+|\s+|.")
# Matching takes quadratic time, so a longer stretch is shown as replaced whole.
MOST_WORDS = 2000


@dataclass(frozen=True)
class FieldChange:
    name: str
    # ("same" | "removed" | "added", text)
    pieces: list[tuple[str, str]]


def between(old: Version, new: Version) -> list[FieldChange]:
    names = dict.fromkeys([*old.payload, *new.payload])
    pairs = [(name, _text(old.payload.get(name)), _text(new.payload.get(name))) for name in names]
    return [FieldChange(name, pieces(before, after)) for name, before, after in pairs if before != after]


def pieces(before: str, after: str) -> list[tuple[str, str]]:
    old, new = WORDS.findall(before), WORDS.findall(after)
    if max(len(old), len(new)) > MOST_WORDS:
        old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    if max(len(old), len(new)) > MOST_WORDS:
        old, new = [before], [after]
    found = []
    for change, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        removed, added = "".join(old[i:j]), "".join(new[k:m])
        found += [("same", added)] if change == "equal" else [("removed", removed), ("added", added)]
    return [(change, text) for change, text in found if text]


def _text(value: Any) -> str:
    if isinstance(value, list) and value and len(files := found_in(value)) == len(value) and "digest" in value[0]:
        return ", ".join(f"{file.name} ({file.digest[:8]})" for file in files)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return "" if value is None else pretty(value)
