"""Making a new version current. Until that one short transaction, everyone goes on using the previous one."""

from datetime import timedelta
from pathlib import Path, PurePath

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from workflows.sources import blobs, catalog, files, sandbox
from workflows.sources.databases import address, snapshot
from workflows.sources.imports.builder import build, kind_of
from workflows.sources.models import AllowedHost, Blob, Import, Original, Passage, Source, Table, Version, copy_link
from workflows.sources.text import clean
from workflows.support import clock, vault
from workflows.support.redaction import storable
from workflows.support.refusals import Conflict, Invalid, Refused

# A query that began before a replacement may still be reading the version that it replaced.
KEEP_REPLACED = timedelta(minutes=10)
# Long enough for any import to finish, and for a failed one to be retried.
KEEP_UNFINISHED = timedelta(days=1)
MOST_REBUILDS = 10


def fetch(request: Import) -> None:
    """Download the request's link and keep the file with it."""
    with blobs.scratch() as folder:
        request.filename = tidy_filename(_download(request, folder / "download"))
        files.check_size(request.filename, (folder / "download").stat().st_size)
        request.blob = blobs.store_path(request.source, folder / "download")
    if request.pk:
        request.save(update_fields=["blob", "filename"])


def tidy_filename(name: str) -> str:
    return PurePath(clean(name).replace("\\", "/")).name[-200:]


def _download(request: Import, to: Path) -> str:
    if request.sql:
        return _select(request, to)
    from workflows.sources.links import downloads, google

    allowed = set(AllowedHost.objects.values_list("host", flat=True))
    if google.is_sheet(request.link):
        return google.download_sheet(request.link, to, allowed, request.service_account)
    download = downloads.download(request.link, to, allowed)
    with to.open("rb") as file:
        start = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    if start.startswith((b"<!doctype html", b"<html")):
        raise Invalid(_("The link leads to a web page, perhaps a sign-in. Use the link that downloads the file."))
    if start.startswith(b"begin:vcalendar"):
        return "calendar.ics"
    if PurePath(download.filename).suffix.lower() in files.KINDS:
        return download.filename
    return (download.filename or "download") + files.SUFFIXES.get(download.content_type, "")


def _select(request: Import, to: Path) -> str:
    database = address.parse(request.link)
    address.check_file(database)
    password = vault.decrypt(request.encrypted_password) if request.encrypted_password else ""
    staged = to.with_name("rows")
    selection = sandbox.read_database(snapshot.fetch, database.with_password(password), request.sql, staged)
    sandbox.read_file(snapshot.write_snapshot, staged, selection, to)
    return files.SNAPSHOT


def apply(request: Import) -> Version:
    """Carry out the request, and return the version that is then current. Safe to repeat."""
    for _attempt in range(MOST_REBUILDS):
        request.source = Source.objects.select_related("current").get(pk=request.source_id)
        base = request.source.current
        if request.pk:
            request.refresh_from_db(fields=["published"])
        if base and (request.published or _needless(request, base)):
            return base
        version = Version.objects.create(source=request.source)
        try:
            build(version, request, base)
            # Google writes a different file for the same cells.
            if base and request.mode == Import.Mode.REFRESH and _fingerprint(version) == _fingerprint(base):
                return base
            # Two appends at once must both count, so the slower one is built again on the other's result.
            if _publish(request, version, base):
                return version
        finally:
            if Version.objects.filter(pk=version.pk, number=None).exists():
                discard(version, keeping=request.blob)
    raise Conflict(_("Other imports kept changing this source. Try again."))


def _needless(request: Import, base: Version) -> bool:
    if request.mode != Import.Mode.REFRESH or not request.blob:
        return False
    is_replaced = (base.link, base.sql) != (request.link, request.sql)
    return is_replaced or base.originals.filter(blob__sha256=request.blob.sha256).exists()


def _fingerprint(version: Version) -> object:
    return list(version.tables.values_list("name", "range", "parquet__sha256", "notes_json")) or version.pk


@transaction.atomic
def _publish(request: Import, version: Version, base: Version | None) -> bool:
    source = Source.objects.select_for_update().get(pk=request.source_id)
    if source.current_id != (base.pk if base else None):
        return False
    if request.pk:
        _check_still_wanted(request)
    names = version.tables.values("folded_name")
    others = catalog.usable_tables(source.owner).exclude(version__source__folded_name=source.folded_name)
    if clash := others.filter(folded_name__in=names).first():
        raise Invalid(
            _("Another source already has a table called “%(name)s”. Use another name.") % {"name": clash.name}
        )
    version.number = request.published = (base.number or 0) + 1 if base else 1
    version.save(update_fields=["number"])
    Version.objects.filter(pk=source.current_id or 0).update(replaced_at=clock.now())
    Import.objects.filter(pk=request.pk).update(published=version.number)
    source.current, source.kind = version, kind_of(version.originals.all()[0].filename)
    if request.mode == Import.Mode.REPLACE:
        source.checked_at, source.fetch_error = clock.now() if version.link else None, ""
    source.save(update_fields=["current", "kind", "checked_at", "fetch_error"])
    return True


def _check_still_wanted(request: Import) -> None:
    imports = Import.objects.filter(source=request.source_id)
    if imports.filter(pk=request.pk, run__ending="cancelled").exists():
        raise Conflict(_("The import was cancelled."))
    if request.blob and imports.filter(pk__gt=request.pk, mode=Import.Mode.REPLACE).exclude(published=None).exists():
        raise Conflict(_("A newer file has replaced this source in the meantime, so this one is not used."))


def refresh(source: Source) -> Version:
    """Fetch a linked source again. If that fails, the source says why and keeps its version."""
    if not source.current or not source.link:
        raise Invalid(_("This source has no link to fetch. Replace it with a new file."))
    request = Import(source=source, mode=Import.Mode.REFRESH)
    copy_link(source.current, request)
    started = clock.now()
    row = Source.objects.filter(pk=source.pk)
    try:
        fetch(request)
        version = apply(request)
    except Refused as refusal:
        row.update(fetch_error=storable(str(refusal)), failed_at=clock.now())
        raise
    finally:
        _delete_unused(Blob.objects.filter(pk=request.blob_id or 0))
    row.update(checked_at=started, fetch_error="")
    source.refresh_from_db()
    return version


def discard(version: Version, keeping: Blob | None = None) -> None:
    """Delete a version, with the files that only it used."""
    used = [
        version.index_id,
        *version.tables.values_list("parquet", flat=True),
        *version.tables.values_list("more_left_out", flat=True),
        *version.originals.values_list("blob", flat=True),
    ]
    while batch := list(version.passages.values_list("pk", flat=True)[:2000]):
        Passage.objects.filter(pk__in=batch).delete()
    version.delete()
    _delete_unused(Blob.objects.filter(pk__in=list(filter(None, used))).exclude(pk=keeping.pk if keeping else 0))


def _delete_unused(candidates: QuerySet[Blob]) -> None:
    unused = (
        candidates.exclude(pk__in=Original.objects.values("blob"))
        .exclude(pk__in=Table.objects.values("parquet"))
        .exclude(pk__in=Table.objects.exclude(more_left_out=None).values("more_left_out"))
        .exclude(pk__in=Version.objects.exclude(index=None).values("index"))
    )
    blobs.delete(list(unused.values_list("pk", flat=True)[:500]))


def clear_out() -> None:
    """Delete versions and files that nothing uses any more."""
    now = clock.now()
    unwanted = Q(replaced_at__lt=now - KEEP_REPLACED) | Q(number=None, created_at__lt=now - KEEP_UNFINISHED)
    for version in Version.objects.filter(unwanted)[:50]:
        discard(version)
    _delete_unused(Blob.objects.filter(created_at__lt=now - KEEP_UNFINISHED))
    blobs.prune_cache()
