"""A source's corrections: checking a change, laying it over the earlier ones, and carrying them to the next file."""

import re
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext as _

from workflows.sources.tables.schema import READINGS, CellRange, Correction, ListedRow
from workflows.sources.text import checked_encoding, clean
from workflows.support.refusals import Invalid

# The key of the main table's correction, which so survives a renamed sheet or a change of format.
MAIN = ""
WHOLE_FILE = ("encoding", "separator", "hidden_sheets")
APPENDED = "+"


def key_of_appended(number: int) -> str:
    """No table's key is like this one, since each of those has a # in it."""
    return f"{APPENDED}{number}"


def is_appended(key: str) -> bool:
    return key.startswith(APPENDED) and "#" not in key


def checked(change: dict[str, Any]) -> dict[str, Any]:
    change = dict(change)
    if change.get("range"):
        change["range"] = str(CellRange.parse(change["range"]))
    if not 0 <= (change.get("header_row") or 0) < 10**9:
        raise Invalid(_("The header row is a row's number, or 0 if the table has no header."))
    if "types" in change:
        change["types"] = {clean(name).strip(): reading for name, reading in change["types"].items()}
        if not set(change["types"].values()) <= {"", *READINGS}:
            raise Invalid(_("A column's type is one of: %(types)s.") % {"types": ", ".join(READINGS)})
    if change.get("encoding"):
        change["encoding"] = checked_encoding(change["encoding"])
    if not re.fullmatch(r'[^\x00\r\n"\ud800-\udfff]{0,5}', change.get("separator", "")):
        raise Invalid(_("A separator is up to 5 characters, with no quotation mark or line break."))
    missing = change.get("missing_cells", {})
    if not all(0 < line < 10**9 for line in [*change.get("keep_rows", []), *change.get("drop_rows", []), *missing]):
        raise Invalid(_("Give each row by its number in the file, starting from 1."))
    for letter in missing.values():
        CellRange.parse(f"{letter}1:{letter}")
    if "accepted" in change:
        change["accepted"] = [clean(key)[:16] for key in change["accepted"]]
    return change


def laid_over(earlier: Mapping[str, Correction], changes: Mapping[str, dict[str, Any]]) -> dict[str, Correction]:
    """Lists add to the earlier ones. Any other field that a change names takes the earlier one's place."""
    corrections = dict(earlier)
    for key, change in changes.items():
        before = corrections.get(key, Correction())
        types, keep, drop = change.get("types", {}), set(change.get("keep_rows", [])), set(change.get("drop_rows", []))
        retyped = set(map(str.casefold, types))
        merged = {
            "types": {name: reading for name, reading in before.types.items() if name.casefold() not in retyped}
            | {name: reading for name, reading in types.items() if reading},
            "keep_rows": sorted((set(before.keep_rows) | keep) - drop),
            "drop_rows": sorted((set(before.drop_rows) - keep) | drop),
            "missing_cells": before.missing_cells | change.get("missing_cells", {}),
            "accepted": sorted({*before.accepted, *change.get("accepted", [])}),
        }
        corrections[key] = Correction(**(before.model_dump() | change | merged))
    return {key: correction for key, correction in corrections.items() if correction != Correction()}


def for_next_file(correction: Correction, listed: list[ListedRow]) -> Correction:
    """Row numbers say nothing of another file. What was decided for all the rows of one wording is carried over."""
    kept = {row.wording for row in listed if row.kept}
    dropped = {row.wording for row in listed if row.reason == "chosen" and not row.kept}
    absent = {row.wording for row in listed if not row.kept}
    return correction.model_copy(
        update={
            "keep_rows": [],
            "drop_rows": [],
            "missing_cells": {},
            "keep_like": sorted((kept | set(correction.keep_like)) - absent - {""}),
            "drop_like": sorted((dropped | set(correction.drop_like)) - kept - {""}),
        }
    )
