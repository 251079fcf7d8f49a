"""The admin's page: list, confirm, and see the result. The text travels only in the body of a POST."""

from itertools import groupby
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods

from approvals.review.access import for_admins_and_auditors
from project.erasure import eraser
from project.erasure.listing import KINDS, Item
from workflows.web.forms import Form, posted
from workflows.web.replies import done
from workflows.web.request import Request

MOST_SHOWN = 50


class TextForm(Form):
    text = forms.CharField(
        label=gettext_lazy("Their address, name or number"),
        help_text=gettext_lazy(
            "It is found in any case, but not inside a longer word. Search for one thing at a time."
        ),
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false", "autocapitalize": "none"}),
    )


@sensitive_post_parameters()
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@for_admins_and_auditors
def erase(request: Request) -> HttpResponse:
    form, report = TextForm(posted(request)), None
    if form.is_valid():
        with form.showing_refusals():
            work = eraser.erase if request.POST.get("do") == "erase" else eraser.look
            report = work(request.user, form.cleaned_data["text"])
    context: dict[str, Any] = {"form": form, "report": report}
    if report:
        ours = report.cleared if report.is_erased else [item for item in report.items if item.is_ours_to_erase]
        left = report.remaining if report.is_erased else [item for item in report.items if not item.is_ours_to_erase]
        context |= {"ours": _grouped(ours, with_fates=not report.is_erased), "left": _grouped(left)}
    if report and report.is_erased:
        return done(render(request, "erasure/erase.html", context | {"form": TextForm()}))
    return render(request, "erasure/erase.html", context, status=form.status)


def _grouped(items: list[Item], *, with_fates: bool = True) -> list[dict[str, Any]]:
    groups = []
    for kind, found in groupby(items, lambda item: item.kind):
        every = list(found)
        shown = [item for item in every if item.name or kind in ("folder", "guidance")][:MOST_SHOWN]
        more = len(every) - len(shown) if shown else 0
        groups.append(
            {"label": KINDS[kind], "count": len(every), "shown": shown, "more": more, "with_fates": with_fates}
        )
    return groups
