"""A batch's page. Only its counts refresh themselves: nobody should sign a row that they were not shown."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _
from django.utils.translation import ngettext
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HTMX_STOP_POLLING

from approvals.models import Action, Batch, Version
from approvals.review import batches
from approvals.review.access import get_action
from approvals.statuses import Status
from approvals.web.batches import lines, markup, outliers
from approvals.web.batches.sheet import Sheet
from approvals.web.payload_form import PayloadForm
from approvals.web.review import Review
from approvals.web.ticks import report_left, ticked
from approvals.web.words import PRESET_REASONS
from workflows.support import clock
from workflows.support.people import Role, require_role
from workflows.support.refusals import Invalid, NotAllowed
from workflows.web.replies import done, go_to
from workflows.web.request import Request


def _sheet(request: Request, public_id: str) -> Sheet:
    sheet = Sheet(get_object_or_404(Batch, public_id=public_id), request.user)
    if not sheet.actions.exists():
        raise NotAllowed(_("This action belongs to someone else, and is not yours to judge."))
    return sheet


@require_safe
@never_cache
def page(request: Request, public_id: str) -> HttpResponse:
    sheet = _sheet(request, public_id)
    context = {"sheet": sheet, "batch": sheet.batch, "since": clock.now().isoformat()}
    return render(request, "approvals/batch/page.html", context)


@require_safe
def progress(request: Request, public_id: str) -> HttpResponse:
    sheet, since = _sheet(request, public_id), request.GET.get("since", "")
    try:
        newly = sheet.actions.filter(status=Status.PENDING_APPROVAL, asked_at__gt=since).count()
    except ValidationError:
        newly = 0
    context = {"sheet": sheet, "batch": sheet.batch, "since": since, "newly": newly}
    return render(request, "approvals/batch/progress.html", context, status=200 if sheet.is_open else HTMX_STOP_POLLING)


@require_POST
def decide(request: Request, public_id: str) -> HttpResponse:
    require_role(request.user, Role.MEMBER)
    sheet, reason = _sheet(request, public_id), request.POST.get("reason", "")
    own = set(sheet.actions.values_list("public_id", flat=True))
    if not (seen := [each for each in ticked(request) if each[0] in own]):
        raise Invalid(_("Tick at least one action."))
    is_approval = request.POST.get("decision") == "approve"
    if not is_approval and request.POST.get("decision") != "reject":
        raise Invalid(_("Choose a decision."))
    if not reason.strip() and (not is_approval or "as_they_stand" in request.POST):
        raise Invalid(_("Give a reason. It is kept with the action."))
    decided = (batches.approve if is_approval else batches.reject)(request.user, seen, reason)
    if count := sum(each.code == 200 for each in decided):
        approved = ngettext("Approved %(n)d action.", "Approved %(n)d actions.", count)
        rejected = ngettext("Rejected %(n)d action.", "Rejected %(n)d actions.", count)
        messages.success(request, (approved if is_approval else rejected) % {"n": count})
    elif all(isinstance(each.refusal, NotAllowed) for each in decided):
        raise NotAllowed(str(decided[0].refusal))
    report_left(request, decided)
    return go_to(request, sheet.batch)


@require_safe
def panel(request: Request, public_id: str) -> HttpResponse:
    """One action, opened in its row: to decide on or, with `edit`, to edit."""
    action = get_action(request.user, public_id)
    review = Review(action, request.user)
    form = PayloadForm(review.model) if "edit" in request.GET and review.may_edit and review.model else None
    context = {"action": action, "review": review, "form": form, "presets": PRESET_REASONS, "in_batch": True}
    return render(request, "approvals/batch/panel.html", context)


def row_after_deciding(request: Request, action: Action) -> HttpResponse:
    """In full, since the wording that the page shows as shared was found before this one changed."""
    found = lines.read(Action.objects.filter(pk=action.pk, status=Status.PENDING_APPROVAL), action.run)
    for line in found:
        line.may_approve = line.is_intact and Action.objects.waiting_for(request.user).filter(pk=action.pk).exists()
        outliers.mark(lines.Group([line], {}), [])
        line.oddities += [(0, _("Edited"))] * (line.cause == Version.Cause.EDITED)
    # The page's script gives it the form and the tick of the row that it replaces.
    context = {"action": action, "row": markup.rows(found, {}, "")}
    return done(render(request, "approvals/batch/row.html", context))
