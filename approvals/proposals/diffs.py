"""What changed between two versions."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from approvals.models import Version
from workflows.files.file import found_in
from workflows.templatetags.ui import pretty

# Latin words, and other characters one by one, since Chinese has no spaces.
WORDS = re.compile(r"[A-Za-z0-9_@.+-]+|\s+|.")
# Matching takes quadratic time, so a longer stretch is shown as replaced whole.
MOST_WORDS = 2000
NEARBY = 4


@dataclass(frozen=True)
class FieldChange:
    name: str
    # ("same" | "removed" | "added", text)
    pieces: list[tuple[str, str]]
    is_argument: bool = False


def between(old: Version, new: Version) -> list[FieldChange]:
    found: list[FieldChange] = []
    for name in dict.fromkeys([*old.payload, *new.payload]):
        was, now = old.payload.get(name), new.payload.get(name)
        if name == "arguments" and isinstance(was, dict) and isinstance(now, dict):
            found += _of_arguments(was, now)
        elif (before := as_text(was)) != (after := as_text(now)):
            found.append(FieldChange(name, pieces(before, after)))
    return found


def _of_arguments(old: dict[str, Any], new: dict[str, Any]) -> Iterator[FieldChange]:
    """One by one, since as JSON a whole file would be a single line."""
    for name in dict.fromkeys([*old, *new]):
        before, after = (pretty(each[name]) if name in each else "" for each in (old, new))
        if before == after:
            before, after = (json.dumps(each[name], ensure_ascii=False) if name in each else "" for each in (old, new))
        if before != after:
            yield FieldChange(name, to_the_point(before, after), is_argument=True)


def to_the_point(before: str, after: str) -> list[tuple[str, str]]:
    """Without the lines at either end that are the same and far from any change."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head = _in_common(old, new)
    head, tail = (max(count - NEARBY, 0) for count in (head, _in_common(old[head:][::-1], new[head:][::-1])))
    middle = pieces(*("".join(lines[head : len(lines) - tail]) for lines in (old, new)))
    return [("same", "…\n")] * bool(head) + middle + [("same", "…")] * bool(tail)


def _in_common(old: list[str], new: list[str]) -> int:
    return sum(1 for _pair in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))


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
