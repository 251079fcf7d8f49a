"""The Runs page. It pages by position, not by number, so the last page of a million is as quick as the first."""

from typing import Any

from django import forms
from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _

from workflows.definitions import registry
from workflows.engine import access
from workflows.models import Run
from workflows.support.text_search import containing
from workflows.web.forms import Day, on_days
from workflows.web.request import Request

PER_PAGE = 30


class Filters(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": _("Reference, id or input")}),
    )
    workflow = forms.ChoiceField(label=_("Workflow"), required=False)
    status = forms.ChoiceField(label=_("Status"), required=False, choices=[("", _("Any")), *Run.Status.choices])
    person = forms.ChoiceField(label=_("Person"), required=False)
    since = Day(label=_("From date"), required=False)
    until = Day(label=_("To date"), required=False)
    before = forms.CharField(required=False, widget=forms.HiddenInput)
    after = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: Request) -> None:
        super().__init__(request.GET)
        self.user = request.user
        anything = [("", _("Any"))]
        workflows = registry.choices(request.GET.get("workflow", ""))
        self.fields["workflow"].choices = anything + workflows  # type: ignore[attr-defined]
        if request.user.is_reviewer or request.user.reads_everything:
            people = get_user_model().objects.order_by("username").values_list("username", "username")
            self.fields["person"].choices = [*anything, *people]  # type: ignore[attr-defined]
        else:
            del self.fields["person"]

    def apply(self, runs: QuerySet[Run]) -> QuerySet[Run]:
        wanted = self.cleaned_data
        for field, column in {"workflow": "workflow", "status": "status", "person": "requester__username"}.items():
            if wanted.get(field):
                runs = runs.filter(**{column: wanted[field]})
        runs = runs.filter(on_days("created_at", wanted))
        if text := wanted["q"]:
            named = [name for name in registry.load() if text.casefold() in f"{name} {registry.label(name)}".casefold()]
            found = containing(text, "reference") | containing(text, "input_json", "error") & access.with_values(
                self.user
            )
            runs = runs.filter(found | Q(public_id__startswith=text) | Q(workflow__in=named))
        return runs


def run_list(request: Request) -> HttpResponse:
    form = Filters(request)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        runs = form.apply(
            Run.objects.filter(pruned_at=None).select_related("requester").defer("input_json", "result_json")
        )
        context |= _page(request, runs, form.cleaned_data["before"], form.cleaned_data["after"])
    context["filtered"] = form.has_changed()
    return render(request, "workflows/run_list.html", context)


def _page(request: Request, runs: QuerySet[Run], before: str, after: str) -> dict[str, Any]:
    edge = (
        Run.objects.filter(public_id=before or after).values_list("pk", flat=True).first() if before or after else None
    )
    if edge and after:
        found = access.first_visible(request.user, runs.filter(pk__gt=edge), PER_PAGE + 1, newest=False)
        page, has_newer, has_older = found[:PER_PAGE][::-1], len(found) > PER_PAGE, True
    else:
        found = access.first_visible(
            request.user, runs.filter(pk__lt=edge) if edge else runs, PER_PAGE + 1, newest=True
        )
        page, has_newer, has_older = found[:PER_PAGE], bool(edge), len(found) > PER_PAGE
    return {
        "runs": page,
        "newer": page[0].public_id if page and has_newer else None,
        "older": page[-1].public_id if page and has_older else None,
    }
