"""A batch's actions as its page needs them, read in two queries however many there are."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from approvals import signing
from approvals.models import Action, Version
from approvals.statuses import Risk
from approvals.web.batches.wording import Wording, shared_by
from workflows.definitions.items import ONE_ROW
from workflows.files.file import found_in
from workflows.templatetags.ui import pretty


@dataclass
class Line:
    """One action that waits for approval."""

    pk: int
    public_id: str
    version: int
    label: str
    kind: str
    step: str
    risk: str
    recipients: list[str]
    payload: dict[str, Any]
    grounds: dict[str, Any]
    # Every field of its payload and its destination, as text.
    texts: dict[str, str]
    is_stale: bool
    is_edited: bool
    # By field: what stands in the gaps of the shared wording, or None if it is worded otherwise.
    gaps: dict[str, list[str] | None] = field(default_factory=dict)
    # Why to look at it first, each with a weight.
    oddities: list[tuple[int, str]] = field(default_factory=list)
    may_approve: bool = True

    @property
    def is_ticked(self) -> bool:
        return not (self.grounds.get("flagged") or self.risk == Risk.HIGH)

    @property
    def row(self) -> dict[str, Any]:
        """The row of evidence that its item was made from."""
        if "_row" not in vars(self):
            texts = (
                text for text in reversed(self.grounds.get("evidence", [])) if isinstance(text, str) and ONE_ROW in text
            )
            result = next((found for text in texts if ONE_ROW in (found := json.loads(text)["result"] or ())), None)
            vars(self)["_row"] = (
                dict(zip(result["columns"], result["rows"][0], strict=False)) if result and result["rows"] else {}
            )
        return vars(self)["_row"]  # type: ignore[no-any-return]


@dataclass
class Group:
    """The lines of one step, and the wording that they share, by field."""

    lines: list[Line]
    wordings: dict[str, Wording]


def read(actions: QuerySet[Action]) -> list[Line]:
    """Each with the version that bears the number which the page will name, even if it is edited at this moment."""
    columns = ("pk", "public_id", "version", "label", "kind", "step", "risk", "recipients")
    rows = {row[0]: row for row in actions.order_by("pk").values_list(*columns)}
    versions = Version.objects.filter(action__in=actions.order_by().values("pk")).order_by("number")
    stored = versions.values_list("action", "number", "cause", "payload_json", "destination_json", "grounds_json")
    current = {each[0]: each[2:] for each in stored if each[0] in rows and each[1] <= rows[each[0]][2]}
    return [_line(row, *current[pk]) for pk, row in rows.items() if pk in current]


def _line(row: tuple[Any, ...], cause: str, *stored: str) -> Line:
    payload, destination, grounds = (signing.from_text(text, {}) for text in stored)
    texts = {name: _text(value) for name, value in payload.items()}
    # An email's sender is shown as its destination has it. Any other clash of names must hide neither.
    if row[4] == "email":
        texts = {"from": _text(destination.get("from")), **texts, "sender": ""}
    else:
        texts |= {f"{name} " if name in texts else name: _text(value) for name, value in destination.items()}
    changed = {"is_stale": cause == Version.Cause.FACTS_CHANGED, "is_edited": cause == Version.Cause.EDITED}
    return Line(*row[:7], row[7].split(", "), payload, grounds, texts, **changed)  # type: ignore[misc, arg-type]


def _text(value: Any) -> str:
    if isinstance(value, str) or not value and value not in (0, False) or value is None:  # noqa: RUF021
        return value or ""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return ", ".join(value)
    if isinstance(value, list) and len(files := found_in(value)) == len(value) and "digest" in value[0]:
        return ", ".join(f"{file.name} ({file.digest[:8]})" for file in files)
    return pretty(value)


def grouped(lines: list[Line]) -> list[Group]:
    by_step: dict[tuple[str, str], list[Line]] = {}
    for line in lines:
        by_step.setdefault((line.step, line.kind), []).append(line)
    return list(map(_group, by_step.values()))


def _group(lines: list[Line]) -> Group:
    wordings = {}
    for name in dict.fromkeys(name for line in lines for name in line.texts):
        texts = [line.texts.get(name, "") for line in lines]
        if any(texts):
            # Part of an address says nothing, and who gets it should be read whole.
            is_whole = name in ("to", "cc") and len(set(texts)) > 1
            wording = wordings[name] = Wording(("", "")) if is_whole and all(texts) else shared_by(texts)
            for line, text in zip(lines, texts, strict=True):
                line.gaps[name] = wording.gaps_of(text)
    return Group(lines, wordings)
