"""One source: its preview, and the forms that change it."""

from datetime import date, datetime, timedelta
from typing import Any

from django.contrib import messages
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from workflows.sources import access, blobs, catalog, library
from workflows.sources.databases import address
from workflows.sources.imports import import_run
from workflows.sources.lookups.agenda import find_events
from workflows.sources.lookups.queries import first_rows, query_url
from workflows.sources.models import Import, Source, Table
from workflows.sources.notes import Note
from workflows.sources.sql.literals import identifier
from workflows.sources.tables.corrections import MAIN
from workflows.sources.tables.schema import Correction, column_letters
from workflows.sources.text import clean
from workflows.sources.web import questions
from workflows.sources.web.forms import AppendForm, DatabaseForm, OriginForm, SettingsForm, TableForm, encoding_choices
from workflows.sources.web.results import drawn
from workflows.support import clock
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid
from workflows.web.forms import Form
from workflows.web.request import Request

PREVIEW_ROWS = 12


def find(request: Request, public_id: str) -> Source:
    return get_object_or_404(access.usable_by(request.user).select_related("current", "owner"), public_id=public_id)


def source(request: Request, public_id: str) -> HttpResponse:
    return _page(request, find(request, public_id))


def progress(request: Request, public_id: str) -> HttpResponse:
    latest = _latest_import(find(request, public_id))
    if latest and latest.run and not latest.run.is_over:
        return render(request, "sources/source.html#progress", {"source": latest.source, "run": latest.run})
    return HttpResponseClientRefresh()


@require_POST
def replace(request: Request, public_id: str) -> HttpResponse:
    source = _to_change(request, public_id)
    is_database = "select" in request.POST
    if is_database:
        require_role(request.user, Role.ADMIN)
    form = DatabaseForm(request.POST) if is_database else OriginForm(request.user, request.POST, request.FILES)
    if form.is_valid():
        with form.showing_refusals():
            return _start(request, library.replace(request.user, source, form.origin))
    return _page(request, source, **{"database_form" if is_database else "replace_form": form})


@require_POST
def append(request: Request, public_id: str) -> HttpResponse:
    source = _to_change(request, public_id)
    form = AppendForm(_tables(source)[0], request.POST, request.FILES)
    if form.is_valid():
        with form.showing_refusals():
            upload = library.upload_of(form.cleaned_data["file"])
            return _start(request, library.append(request.user, source, upload, form.cleaned_data["key"]))
    return _page(request, source, append_form=form)


@require_POST
def correct(request: Request, public_id: str) -> HttpResponse:
    source = _to_change(request, public_id)
    if source.kind == Source.Kind.DOCUMENT:
        return _start(
            request, library.correct(request.user, source, "", {"encoding": request.POST.get("encoding", "")})
        )
    table, correction = _chosen(request, _tables(source))
    # The form's fields are numbered by column, so an older page's ticks could land on other columns.
    if request.POST.get("version") != str(table.version.number):
        messages.error(request, _("This source changed after you opened the page, so nothing was saved. Try again."))
        page = _page(request, source)
        page.status_code = 409
        return page
    form = TableForm(source, table, correction, request.POST)
    if form.is_valid():
        with form.showing_refusals():
            change = form.correction()
            library.keep_private(request.user, source, form.private_columns(), checked=form.checks_marks())
            if change:
                import_run.start(request.user, library.correct(request.user, source, table.name, change))
            else:
                messages.success(request, _("The columns are saved."))
            return redirect(f"{source.get_absolute_url()}?{request.GET.urlencode()}")
    return _page(request, source, table_form=form)


@require_POST
def settings(request: Request, public_id: str) -> HttpResponse:
    source = _to_change(request, public_id)
    form = SettingsForm(source, request.POST)
    if form.is_valid():
        with form.showing_refusals():
            data = form.cleaned_data
            chosen = {name: data.get(name, []) for name in ("groups", "people")}
            library.share(request.user, source, everyone=data["everyone"], **chosen)
            library.set_max_age(request.user, source, data.get("max_age_minutes", source.max_age_minutes))
            messages.success(request, _("The settings are saved."))
            return redirect(source)
    return _page(request, source, settings_form=form)


@require_POST
def refresh(request: Request, public_id: str) -> HttpResponse:
    return _start(request, library.refresh(request.user, find(request, public_id)))


@require_POST
def delete(request: Request, public_id: str) -> HttpResponse:
    source = find(request, public_id)
    library.delete(request.user, source)
    messages.success(request, _("“%(name)s” is deleted.") % {"name": source.name})
    return redirect("sources")


def original(request: Request, public_id: str) -> FileResponse:
    """Documents only: a workbook may hold sheets and rows that were never imported or shared."""
    source = find(request, public_id)
    if source.kind != Source.Kind.DOCUMENT or not source.current:
        raise Http404
    file = source.current.originals.get()
    return FileResponse(blobs.local(file.blob).open("rb"), as_attachment=True, filename=" ".join(file.filename.split()))


def _to_change(request: Request, public_id: str) -> Source:
    source = find(request, public_id)
    access.require_changer(request.user, source)
    return source


def _start(request: Request, asked: Import) -> HttpResponse:
    import_run.start(request.user, asked)
    return redirect(asked.source)


def _latest_import(source: Source) -> Import | None:
    return source.imports.exclude(run=None).select_related("run").order_by("id").last()


def _tables(source: Source) -> list[Table]:
    if source.kind != Source.Kind.TABLE or not source.current:
        raise Invalid(_("“%(name)s” is not a table.") % {"name": source.name})
    return list(source.current.tables.all())


def _chosen(request: Request, tables: list[Table]) -> tuple[Table, Correction]:
    table = next((each for each in tables if each.name == clean(request.GET.get("table", ""))), tables[0])
    return table, table.version.corrections.get(MAIN if table is tables[0] else table.key, Correction())


def _page(request: Request, source: Source, **refused: Form) -> HttpResponse:
    latest = _latest_import(source)
    context: dict[str, Any] = {
        "source": source,
        "run": latest.run if latest else None,
        "failure": import_run.failure(latest.run) if latest and latest.run and latest.run.error else "",
        "may_change": access.may_change(request.user, source),
        "replace_form": OriginForm(request.user),
        "settings_form": SettingsForm(source),
    }
    # After a first import that failed, the form has what was tried, to be mended.
    if request.user.is_admin and (tried := source.current or latest) and tried.sql:
        context["database_form"] = DatabaseForm(stored=tried)
    notes: list[tuple[Note, list[tuple[str, str]]]] = []
    if version := source.current:
        context["origin"] = address.product_of(version.link) if version.sql else version.originals.all()[0].filename
        general = [each for each in version.notes if each.code not in ("several_tables", "private_missing")]
        general += [Note(code="shadowed")] * (source.pk in catalog.shadowed(request.user))
        notes = [(each, []) for each in source.holds + general]
        if source.kind == Source.Kind.TABLE:
            context |= _table_preview(request, source)
            notes += questions.with_answers(context["table"])
        elif source.kind == Source.Kind.CALENDAR:
            context |= _day(request, source)
        else:
            context["passages"] = version.passages.order_by("number")[:3]
            chosen = version.corrections.get(MAIN, Correction()).encoding
            if chosen or any("encoding" in each.values for each in version.notes):
                context |= {"encoding": chosen, "encodings": encoding_choices(chosen)}
    context["urgent_notes"] = [(note, answers) for note, answers in notes if note.level != "info"]
    context["other_notes"] = [(note, answers) for note, answers in notes if note.level == "info"]
    status = max((form.status for form in refused.values()), default=200)
    return render(request, "sources/source.html", context | refused, status=status)


def _table_preview(request: Request, source: Source) -> dict[str, Any]:
    tables = _tables(source)
    table, correction = _chosen(request, tables)
    return {
        "tables": tables,
        "table": table,
        **questions.left_out(table, request.GET.get("page")),
        "result": drawn(first_rows(table, PREVIEW_ROWS, request.user.zone.key)),
        "query_url": query_url(f"SELECT * FROM {identifier(table.name)} LIMIT 100"),
        "letters": [column_letters(index) for index in range(len(table.excerpt[0][1]) if table.excerpt else 0)],
        "table_form": TableForm(source, table, correction),
        "append_form": None if source.link else AppendForm(tables[0]),
    }


def _day(request: Request, source: Source) -> dict[str, Any]:
    try:
        asked = date.fromisoformat(request.GET["date"]) if request.GET.get("date") else None
        if asked in (date.min, date.max):
            raise ValueError(asked)
    except ValueError as error:
        raise Invalid(_("Write the date like 2027-01-31.")) from error
    day = asked or clock.now().astimezone(request.user.zone).date()
    days = {"day": day, "day_before": day - timedelta(days=1), "day_after": day + timedelta(days=1)}
    if source.pk in catalog.shadowed(request.user):
        return days | {"day_problem": str(Note(code="shadowed"))}
    try:
        evidence = find_events(request.user, source.name, asked, warn=lambda _problem: source.refresh_from_db())
    except Invalid as refusal:  # The page still opens, so that the calendar can be replaced or deleted.
        return days | {"day_problem": str(refusal)}
    events = [
        {**event, "start": datetime.fromisoformat(event["start"]), "end": datetime.fromisoformat(event["end"])}
        for event in evidence.result["events"]
    ]
    return days | {"events": events}
