"""Everything that a person can do to a source. Pages, the API and the command line all come through here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from workflows.sources import access, blobs, catalog, files, sandbox
from workflows.sources.databases import address
from workflows.sources.databases.selection import checked_select
from workflows.sources.imports import versions
from workflows.sources.imports.builder import other_kind
from workflows.sources.models import AllowedHost, Import, Source
from workflows.sources.tables import corrections
from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.later_exports import key_column
from workflows.sources.text import clean
from workflows.support import vault
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict, Invalid

if TYPE_CHECKING:
    from django.contrib.auth.models import Group


Mode = Import.Mode
LONGEST_AGE_MINUTES = 366 * 24 * 60


@dataclass
class Upload:
    file: IO[bytes]
    name: str
    size: int

    def __post_init__(self) -> None:
        if self.name.lower().endswith(".txt"):
            self.name = sandbox.read_file(files.fitting_name, self.name, self.file.read(20_000))
            self.file.seek(0)


@dataclass
class Link:
    address: str
    service_account: bool = False


@dataclass
class Database:
    address: address.Address
    sql: str


Origin = Upload | Link | Database


def upload_of(file: UploadedFile) -> Upload:
    assert file.file
    return Upload(file.file, file.name or "", file.size or 0)


def origin_of(file: UploadedFile | None, link: str, service_account: bool = False, select: str = "") -> Origin:
    if (file is None) == (not link.strip()):
        raise Invalid(_("Give either a file or a link."))
    return link_of(link, service_account, select) if file is None else upload_of(file)


def link_of(link: str, service_account: bool = False, select: str = "", password: str = "") -> Link | Database:
    if not (select or address.is_database(link)):
        return Link(link, service_account)
    database = address.parse(link).with_password(password)
    if not select.strip():
        raise Invalid(_("A database needs a SELECT, whose result becomes the table. Only an admin can add one."))
    return Database(database, checked_select(select))


def create(user: User | None, name: str, origin: Origin, *, everyone: bool = False) -> Source:
    """An empty source, for `replace` to fill. The origin is only checked, so that a refusal leaves nothing behind."""
    if user:
        require_role(user, Role.MEMBER)
    name = catalog.checked_name(name)
    _check_origin(user, origin)
    taken = Conflict(_("The name “%(name)s” is taken. Choose another, or replace that source.") % {"name": name})
    alike = {"folded_name": catalog.folded(name)}
    if catalog.usable_tables(user).filter(**alike).exists() or access.usable_by(user).filter(**alike).exclude(
        current=None
    ):
        raise taken
    try:
        with transaction.atomic():
            # A first import that failed leaves an empty source, whose owner may simply try again.
            source, _new = Source.objects.update_or_create(
                folded_name=catalog.folded(name),
                owner=user,
                current=None,
                defaults={"name": name, "everyone": everyone},
            )
    except IntegrityError as error:
        raise taken from error
    return source


def replace(
    user: User | None,
    source: Source,
    origin: Origin,
    *,
    sheet: str | None = None,
    correction: dict[str, Any] | None = None,
) -> Import:
    access.require_changer(user, source)
    _check_origin(user, origin)
    if user and source.kind and isinstance(origin, Upload) and files.kind_of(origin.name) != source.kind:
        raise other_kind(source)
    if isinstance(origin, Database):
        if user and source.kind not in ("", Source.Kind.TABLE):
            raise other_kind(source)
        _refuse_corrections([*(correction or {}), *["sheet"] * bool(sheet)])
    request = Import(source=source, mode=Mode.REPLACE, sheet=sheet and clean(sheet).strip()[:200])
    return _save(request, origin, {MAIN: corrections.checked(correction)} if correction else {})


def append(
    user: User | None, source: Source, upload: Upload, key: str, *, correction: dict[str, Any] | None = None
) -> Import:
    access.require_changer(user, source)
    _check_origin(user, upload)
    table = source.current.tables.first() if source.current else None
    if not table or files.kind_of(upload.name) != Source.Kind.TABLE:
        raise Invalid(_("Only a table can be appended, and only to a table."))
    if source.link:
        raise Invalid(_("This table follows its link, so appended rows would be lost. Add them where the link leads."))
    request = Import(source=source, mode=Mode.APPEND, key=key_column(table.columns, clean(key)))
    change = corrections.checked(correction or {})
    own = {field: change.pop(field) for field in ("keep_rows", "drop_rows", "encoding", "separator") if field in change}
    key = corrections.key_of_appended(table.version.originals.count())
    return _save(request, upload, {name: each for name, each in {MAIN: change, key: own}.items() if each})


def correct(user: User | None, source: Source, table_name: str, correction: dict[str, Any]) -> Import:
    """Read the files again, with these fields of one table's correction changed."""
    access.require_changer(user, source)
    if source.kind == Source.Kind.DOCUMENT and set(correction) == {"encoding"}:
        return _save(Import(source=source, mode=Mode.CORRECT), None, {MAIN: corrections.checked(correction)})
    tables = list(source.current.tables.all()) if source.current else []
    table = next((each for each in tables if each.folded_name == catalog.folded(table_name or source.name)), None)
    if not table:
        raise Invalid(_("This source has no table called “%(name)s”.") % {"name": clean(table_name or source.name)})
    if source.is_from_database:
        _refuse_corrections(correction)
    for name in correction.get("types", {}):
        _require_column(name, [column.name for column in table.columns])
    change = corrections.checked(correction)
    key = MAIN if table == tables[0] else table.key
    if file := change.pop("file", 0):
        if key != MAIN or not 0 < file < table.version.originals.count():
            raise Invalid(_("That many files have not been appended to this table."))
        return _save(Import(source=source, mode=Mode.CORRECT), None, {corrections.key_of_appended(file): change})
    changes = {MAIN: {field: change.pop(field) for field in corrections.WHOLE_FILE if field in change}}
    changes[key] = changes.get(key, {}) | change
    return _save(Import(source=source, mode=Mode.CORRECT), None, changes)


def refresh(user: User | None, source: Source) -> Import:
    access.require_changer(user, source)
    if not source.link:
        raise Invalid(_("This source has no link to fetch. Replace it with a new file."))
    return Import.objects.create(source=source, mode=Mode.REFRESH)


@transaction.atomic
def share(
    user: User | None, source: Source, *, everyone: bool, groups: Iterable["Group"], people: Iterable[User]
) -> None:
    access.require_changer(user, source)
    source.everyone = everyone
    source.save(update_fields=["everyone"])
    source.groups.set(groups)
    source.people.set(people)


def keep_private(user: User | None, source: Source, names: list[str], *, checked: bool = True) -> None:
    """Set which columns are never sent to Claude.

    A mark whose column has vanished holds back the whole source. It stays unless the person has `checked` the marks.
    """
    access.require_changer(user, source)
    present = column_names(source)
    for name in names:
        _require_column(name, present)
    vanished = [str(each.values["name"]) for each in source.holds if each.code == "private_missing"]
    _set_private(source, names if checked else names + vanished)
    if checked and source.current:
        source.current.notes_json = [each for each in source.current.notes_json if each["code"] != "private_missing"]
        source.current.save(update_fields=["notes_json"])


def add_private(user: User | None, source: Source, names: list[str]) -> None:
    """Mark columns of a file not yet read, so that there is no moment at which they are open."""
    access.require_changer(user, source)
    marks = source.private_columns
    # A new mark takes the place of those whose columns have vanished. Repeating the old ones checks nothing.
    if not set(map(str.casefold, names)) <= set(map(str.casefold, marks)):
        present = set(map(str.casefold, column_names(source)))
        marks = [name for name in marks if name.casefold() in present]
    _set_private(source, [*names, *marks])


def _set_private(source: Source, names: list[str]) -> None:
    source.private_columns = sorted({" ".join(clean(name).split()) for name in names} - {""})
    source.save(update_fields=["private_columns"])


def column_names(source: Source) -> list[str]:
    tables = source.current.tables.all() if source.current else []
    return [column.name for table in tables for column in table.columns]


def set_max_age(user: User | None, source: Source, minutes: int) -> None:
    access.require_changer(user, source)
    if not 0 <= minutes <= LONGEST_AGE_MINUTES:
        raise Invalid(_("Give an age from 0 to %(most)s minutes.") % {"most": f"{LONGEST_AGE_MINUTES:,}"})
    source.max_age_minutes = minutes
    source.save(update_fields=["max_age_minutes"])


def delete(user: User | None, source: Source) -> None:
    access.require_changer(user, source)
    # Out of use at once; then the bulk goes in short transactions.
    Source.objects.filter(pk=source.pk).update(current=None, kind="")
    for version in source.versions.all():
        versions.discard(version)
    source.delete()
    blobs.prune_cache()


def allow_hosts(user: User | None, hosts: Iterable[str]) -> None:
    """Set the hosts that links may reach although their addresses are private."""
    if user:
        require_role(user, Role.ADMIN)
    wanted = {host.strip().lower().strip("[]").rstrip(".") for host in hosts} - {""}
    for host in wanted:
        if not re.fullmatch(r"[a-z0-9_.-]{1,253}|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]{1,40}", host):
            problem = _("“%(host)s” is not a host. Write it like files.example.com, with no scheme, port or path.")
            raise Invalid(problem % {"host": clean(host)})
    with transaction.atomic():
        AllowedHost.objects.exclude(host__in=wanted).delete()
        AllowedHost.objects.bulk_create([AllowedHost(host=host) for host in wanted], ignore_conflicts=True)


def _check_origin(user: User | None, origin: Origin) -> None:
    if isinstance(origin, Database):
        # It reaches any host or file that this machine can, with whatever SQL.
        if user:
            require_role(user, Role.ADMIN)
        address.check_file(origin.address)
        return
    if isinstance(origin, Upload):
        files.kind_of(clean(origin.name))
        files.check_size(origin.name, origin.size)
        return
    from workflows.sources.links import downloads, google

    downloads.parse(origin.address)
    if origin.service_account:
        # The account can read every sheet that anyone has shared with it, so it is not every member's to use.
        if user:
            require_role(user, Role.ADMIN)
        if not google.is_sheet(origin.address.strip()) or not settings.GOOGLE_SERVICE_ACCOUNT_FILE:
            raise Invalid(_("The service account needs a Google Sheet's link, and GOOGLE_SERVICE_ACCOUNT_FILE set."))


def _save(request: Import, origin: Origin | None, changes: dict[str, Any]) -> Import:
    if isinstance(origin, Upload):
        request.filename = versions.tidy_filename(origin.name)
        request.blob = blobs.store(request.source, origin.file)
    elif isinstance(origin, Database):
        request.link, request.sql = str(origin.address), origin.sql
        # The stored password serves a new SELECT, but is never sent to another address.
        if origin.address.password:
            request.encrypted_password = vault.encrypt(origin.address.password)
        elif (last := request.source.current or request.source.imports.last()) and last.link == request.link:
            request.encrypted_password = last.encrypted_password
    elif origin:
        request.link, request.service_account = origin.address.strip(), origin.service_account
    request.corrections_json = changes
    request.save()
    return request


def _refuse_corrections(fields: Iterable[str]) -> None:
    if set(fields) - {"accepted"}:
        raise Invalid(_("A database's rows and types are taken as they are. Change the SELECT instead."))


def _require_column(name: str, names: list[str]) -> None:
    if name.strip().casefold() not in map(str.casefold, names):
        problem = _("There is no column called “%(name)s”. The columns are: %(names)s.")
        raise Invalid(problem % {"name": clean(name), "names": ", ".join(dict.fromkeys(names))})
