from datetime import date as Date
from typing import Any, Literal

from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db import transaction
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Field, File, Form, Router, Schema, Status, UploadedFile
from ninja.pagination import paginate
from pydantic import StrictBool, StrictInt

from workflows.definitions.evidence import Evidence
from workflows.sources import access, library, limits
from workflows.sources.imports import import_run
from workflows.sources.lookups.agenda import find_events
from workflows.sources.lookups.descriptions import describe_source
from workflows.sources.lookups.queries import run_query
from workflows.sources.lookups.searches import MOST_HITS, run_search
from workflows.sources.models import Import, Source
from workflows.sources.tables import corrections
from workflows.sources.tables.schema import Reading
from workflows.sources.text import clean
from workflows.support.refusals import Invalid
from workflows.web.request import Request
from workflows.web.scopes import needs

router = Router(tags=["Sources"])


class SourceRow(Schema):
    id: str = Field(alias="public_id")
    name: str
    kind: str
    version: int | None = Field(None, alias="current.number")


class Started(Schema):
    """The source, and the run to follow at /runs/{run}."""

    id: str
    run: str


class Origin(Schema):
    link: str = ""
    select: str = ""
    service_account: bool = False
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    hidden_sheets: bool | None = None

    @property
    def options(self) -> dict[str, Any]:
        correction = self.model_dump(include=set(corrections.WHOLE_FILE), exclude_none=True)
        return {"sheet": self.sheet, "correction": corrections.checked(correction)}


class NewSource(Origin):
    name: str
    everyone: bool = False


class CorrectionIn(Schema):
    table: str = ""
    header_row: StrictInt | None = None
    range: str = ""
    types: dict[str, Reading | Literal[""]] = {}
    totals: Literal["", "keep", "drop"] = ""
    encoding: str = ""
    separator: str = ""
    hidden_sheets: StrictBool = False
    joined: StrictBool | None = None
    keep_rows: list[StrictInt] = []
    drop_rows: list[StrictInt] = []
    missing_cells: dict[int, str] = {}
    accepted: list[str] = []
    file: StrictInt = 0


class SettingsIn(Schema):
    everyone: StrictBool | None = None
    groups: list[str] | None = None
    people: list[str] | None = None
    private_columns: list[str] | None = None
    max_age_minutes: StrictInt | None = None


class QueryIn(Schema):
    sql: str
    params: list[Any] | dict[str, Any] | None = None
    for_claude: StrictBool = False
    max_rows: StrictInt = Field(limits.RESULT_ROWS, ge=1, le=limits.MOST_RESULT_ROWS)


class SearchIn(Schema):
    text: str
    sources: list[str] = []
    limit: StrictInt = Field(5, ge=1, le=MOST_HITS)


class Answer(Evidence):
    warnings: list[str]


@router.get("/sources", response=list[SourceRow])
@needs("read")
@paginate
def list_sources(request: Request) -> Any:
    return access.usable_by(request.user).select_related("current").order_by("folded_name")


@router.post("/sources", response={202: Started})
@needs("sources")
def add_source(request: Request, body: Form[NewSource], file: File[UploadedFile] = None) -> Status:  # type: ignore[assignment]
    origin = library.origin_of(file, body.link, body.service_account, body.select)
    options = body.options
    source = library.create(request.user, body.name, origin, everyone=body.everyone)
    return _started(request, library.replace(request.user, source, origin, **options))


@router.post("/sources/query", response=Answer)
@needs("read")
def query_sources(request: Request, body: QueryIn) -> dict[str, Any]:
    warnings: list[str] = []
    try:
        evidence = run_query(request.user, warn=warnings.append, **body.model_dump())
    except TimeoutError as error:
        raise Invalid(str(error)) from error
    return {**dict(evidence), "warnings": warnings}


@router.post("/sources/search", response=Answer)
@needs("read")
def search_sources(request: Request, body: SearchIn) -> dict[str, Any]:
    warnings: list[str] = []
    return {**dict(run_search(request.user, warn=warnings.append, **body.model_dump())), "warnings": warnings}


@router.get("/sources/{id}", response=dict)
@needs("read")
def get_source(request: Request, id: str) -> dict[str, Any]:
    return describe_source(_find(request, id))


@router.delete("/sources/{id}", response={204: None})
@needs("sources")
def delete_source(request: Request, id: str) -> Status:
    library.delete(request.user, _find(request, id))
    return Status(204, None)


@router.get("/sources/{id}/events", response=Answer)
@needs("read")
def list_events(request: Request, id: str, date: Date | None = None, tz: str = "") -> dict[str, Any]:
    warnings: list[str] = []
    evidence = find_events(request.user, _find(request, id).name, date, tz, warn=warnings.append)
    return {**dict(evidence), "warnings": warnings}


@router.post("/sources/{id}/replace", response={202: Started})
@needs("sources")
def replace_source(request: Request, id: str, body: Form[Origin], file: File[UploadedFile] = None) -> Status:  # type: ignore[assignment]
    source, origin = _find(request, id), library.origin_of(file, body.link, body.service_account, body.select)
    return _started(request, library.replace(request.user, source, origin, **body.options))


@router.post("/sources/{id}/append", response={202: Started})
@needs("sources")
def append_to_source(request: Request, id: str, key: Form[str], file: File[UploadedFile]) -> Status:
    return _started(request, library.append(request.user, _find(request, id), library.upload_of(file), key))


@router.post("/sources/{id}/correct", response={202: Started})
@needs("sources")
def correct_source(request: Request, id: str, body: CorrectionIn) -> Status:
    correction = body.model_dump(exclude_unset=True, exclude={"table"})
    return _started(request, library.correct(request.user, _find(request, id), body.table, correction))


@router.post("/sources/{id}/refresh", response={202: Started})
@needs("sources")
def refresh_source(request: Request, id: str) -> Status:
    return _started(request, library.refresh(request.user, _find(request, id)))


@router.post("/sources/{id}/settings", response=dict)
@needs("sources")
def change_source_settings(request: Request, id: str, body: SettingsIn) -> dict[str, Any]:
    source = _find(request, id)
    access.require_changer(request.user, source)
    with transaction.atomic():
        library.share(
            request.user,
            source,
            everyone=source.everyone if body.everyone is None else body.everyone,
            groups=source.groups.all() if body.groups is None else _called(Group, "name", body.groups),
            people=source.people.all() if body.people is None else _called(get_user_model(), "username", body.people),
        )
        if body.private_columns is not None:
            library.keep_private(request.user, source, body.private_columns)
        if body.max_age_minutes is not None:
            library.set_max_age(request.user, source, body.max_age_minutes)
    return describe_source(source)


def _find(request: Request, public_id: str) -> Source:
    return get_object_or_404(access.usable_by(request.user), public_id=clean(public_id))


def _started(request: Request, asked: Import) -> Status:
    return Status(202, {"id": asked.source.public_id, "run": import_run.start(request.user, asked).public_id})


def _called(model: Any, field: str, names: list[str]) -> list[Any]:
    wanted = set(map(clean, names))
    found = list(model.objects.filter(**{f"{field}__in": wanted}))
    if missing := wanted - {getattr(each, field) for each in found}:
        raise Invalid(_("There is no person or group called “%(name)s”.") % {"name": min(missing)})
    return found
