"""A call's arguments as its card shows them: a command as a command, a change to a file as a diff. None is left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from approvals.kinds.calls import COMMANDS, PATHS

# What agents call the text that is replaced, and what replaces it.
PAIRS = (("old_string", "new_string"), ("old_str", "new_str"), ("oldText", "newText"), ("old", "new"))
WHOLE_FILES, PATCHES = ("content", "file_text", "new_source"), ("diff", "patch")
# Matching takes quadratic time, so more lines than this are shown as replaced whole.
MOST_LINES = 2000
SIGNS = {"-": "removed", "+": "added"}


@dataclass(frozen=True)
class Part:
    name: str
    # "command", "value", or "diff", whose value is lines: ("same" | "removed" | "added" | "note", text).
    shape: str
    value: Any
    # What it overwrites is on the agent's machine, so the diff can't show it.
    overwrites: bool = False


def parts_of(arguments: dict[str, Any]) -> list[Part]:
    first = [name for name in (*COMMANDS, *PATHS) if name in arguments]
    return list(_parts({name: arguments[name] for name in [*first, *arguments]}, "", bool(set(PATHS) & {*first})))


def _parts(arguments: dict[str, Any], within: str, names_a_file: bool) -> Iterator[Part]:
    texts = {name for name, value in arguments.items() if isinstance(value, str)}
    old, new = next((pair for pair in PAIRS if texts.issuperset(pair)), (None, None))
    for name, value in arguments.items():
        if name == old and new:
            yield Part(f"{within}{old} → {new}", "diff", changed_lines(value, arguments[new]))
        elif name == new:
            continue
        elif name in texts and name in COMMANDS:
            yield Part(within + name, "command", value)
        elif name in texts and name in WHOLE_FILES and names_a_file:
            yield Part(within + name, "diff", [("added", line) for line in value.split("\n")], overwrites=True)
        elif name in texts and name in PATCHES:
            yield Part(within + name, "diff", list(map(_of_a_patch, value.split("\n"))))
        elif name == "edits" and not within and _are_objects(value):
            for number, edit in enumerate(value, 1):
                yield from _parts(edit, f"{name} {number}: ", names_a_file)
        else:
            yield Part(within + name, "value", value)


def _are_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(each and isinstance(each, dict) for each in value)


def _of_a_patch(line: str) -> tuple[str, str]:
    if line[:1] in ("-", "+", " ") and not line.startswith(("--- ", "+++ ")):
        return SIGNS.get(line[0], "same"), line[1:]
    return "note", line


def changed_lines(before: str, after: str) -> list[tuple[str, str]]:
    old, new = (text.split("\n") if text else [] for text in (before, after))
    whole = [("replace", 0, len(old), 0, len(new))]
    lines = []
    for change, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes() if len(old + new) <= MOST_LINES else whole:
        lines += [("same" if change == "equal" else "removed", line) for line in old[i:j]]
        lines += [("added", line) for line in new[k:m] if change != "equal"]
    return lines
