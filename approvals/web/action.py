"""One action: its card, the decision on it, its editor and its receipt. Only a signed-in POST decides anything."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HTMX_STOP_POLLING

from approvals.models import Action
from approvals.review import decisions
from approvals.review.access import find_action, get_action
from approvals.statuses import Status
from approvals.web import causes
from approvals.web.batches.views import row_after_deciding
from approvals.web.payload_form import PayloadForm
from approvals.web.review import Review, trouble_for
from approvals.web.words import PRESET_REASONS, REASONS_FOR_A_CALL
from workflows.support import clock
from workflows.support.refusals import Invalid, Refused
from workflows.web.downloads import download
from workflows.web.replies import go_to
from workflows.web.request import Request


@require_safe
def action_page(request: Request, public_id: str) -> HttpResponse:
    return _show(request, get_action(request.user, public_id))


@require_safe
def news(request: Request, public_id: str) -> HttpResponse:
    """Refreshes the status and history. It never swaps the card or a form: nobody should sign what they didn't read."""
    action = get_action(request.user, public_id)
    if request.GET.get("seen") == f"{action.revision}{'r' if trouble_for(action) else ''}":
        return HttpResponse(status=204 if action.is_open else HTMX_STOP_POLLING, headers={"HX-Reswap": "none"})
    context = _context(request, action)
    review, shown, offer = context["review"], request.GET.get("shown", ""), request.GET.get("offer", "")
    outdated = shown != str(review.version.number) or offer not in ("", review.offer)
    swap_form = not outdated and not offer
    context |= {"shown": shown, "offer": review.offer if swap_form else offer}
    return render(
        request, "approvals/news.html", {**context, "outdated": outdated, "swap_form": swap_form, "oob": True}
    )


@require_POST
def decide(request: Request, public_id: str) -> HttpResponse:
    action, user = find_action(public_id), request.user
    choice, reason = request.POST.get("decision", ""), request.POST.get("reason", "")
    plain = {"approve": decisions.approve, "reject": decisions.reject, "send_back": decisions.send_back}
    try:
        if choice in plain:
            return _move_on(request, plain[choice](action, user, _version(request), reason))
        if choice in decisions.SETTLED:
            decisions.settle(action, user, _version(request), choice, reason)
        elif choice == "retry":
            decisions.retry(action, user, _version(request), reason)
        elif choice == "withdraw":
            decisions.withdraw(action, user)
        else:
            raise Invalid(_("Choose a decision."))
    except Refused as refusal:
        if request.htmx:
            raise
        return _show(request, get_action(user, public_id), refusal)
    return go_to(request, action)


@require_http_methods(["GET", "HEAD", "POST"])
def edit(request: Request, public_id: str) -> HttpResponse:
    action = find_action(public_id) if request.method == "POST" else get_action(request.user, public_id)
    if not (model := Review(action, request.user).model):
        return go_to(request, action)
    form = PayloadForm(model, request.POST or None, request.FILES or None)
    refusal = None
    if request.method == "POST":
        reason = request.POST.get("reason", "")
        try:
            if request.POST.get("decision") == "approve":
                return _move_on(
                    request, decisions.approve(action, request.user, _version(request), reason, form.edited())
                )
            action = decisions.edit(action, request.user, _version(request), form.edited(), reason)
            return row_after_deciding(request, action) if _is_in_a_row(request) else go_to(request, action)
        except Refused as error:
            if request.htmx:
                raise
            refusal, action = error, get_action(request.user, public_id)
    review = Review(action, request.user)
    if not review.may_edit and not refusal:
        return go_to(request, action)
    version = request.POST.get("version", action.version)
    context = {"action": action, "review": review, "form": form, "refusal": refusal, "version": version}
    return render(request, "approvals/edit.html", context, status=refusal.status if refusal else 200)


@require_safe
def receipt(request: Request, public_id: str) -> HttpResponse:
    action = get_action(request.user, public_id)
    review = Review(action, request.user)
    made = action.decisions.select_related("actor", "version").order_by("pk")
    context = {"action": action, "review": review, "decisions": made, "now": clock.now()}
    return render(request, "approvals/receipt.html", context)


@require_safe
def attachment(request: Request, public_id: str, digest: str) -> HttpResponse:
    return download(causes.with_files(get_action(request.user, public_id), request.user), digest)


def _context(request: Request, action: Action) -> dict[str, Any]:
    review = Review(action, request.user)
    shown = {"shown": review.version.number, "offer": review.offer}
    presets = REASONS_FOR_A_CALL if review.is_a_call or action.is_for_admins else PRESET_REASONS
    return {"action": action, "review": review, "presets": presets, **shown}


def _show(request: Request, action: Action, refusal: Refused | None = None) -> HttpResponse:
    waiting = Action.objects.waiting_for(request.user)
    around = {"previous": waiting.filter(pk__lt=action.pk).last(), "next": waiting.filter(pk__gt=action.pk).first()}
    context = {**_context(request, action), **around, "refusal": refusal}
    return render(request, "approvals/action.html", context, status=refusal.status if refusal else 200)


def _is_in_a_row(request: Request) -> bool:
    return bool(request.htmx) and "in_batch" in request.POST


def _move_on(request: Request, action: Action) -> HttpResponse:
    if _is_in_a_row(request):
        return row_after_deciding(request, action)
    words = {
        Status.REJECTED: _("Rejected “%(title)s”."),
        Status.SENT_BACK: _("Sent back “%(title)s”."),
        Status.PENDING_APPROVAL: _("Approved “%(title)s”. It still needs a colleague's approval."),
    }.get(Status(action.status), _("Approved “%(title)s”."))
    if not action.current.decisions.filter(actor=request.user).exists():
        words = _(
            "Saved your edit of “%(title)s”. It changes where it goes or raises its risk, so a colleague approves it."
        )
    messages.success(request, words % {"title": action.title})
    waiting = Action.objects.waiting_for(request.user).exclude(pk=action.pk)
    following = action if action.batch_id else waiting.filter(pk__gt=action.pk).first() or waiting.first()
    return go_to(request, following.listed_at if following else "inbox")


def _version(request: Request) -> int:
    try:
        return int(request.POST.get("version", ""))
    except ValueError:
        raise Invalid(_("The form did not say which version you looked at. Reload the page.")) from None
