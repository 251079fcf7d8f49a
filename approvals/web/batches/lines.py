"""A batch's actions as its page needs them, read in two queries however many there are."""

import json
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from approvals import signing
from approvals.models import Action, Version
from approvals.models.records import seal_of
from approvals.proposals.diffs import as_text
from approvals.statuses import Risk
from approvals.web.batches.wording import ALL_DIFFERENT, Wording, shared_by
from workflows.definitions.items import ONE_ROW, is_one_row
from workflows.engine.masks import Mask
from workflows.models import Run
from workflows.support import codec

OF_ACTION = ("pk", "version", "label", "step", "risk", "recipients")
SEALED_OF_ACTION = ("public_id", "kind", "workflow", "requester", "idempotency_key")
SEALED = ("number", "cause", "risk", "payload_hash", "payload_json", "destination_json", "grounds_json")


@dataclass(slots=True)
class Line:
    """One action that waits for approval."""

    pk: int
    version: int
    label: str
    step: str
    risk: str
    recipients: str
    public_id: str
    kind: str
    cause: str
    is_intact: bool
    # As they are stored, and so with shared evidence only named.
    grounds: dict[str, Any]
    # Every field of its payload and its destination.
    texts: dict[str, str]
    # The row of evidence that its item was made from.
    row: dict[str, Any]
    # By field: what stands in the gaps of the shared wording, or None if it is worded otherwise.
    gaps: dict[str, list[str] | None] = field(default_factory=dict)
    # Why to look at it first, each with a weight.
    oddities: list[tuple[int, str]] = field(default_factory=list)
    own_warnings: list[str] = field(default_factory=list)
    may_approve: bool = False
    is_ticked: bool = False

    @property
    def is_stale(self) -> bool:
        return self.cause == Version.Cause.FACTS_CHANGED

    @property
    def needs_a_look(self) -> bool:
        """It is never ticked for anyone."""
        return bool(self.grounds.get("flagged")) or self.risk == Risk.HIGH or not self.is_intact


@dataclass
class Group:
    """The lines of one step, and the wording that they share, by field."""

    lines: list[Line]
    wordings: dict[str, Wording]


def read(actions: QuerySet[Action], run: Run | None) -> list[Line]:
    """Each with the version that bears the number which the page will name, even if it is edited at this moment."""
    rows = {row[0]: row for row in actions.order_by("pk").values_list(*OF_ACTION, *SEALED_OF_ACTION)}
    versions = Version.objects.filter(action__in=list(rows)).order_by("number").values_list("action", "seal", *SEALED)
    current = {pk: rest for pk, *rest in versions if rest[1] <= rows[pk][1]}
    found = [_line(row, *current[pk]) for pk, row in rows.items() if pk in current]
    # Evidence is shown without secrets. All the rows are masked in one go, which is several times quicker.
    stored = codec.as_text([list(line.row.items()) for line in found])
    for line, cells in zip(found, Mask(run).plain(stored) if run else codec.plain(stored), strict=True):
        line.row = dict(cells)
    return found


def _line(action: tuple[Any, ...], seal: str, *sealed: Any) -> Line:
    is_intact = signing.same(seal, seal_of(list(action[6:]), list(sealed[:4]), list(sealed[4:])))
    payload, destination, grounds = map(json.loads, sealed[4:]) if is_intact else ({}, {}, {})
    texts = {name: as_text(value) for name, value in payload.items()}
    if action[7] == "email":  # Its sender is shown as its destination has it.
        texts = {"from": destination.get("from", ""), **texts, "sender": ""}
    else:  # A clash of names must hide neither.
        texts |= {f"{name} " if name in texts else name: as_text(value) for name, value in destination.items()}
    return Line(*action[:8], sealed[1], is_intact, grounds, texts, _row(grounds))  # type: ignore[call-arg]


def _row(grounds: dict[str, Any]) -> dict[str, Any]:
    for text in reversed(grounds.get("evidence", [])):
        result = json.loads(text)["result"] if isinstance(text, str) and is_one_row(text) else None
        if isinstance(result, dict) and ONE_ROW in result:
            return dict(zip(result["columns"], next(iter(result["rows"]), []), strict=False))
    return {}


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
            # Part of an address says nothing: who gets it should be read whole.
            is_whole = name in ("to", "cc") and all(texts) and len(set(texts)) > len(texts) // 2
            wording = wordings[name] = ALL_DIFFERENT if is_whole else shared_by(texts)
            for line, text in zip(lines, texts, strict=True):
                line.gaps[name] = wording.gaps_of(text)
    return Group(lines, wordings)
