"""Reading everything that is stored, a few rows at a time, and with no lock held."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.contrib.sessions.backends.db import SessionStore
from django.db.models import TextField
from django.db.models.functions import Cast

from approvals.models import Action
from project.erasure import columns, contents
from project.erasure.columns import Table
from project.erasure.needle import Needle
from workflows.files import store
from workflows.sources.models import Blob, Chunk
from workflows.support import codec

AT_A_TIME = 200


@dataclass
class Found:
    # For each table, the rows that hold the text or name a file that does, each with what it is part of.
    rows: dict[Table, dict[Any, Any]] = field(default_factory=lambda: defaultdict(dict))
    # The digests of stored files, and the ids of sources' blobs.
    files: set[str] = field(default_factory=set)
    blobs: set[int] = field(default_factory=set)
    # For each run and action, by its kind and id, those of the files that it names.
    mentions: dict[tuple[str, int], set[str]] = field(default_factory=lambda: defaultdict(set))
    # How many files could not be read.
    unread: int = 0

    def of(self, *kinds: str) -> set[Any]:
        return {owner for table, rows in self.rows.items() if table.kind in kinds for owner in rows.values()}

    def files_of(self, runs: set[int], actions: set[int]) -> set[str]:
        wanted = {"runs": runs, "actions": actions}
        return {file for (kind, pk), files in self.mentions.items() if pk in wanted.get(kind, ()) for file in files}

    @property
    def actions(self) -> set[int]:
        return self.of("actions", "reasons")

    @property
    def runs(self) -> set[int]:
        """With those whose actions hold it: a run may yet read its action, or undo it."""
        of_actions = Action.objects.only("run").in_bulk(self.actions).values()
        return self.of("runs") | {action.run_id for action in of_actions if action.run_id}


class Search:
    """It can be made again, and then opens only the files that are new."""

    def __init__(self, needle: Needle) -> None:
        self.needle = needle
        self._opened: dict[Any, bool | None] = {}

    def run(self) -> Found:
        found = Found()
        files = self._open(store.StoredFile.objects.all(), store.FilePart, "file")
        blobs = self._open(Blob.objects.exclude(sha256=""), Chunk, "blob")
        found.files, found.blobs = ({key for key, holds in each.items() if holds} for each in (files, blobs))
        found.unread = [*files.values(), *blobs.values()].count(None)
        for table in [*columns.ERASED, *columns.OF_SOURCES, *columns.NAMED]:
            for pk, owner, *texts in _rows(table):
                if any(text and holds(text, self.needle, found.files) for text in texts):
                    found.rows[table][pk] = owner
                    named = store.MENTION.findall(" ".join(filter(None, texts)))
                    found.mentions[table.kind, owner] |= found.files.intersection(named)
        return found

    def _open(self, files: Any, parts: Any, column: str) -> dict[Any, bool | None]:
        keys = list(files.values_list("pk", flat=True))
        for key in keys:
            if key not in self._opened:
                data = b"".join(parts.objects.filter(**{column: key}).order_by("pk").values_list("data", flat=True))
                self._opened[key] = contents.holds(data, self.needle.pattern)
        return {key: self._opened[key] for key in keys}


def holds(text: str, needle: Needle, files: set[str]) -> bool:
    return needle.is_in(text) or bool(files and not files.isdisjoint(store.MENTION.findall(text)))


def _rows(table: Table) -> Iterator[tuple[Any, ...]]:
    texts = [Cast(column, TextField()) for column in table.columns]
    rows = table.model._base_manager.order_by("pk").values_list("pk", table.owner, *texts)
    some = list(rows[:AT_A_TIME])
    while some:
        if table.label == "sessions.Session":  # What it holds is compressed.
            yield from ((pk, pk, codec.as_text(SessionStore().decode(data))) for pk, _owner, data in some)
        else:
            yield from some
        some = list(rows.filter(pk__gt=some[-1][0])[:AT_A_TIME])
