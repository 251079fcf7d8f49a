"""The list of sources, with the form that adds one."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from workflows.sources import access, library
from workflows.sources.imports import import_run
from workflows.sources.models import Import, Source
from workflows.sources.web.forms import AddDatabaseForm, AddForm, HostsForm
from workflows.support.people import Role, require_role
from workflows.web.forms import Form
from workflows.web.request import Request


def sources(request: Request) -> HttpResponse:
    if request.method != "POST":
        return _page(request)
    is_database = "select" in request.POST
    if is_database:
        require_role(request.user, Role.ADMIN)
    form = AddDatabaseForm(request.POST) if is_database else AddForm(request.user, request.POST, request.FILES)
    if form.is_valid():
        with form.showing_refusals():
            source = library.create(request.user, form.source_name, form.origin, everyone=form.cleaned_data["everyone"])
            if (minutes := form.cleaned_data.get("max_age_minutes")) is not None:
                library.set_max_age(request.user, source, minutes)
            import_run.start(request.user, library.replace(request.user, source, form.origin))
            return redirect(source)
    return _page(request, **{"database_form" if is_database else "add_form": form})


@require_POST
def hosts(request: Request) -> HttpResponse:
    form = HostsForm(request.POST)
    if form.is_valid():
        with form.showing_refusals():
            library.allow_hosts(request.user, form.cleaned_data["hosts"].split())
            messages.success(request, _("The allowed hosts are saved."))
            return redirect("sources")
    return _page(request, hosts_form=form)


def _page(request: Request, **refused: Form) -> HttpResponse:
    latest = Import.objects.filter(source=OuterRef("pk")).order_by("-id").values("run__status")[:1]
    rows = (
        access.usable_by(request.user)
        .select_related("current", "owner")
        .annotate(
            status=Subquery(latest),
            with_people=Exists(Source.people.through.objects.filter(source=OuterRef("pk"))),
            with_groups=Exists(Source.groups.through.objects.filter(source=OuterRef("pk"))),
        )
        .order_by("folded_name")
    )
    context = {"page": Paginator(rows, 50).get_page(request.GET.get("page")), "add_form": AddForm(request.user)}
    if request.user.is_admin:
        context |= {"hosts_form": HostsForm(), "database_form": AddDatabaseForm()}
    status = max((form.status for form in refused.values()), default=200)
    return render(request, "sources/list.html", context | refused, status=status)
