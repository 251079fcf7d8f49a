"""Reading a whole document into its passages and their index. Both are large, so both are left in files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from workflows.sources.documents.formats import read_pages
from workflows.sources.documents.pages import Page
from workflows.sources.documents.passages import cut
from workflows.sources.notes import Note, encoding_notes, note
from workflows.sources.text import encoding_of, shorten
from workflows.support.refusals import Invalid


@dataclass
class Document:
    pages: int
    notes: list[Note]
    index: Path
    passages_file: Path

    def passages(self) -> Iterator[dict[str, Any]]:
        with self.passages_file.open() as lines:
            yield from map(json.loads, lines)


def read_document(path: Path, filename: str, title: str, folder: Path, encoding: str = "") -> Document:
    from workflows.sources.documents.index import Index

    suffix = Path(filename).suffix.lower()
    pages = list(read_pages(path, filename, encoding))
    passages = list(cut(pages))
    if not passages and suffix != ".pdf":
        raise Invalid(_("This document has no text."))
    document = Document(len(pages), [], folder / "index", folder / "passages")
    Index.build(f"{title}. {each.heading}. {each.text}" for each in passages).save(document.index)
    with document.passages_file.open("w") as file:
        file.writelines(json.dumps({"number": number, **vars(each)}) + "\n" for number, each in enumerate(passages))
    if suffix == ".pdf":
        document.notes = _scanned(pages)
    elif suffix != ".docx" and not encoding:
        data = path.read_bytes()
        document.notes = encoding_notes(data, encoding_of(data))
    return document


def _scanned(pages: list[Page]) -> list[Note]:
    """A scan often has a page number stamped on it as text."""
    spans: list[list[int]] = []
    for number, page in enumerate(pages, 1):
        if any(character.isalpha() for paragraph in page for character in paragraph.text):
            continue
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    listed = ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in spans)
    return [note("scanned_pages", pages=shorten(listed, 300))] if spans else []
