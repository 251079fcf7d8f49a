"""Reading an import's files into a version that nobody sees yet. This is the long part, and holds no transaction."""

from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources import blobs, catalog, files
from workflows.sources.calendars.reading import Calendar
from workflows.sources.documents.pages import Paragraph
from workflows.sources.documents.passages import cut
from workflows.sources.documents.reading import read_pages
from workflows.sources.models import Import, Original, Passage, Source, Table, Version
from workflows.sources.notes import Note, encoding_notes, note
from workflows.sources.tables.appending import append
from workflows.sources.tables.blocks import unique
from workflows.sources.tables.reading import MAIN, read_tables
from workflows.sources.tables.schema import Correction, ReadTable
from workflows.sources.text import clean, encoding_of, shorten

Mode = Import.Mode


def build(version: Version, request: Import, base: Version | None) -> None:
    """Fill an empty version with what follows from applying the request to `base`."""
    source = request.source
    originals = [] if request.mode in (Mode.REPLACE, Mode.REFRESH) or not base else list(base.originals.all())
    if request.mode != Mode.CORRECT:
        if not request.blob:
            raise Invalid(_("This import's file is no longer kept. Add the file again."))
        originals.append(Original(blob=request.blob, filename=request.filename, key=request.key))
    kind = kind_of(originals[0].filename)
    if request.mode == Mode.REFRESH and kind != source.kind:
        raise other_kind(source)
    origin = base if base and request.mode != Mode.REPLACE else request
    version.link, version.service_account = origin.link, origin.service_account
    version.sheet = (base.sheet if base and request.sheet is None else request.sheet) or ""
    Original.objects.bulk_create(
        Original(version=version, blob=each.blob, filename=each.filename, key=each.key) for each in originals
    )
    with blobs.scratch() as folder:
        if kind == Source.Kind.TABLE:
            notes = _build_tables(version, request, base, originals, folder)
        elif kind == Source.Kind.DOCUMENT:
            notes = _build_document(version, originals[0], folder)
        else:
            calendar = Calendar(blobs.local(originals[0].blob).read_bytes())
            version.size, notes = calendar.count, calendar.notes
    version.notes_json = [each.model_dump() for each in notes]
    version.save()


def kind_of(filename: str) -> str:
    return Source.Kind.TABLE if filename.endswith(files.GOOGLE_VALUES) else files.kind_of(filename)


def other_kind(source: Source) -> Invalid:
    return Invalid(
        _("“%(name)s” is another kind of source (%(kind)s). Use another name, or delete it first.")
        % {"name": source.name, "kind": source.get_kind_display()}
    )


def _build_document(version: Version, original: Original, folder: Path) -> list[Note]:
    from workflows.sources.documents.index import Index

    pages = list(read_pages(blobs.local(original.blob), original.filename))
    passages = list(cut(pages))
    is_pdf = original.filename.lower().endswith(".pdf")
    if not passages and not is_pdf:
        raise Invalid(_("This document has no text."))
    title = version.source.name
    Index.build(f"{title}. {each.heading}. {each.text}" for each in passages).save(folder / "index")
    version.size, version.index = len(pages), blobs.store_path(version.source, folder / "index")
    rows = (Passage(version=version, number=number, **vars(each)) for number, each in enumerate(passages))
    while batch := list(islice(rows, 500)):
        Passage.objects.bulk_create(batch)
    if not original.filename.lower().endswith((".pdf", ".docx")):
        data = blobs.local(original.blob).read_bytes()
        return encoding_notes(data, encoding_of(data))
    # A scan often has a page number stamped on it as text.
    scanned = [number for number, page in enumerate(pages, 1) if not any(map(_has_words, page))]
    return [note("scanned_pages", pages=_spans(scanned))] if scanned and is_pdf else []


def _has_words(paragraph: Paragraph) -> bool:
    return any(character.isalpha() for character in paragraph.text)


def _spans(numbers: list[int]) -> str:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return shorten(", ".join(str(first) if first == last else f"{first}–{last}" for first, last in spans), 300)


def _build_tables(
    version: Version, request: Import, base: Version | None, originals: list[Original], folder: Path
) -> list[Note]:
    corrections = _corrections(request, base if base and base.sheet == version.sheet else None)
    first, *appended = originals
    if base and request.mode == Mode.APPEND and not request.corrections_json:
        tables, appended = [_as_read(table) for table in base.tables.select_related("parquet")], appended[-1:]
    else:
        tables = read_tables(blobs.local(first.blob), first.filename, folder, version.sheet, corrections)
    correction = corrections.get(MAIN, Correction())
    for each in appended:
        tables[0] = append(
            tables[0], blobs.local(each.blob), each.filename, each.key, folder, version.sheet, correction
        )

    names = _table_names(version.source, tables)
    for table, name in zip(tables, names, strict=True):
        Table.objects.create(
            version=version,
            name=name,
            folded_name=catalog.folded(name),
            **table.model_dump(include={"sheet", "block", "range", "header_row", "rows", "excerpt"}),
            columns_json=[column.model_dump() for column in table.columns],
            notes_json=[each.model_dump() for each in table.notes],
            parquet=blobs.store_path(version.source, table.path),
        )
    version.size = sum(table.rows for table in tables)
    version.corrections_json = {key: each.model_dump() for key, each in corrections.items()}

    keys = {MAIN, *(table.key for table in tables)}
    columns = {column.name.casefold() for table in tables for column in table.columns}
    return [
        *([note("several_tables", names=shorten(", ".join(names), 600))] if len(tables) > 1 else []),
        *(note("correction_unused", name=key) for key in corrections if key not in keys),
        *(
            note("private_missing", name=name)
            for name in version.source.private_columns
            if name.casefold() not in columns
        ),
    ]


def _corrections(request: Import, base: Version | None) -> dict[str, Correction]:
    """The earlier corrections, with each field that the request names laid over them."""
    corrections = base.corrections if base else {}
    for key, change in request.corrections_json.items():
        earlier = corrections.get(key, Correction()).model_dump()
        changed = {name.casefold() for name in change.get("types", {})}
        types = {name: reading for name, reading in earlier["types"].items() if name.casefold() not in changed}
        types |= {name: reading for name, reading in change.get("types", {}).items() if reading}
        corrections[key] = Correction(**{**earlier, **change, "types": types})
    return {key: correction for key, correction in corrections.items() if correction != Correction()}


def _as_read(table: Table) -> ReadTable:
    fields = ("sheet", "block", "range", "header_row", "rows", "columns", "notes", "excerpt")
    return ReadTable(**{field: getattr(table, field) for field in fields}, path=blobs.local(table.parquet))


def _table_names(source: Source, tables: list[ReadTable]) -> list[str]:
    """The main table has the source's name, and the others add their sheet's, then their place in it."""
    others = catalog.current_tables().exclude(version__source=source).values_list("name", flat=True)
    taken = [*others, *Source.objects.values_list("name", flat=True)] if len(tables) > 1 else []
    names = [source.name]
    for table in tables[1:]:
        sheet = catalog.sql_name(table.sheet)[:60] if table.sheet != tables[0].sheet else ""
        parts = [source.name, sheet, str(table.block) if table.block > 1 or not sheet else ""]
        names.append(unique(clean("_".join(filter(None, parts))), taken + names))
    return names
