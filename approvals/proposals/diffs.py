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
    pairs = [(name, as_text(old.payload.get(name)), as_text(new.payload.get(name))) for name in names]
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


def as_text(value: Any) -> str:
    """A payload's field. A file is told from another of its name by the start of its digest."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    if isinstance(value, list) and all(isinstance(item, dict) and "digest" in item for item in value):
        files = found_in(value)
        if len(files) == len(value):
            return ", ".join(f"{file.name} ({file.digest[:8]})" for file in files)
    return "" if value is None else pretty(value)
