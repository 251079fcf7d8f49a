"""The Ask page, and the page of one conversation."""

from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from project.ask import sample, turns
from project.ask.builder import BuilderForm
from project.ask.forms import AskingForm, SearchForm, SqlForm, WordsForm
from workflows.claude import has_claude
from workflows.engine import access, runs, watching
from workflows.sources import catalog
from workflows.sources.models import Source
from workflows.support.redaction import storable
from workflows.web.forms import posted
from workflows.web.request import Request

WAYS = {"words": _("In words"), "builder": _("Query builder"), "sql": "SQL", "search": _("Search documents")}
FORMS = {"words": WordsForm, "sql": SqlForm, "search": SearchForm}


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def ask(request: Request) -> HttpResponse:
    tables = {table.name: table.columns for table in catalog.tables_for(request.user).defer("excerpt")}
    has_documents = catalog.ready(request.user, Source.Kind.DOCUMENT).exists()
    ways = {way: label for way, label in WAYS.items() if way != "words" or has_claude()}
    way = request.GET.get("by", "")
    if way not in ways:
        way = "words" if has_claude() or (way == "words" and request.POST) else "builder" if tables else "search"
    data, initial = posted(request), request.GET.dict()
    form: AskingForm = BuilderForm(tables, data, initial) if way == "builder" else FORMS[way](data, initial=initial)
    if form.is_valid():
        run = runs.start("ask", request.user, form.input, reference=_reference(form.input))
        return redirect("ask_conversation", run.public_id)
    if request.htmx and way == "builder" and "table" in request.GET:
        return render(request, "ask/ask.html#builder", {"form": form})
    context = {
        "ways": ways,
        "way": way,
        "form": form,
        "tables": tables,
        "has_documents": has_documents,
        "has_claude": has_claude(),
        "sample": sample.standing(request.user),
        "suggestions": sample.suggestions(has_claude()),
        "recent": turns.recent(request.user),
    }
    if request.htmx and context["sample"] == "loading":
        return HttpResponse(status=204)
    return render(request, "ask/ask.html", context, status=422 if form.errors else 200)


def _reference(input: dict[str, Any]) -> str:
    return storable(" ".join(input["question"].split()))[:100]


@require_POST
def load_sample(request: Request) -> HttpResponse:
    sample.load(request.user)
    return redirect("ask")


@require_safe
@never_cache
def conversation(request: Request, public_id: str) -> HttpResponse:
    run = access.get_run(request.user, public_id)
    if run.workflow != "ask":
        raise Http404
    if not access.sees_values(request.user, run):
        return redirect(run)
    watching.note(run.pk, run.status)
    if request.htmx and request.GET.get("cursor") == turns.cursor(run):
        return HttpResponse(status=204)
    turn = turns.TurnPage(run, request.user)
    if request.htmx:
        return render(request, "ask/turn.html", {"turn": turn})
    context = {
        "turn": turn,
        "earlier": [turns.TurnPage(each, request.user) for each in turns.before(run, request.user)],
        "form": WordsForm(initial={"follows": run.public_id}),
        "may_follow": has_claude() and run.requester == request.user and not request.user.is_auditor,
    }
    return render(request, "ask/conversation.html", context)
