"""A foreach's items: what each is called, and for a query's result, the one row that each rests on."""

import dataclasses
from collections import Counter
from typing import Any, NamedTuple

from django.utils.translation import gettext as _
from pydantic import BaseModel

from workflows.definitions.evidence import Evidence
from workflows.support import codec
from workflows.support.errors import PermanentError

MAX_ITEMS = 10_000
LONGEST_LABEL = 80
# In a result: that it is one row of the query's, the column by which that row is known, and how many were just like it.
ONE_ROW = "one_row"


class Item(NamedTuple):
    value: Any
    label: str
    # Its row as stored evidence, which takes the place of the whole result.
    evidence: str = ""


def is_one_row(stored_evidence: str) -> bool:
    return f'"{ONE_ROW}":' in stored_evidence


def items_in(value: Any, key: str, *, is_evidence: bool) -> list[Item]:
    result = value.result if isinstance(value, Evidence) else None
    is_table = isinstance(result, dict) and {"columns", "rows"} <= result.keys()
    if not (is_table or isinstance(value, list | tuple)):
        message = _("“%(key)s” must be a list, not %(type)s.")
        raise PermanentError(message % {"key": key, "type": type(value).__name__})
    if len(listed := value.result["rows"] if is_table else value) > MAX_ITEMS:
        message = _("“%(key)s” has %(count)d items; the limit is %(limit)d.")
        raise PermanentError(message % {"key": key, "count": len(listed), "limit": MAX_ITEMS})
    if not is_table:
        naming = _naming_fields([_fields(item) for item in value])
        return [Item(item, _label(item, naming)) for item in value]
    return _rows(value, is_evidence)


def _rows(table: Evidence, is_evidence: bool) -> list[Item]:
    columns, rows = table.result["columns"], table.result["rows"]
    if table.result.get("truncated"):
        problem = _("The result was cut at row %(row)s, so the rest would be left out. Raise the query's max_rows.")
        raise PermanentError(problem % {"row": f"{len(rows):,}"})
    if len(set(columns)) < len(columns):
        raise PermanentError(_("Two columns of the result have one name. Rename one with AS."))
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    naming, copies = _naming_fields(records), Counter(map(repr, rows))
    known_by = next(iter(_unique(records)), None)
    about = {name: value for name, value in table.result.items() if name not in ("ordered", "doubts")}

    def evidence(row: list[Any]) -> str:
        result = about | {"rows": [row], ONE_ROW: {"known_by": known_by, "copies": copies[repr(row)]}}
        return codec.dumps(dict(table) | {"result": result}) if is_evidence else ""

    return [Item(record, _label(record, naming), evidence(row)) for record, row in zip(records, rows, strict=True)]


def _fields(item: Any) -> dict[Any, Any]:
    if isinstance(item, dict):
        return item
    if isinstance(item, list | tuple):
        return dict(enumerate(item))
    return (
        vars(item)
        if isinstance(item, BaseModel) or (dataclasses.is_dataclass(item) and hasattr(item, "__dict__"))
        else {}
    )


def _plain_fields(records: list[dict[Any, Any]]) -> list[Any]:
    return (
        [name for name in records[0] if all(type(each.get(name)) in (str, int) for each in records)] if records else []
    )


def _unique(records: list[dict[Any, Any]]) -> list[Any]:
    return [name for name in _plain_fields(records) if len({each[name] for each in records}) == len(records)]


def _naming_fields(records: list[dict[Any, Any]]) -> list[Any]:
    """The first that tells them all apart, such as an invoice's number, and the first other that holds a name."""
    names = [
        name
        for name in _plain_fields(records)
        if isinstance(text := records[0][name], str) and "@" not in text and text[:1].isalpha() and len(text) < 60
        if len(records) == 1 or any(each[name] != text for each in records)
    ]
    return list(dict.fromkeys([*_unique(records)[:1], *names] or _plain_fields(records)[:1]))[:2]


def _label(item: Any, naming: list[Any]) -> str:
    parts = [item] if type(item) in (str, int) else [_fields(item)[name] for name in naming]
    return " · ".join(map(str, parts))


def tidy(label: Any) -> str:
    text = " ".join(str(label).split())
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"
