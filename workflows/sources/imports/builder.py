"""Reading an import's files into a version that nobody sees yet. This is the long part, and holds no transaction."""

from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources import access, blobs, catalog, files, sandbox
from workflows.sources.calendars.days import summarise
from workflows.sources.databases.snapshot import read_snapshot
from workflows.sources.documents.document import read_document
from workflows.sources.models import Import, Original, Passage, Source, Table, Version, copy_link
from workflows.sources.notes import Note, note
from workflows.sources.tables import corrections
from workflows.sources.tables.blocks import unique
from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.later_exports import append
from workflows.sources.tables.reader import read_tables
from workflows.sources.tables.schema import Correction, ReadTable
from workflows.sources.text import clean, shorten
from workflows.support import clock
from workflows.support.refusals import Invalid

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
    copy_link(base if base and request.mode != Mode.REPLACE else request, version)
    version.sheet = (base.sheet if base and request.sheet is None else request.sheet) or ""
    Original.objects.bulk_create(
        Original(version=version, blob=each.blob, filename=each.filename, key=each.key) for each in originals
    )
    chosen = corrections.laid_over(_earlier_corrections(request, base, version), request.corrections_json)
    version.corrections_json = {key: each.model_dump() for key, each in chosen.items()}
    with blobs.scratch() as folder:
        if kind == Source.Kind.TABLE:
            notes = _build_tables(version, request, base, originals, folder)
        elif kind == Source.Kind.DOCUMENT:
            notes = _build_document(version, originals[0], folder)
        else:
            version.size, notes = sandbox.read_calendar(summarise, blobs.local(originals[0].blob), clock.now().date())
    version.notes_json = [each.model_dump() for each in notes]
    version.save()


def kind_of(filename: str) -> str:
    return Source.Kind.TABLE if filename.endswith((files.GOOGLE_VALUES, files.SNAPSHOT)) else files.kind_of(filename)


def other_kind(source: Source) -> Invalid:
    return Invalid(
        _("“%(name)s” is another kind of source (%(kind)s). Use another name, or delete it first.")
        % {"name": source.name, "kind": source.get_kind_display()}
    )


def _build_document(version: Version, original: Original, folder: Path) -> list[Note]:
    path, encoding = blobs.local(original.blob), version.corrections.get(MAIN, Correction()).encoding
    document = sandbox.read_file(read_document, path, original.filename, version.source.name, folder, encoding)
    version.size, version.index = document.pages, blobs.store_path(version.source, document.index)
    rows = (Passage(version=version, **fields) for fields in document.passages())
    while batch := list(islice(rows, 500)):
        Passage.objects.bulk_create(batch)
    return document.notes


def _build_tables(
    version: Version, request: Import, base: Version | None, originals: list[Original], folder: Path
) -> list[Note]:
    chosen, (first, *appended) = version.corrections, originals
    later, advice = list(enumerate(appended, 1)), []
    if version.sql:
        tables = [sandbox.read_file(read_snapshot, blobs.local(first.blob), folder)]
        # Advice for the admin, which bears on no figure.
        advice = [each for each in tables[0].notes if each.code == "account_may_write"]
        tables[0].notes = [each for each in tables[0].notes if each not in advice]
    elif base and request.mode == Mode.APPEND and MAIN not in request.corrections_json:
        tables, later = [_as_read(table) for table in base.tables.select_related("parquet")], later[-1:]
    else:
        tables = sandbox.read_file(read_tables, blobs.local(first.blob), first.filename, folder, version.sheet, chosen)
    inherited = corrections.for_next_file(chosen.get(MAIN, Correction()), tables[0].left_out)
    for number, each in later:
        own = chosen.get(corrections.key_of_appended(number), Correction()).model_dump(exclude_defaults=True)
        correction, path = inherited.model_copy(update=own), blobs.local(each.blob)
        tables[0] = sandbox.read_file(
            append, tables[0], path, each.filename, each.key, folder, version.sheet, correction, number
        )

    names = _table_names(version.source, tables)
    for table, name in zip(tables, names, strict=True):
        accepted = chosen.get(MAIN if table is tables[0] else table.key, Correction()).accepted
        Table.objects.create(
            version=version,
            name=name,
            folded_name=catalog.folded(name),
            **table.model_dump(include={"sheet", "block", "range", "header_row", "rows", "excerpt"}),
            columns_json=[column.model_dump() for column in table.columns],
            notes_json=[each.model_dump() | {"accepted": each.key in accepted} for each in table.notes],
            left_out_json=[row.model_dump() for row in table.left_out],
            more_left_out=blobs.store_path(version.source, table.more_left_out) if table.more_left_out else None,
            parquet=first.blob if version.sql else blobs.store_path(version.source, table.path),
        )
    version.size = sum(table.rows for table in tables)

    keys = {MAIN, *(table.key for table in tables)}
    return [
        *advice,
        *([note("several_tables", names=shorten(", ".join(names), 600))] if len(tables) > 1 else []),
        *(
            note("correction_unused", name=key)
            for key in chosen
            if key not in keys and not corrections.is_appended(key)
        ),
        *_vanished_marks(version.source, base, dict(zip(names, tables, strict=True))),
    ]


def _vanished_marks(source: Source, base: Version | None, tables: dict[str, ReadTable]) -> list[Note]:
    """Private columns that no table has, or that one table has lost although another has a column of that name."""
    columns = {name: {column.name.casefold() for column in table.columns} for name, table in tables.items()}
    before = base.tables.all() if base else []
    expected = {(table.name, column.name.casefold()) for table in before for column in table.columns}
    held = [each.values for each in source.holds if each.code == "private_missing"]
    expected |= {(str(each.get("table")), str(each["name"]).casefold()) for each in held}
    notes = []
    for mark in source.private_columns:
        lacking = [name for name, names in columns.items() if mark.casefold() not in names]
        lost = [name for name in lacking if (name, mark.casefold()) in expected]
        if lost or len(lacking) == len(tables):
            notes.append(note("private_missing", name=mark, table=(lost or lacking)[0]))
    return notes


def _earlier_corrections(request: Import, base: Version | None, version: Version) -> dict[str, Correction]:
    if not base or base.sheet != version.sheet or bool(base.sql) != bool(version.sql):
        return {}
    if request.mode not in (Mode.REPLACE, Mode.REFRESH):
        return base.corrections
    listed = {table.key if index else MAIN: table.left_out for index, table in enumerate(base.tables.all())}
    return {
        key: corrections.for_next_file(each, listed.get(key, []))
        for key, each in base.corrections.items()
        if not corrections.is_appended(key)
    }


def _as_read(table: Table) -> ReadTable:
    fields = ("sheet", "block", "range", "header_row", "rows", "columns", "notes", "excerpt", "left_out")
    paths = {
        "path": blobs.local(table.parquet),
        "more_left_out": table.more_left_out and blobs.local(table.more_left_out),
    }
    return ReadTable(**{field: getattr(table, field) for field in fields}, **paths)


def _table_names(source: Source, tables: list[ReadTable]) -> list[str]:
    """The main table has the source's name, and the others add their sheet's, then their place in it."""
    others = catalog.usable_tables(source.owner).exclude(version__source=source).values_list("name", flat=True)
    taken = [*others, *access.usable_by(source.owner).values_list("name", flat=True)] if len(tables) > 1 else []
    names = [source.name]
    for table in tables[1:]:
        sheet = catalog.sql_name(table.sheet)[:60] if table.sheet != tables[0].sheet else ""
        parts = [source.name, sheet, str(table.block) if table.block > 1 or not sheet else ""]
        names.append(unique(clean("_".join(filter(None, parts))), taken + names))
    return names
