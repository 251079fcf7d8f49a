"""The audit trail's page: search, export, checkpoints and verifying."""

import json
from itertools import chain

from django import forms
from django.contrib import messages
from django.db.models import Q, QuerySet
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST, require_safe

from approvals.audit import export, history, verification
from approvals.models import Action, AuditEntry, Version
from approvals.review.access import require_reader
from approvals.web.pages import Page
from workflows.support import clock
from workflows.support.refusals import Invalid
from workflows.support.text_search import containing
from workflows.web.forms import Day, on_days
from workflows.web.request import Request

LARGEST_CHECKPOINT = 10_000
# Every move that a person makes, after proposing, is a decision.
BY_A_PERSON = ~Q(actor="") & ~Q(status__in=["", "draft", "executing"])
BY_A_RULE = Q(status="approved", detail_json__contains='"automatic":true')
TOPICS = {
    "decisions": (gettext_lazy("Decisions"), BY_A_PERSON | BY_A_RULE),
    "actions": (gettext_lazy("Actions"), Q(event__startswith="action.")),
    "refused": (gettext_lazy("Refused attempts"), Q(event__in=["action.refused", "attempt.refused"])),
    "policy": (
        gettext_lazy("Policy"),
        Q(event__regex=r"^(policy|rule|endpoint|guidance|tool_server)\.|^tool\.(marked|changed)"),
    ),
    "people": (gettext_lazy("People and tokens"), Q(event__regex=r"^(user|group|token)\.")),
}
SEARCHED = ("actor", "event", "subject", "reason", "rule", "payload_hash", "detail_json")


class Search(forms.Form):
    q = forms.CharField(label=gettext_lazy("Search"), required=False, max_length=200)
    topic = forms.ChoiceField(
        label=gettext_lazy("About"),
        required=False,
        choices=[("", gettext_lazy("Everything")), *((name, topic[0]) for name, topic in TOPICS.items())],
    )
    actor = forms.CharField(label=gettext_lazy("Who"), required=False, max_length=150)
    since = Day(label=gettext_lazy("From"), required=False)
    until = Day(label=gettext_lazy("Until"), required=False)

    def entries(self) -> QuerySet[AuditEntry]:
        if not self.is_valid():
            return AuditEntry.objects.none()
        entries, wanted = AuditEntry.objects.order_by("-number"), self.cleaned_data
        if text := wanted["q"]:
            # An edit may have replaced the title or the recipient that is looked for.
            earlier = Version.objects.filter(containing(text, "payload_json"), action__version__gt=1)
            actions = Action.objects.filter(
                containing(text, "title", "recipients") | Q(pk__in=earlier.values("action"))
            )
            entries = entries.filter(containing(text, *SEARCHED) | Q(subject__in=actions.values("public_id")))
        if wanted["topic"]:
            entries = entries.filter(TOPICS[wanted["topic"]][1])
        if wanted["actor"]:
            entries = entries.filter(actor__iexact=wanted["actor"])
        return entries.filter(on_days("at", wanted))


@require_safe
def trail(request: Request) -> HttpResponse:
    require_reader(request.user)
    search = Search(request.GET)
    page = Page(search.entries(), request.GET.get("page"))
    subjects = {entry.subject for entry in page.rows if entry.event.startswith("action.")}
    actions = Action.objects.in_bulk(subjects, field_name="public_id")
    rows = [(history.event_of(entry), actions.get(entry.subject)) for entry in page.rows]
    return render(request, "approvals/audit.html", {"search": search, "page": page, "rows": rows})


@require_safe
def download(request: Request, format: str) -> StreamingHttpResponse:
    """Whatever the search finds, oldest first."""
    require_reader(request.user)
    search = Search(request.GET)
    if not search.is_valid():
        raise Invalid(_("That search is not valid. Correct it on the audit page, then export again."))
    headers = _attachment("audit", format)
    if format == "json":
        return StreamingHttpResponse(export.as_json(search.entries()), content_type="application/json", headers=headers)
    # Without the byte order mark Excel would garble Chinese.
    lines = chain(["\ufeff"], export.as_csv(search.entries()))
    return StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8", headers=headers)


@require_safe
def checkpoint(request: Request) -> HttpResponse:
    require_reader(request.user)
    text = json.dumps(verification.checkpoint()) + "\n"
    return HttpResponse(text, content_type="application/json", headers=_attachment("checkpoint", "json"))


@require_POST
def verify(request: Request) -> HttpResponse:
    """It changes nothing, so auditors may. It is a POST because it takes a file."""
    require_reader(request.user)
    file = request.FILES.get("checkpoint")
    try:
        against = verification.read_checkpoint(file.read(LARGEST_CHECKPOINT)) if file else None
    except Invalid as why:
        messages.error(request, str(why))
        return redirect("audit")
    report = verification.verify(against)
    reaches = [_("It reaches the checkpoint of %(at)s.") % against] if against and not report.problems else []
    (messages.error if report.problems else messages.success)(request, " ".join(report.sentences + reaches))
    return redirect("audit")


def _attachment(name: str, extension: str) -> dict[str, str]:
    today = timezone.localdate(clock.now())
    return {"Content-Disposition": f'attachment; filename="countersign-{name}-{today}.{extension}"'}
