"""The page of registered addresses: webhook endpoints and chat."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST

from approvals.models import Endpoint
from approvals.notices import chat
from approvals.policy import endpoints
from approvals.review.access import for_admins_and_auditors
from approvals.web.policy_forms import EndpointForm
from workflows.support.refusals import Refused
from workflows.web.request import Request


@require_http_methods(["GET", "HEAD", "POST"])
@for_admins_and_auditors
def listing(request: Request) -> HttpResponse:
    form = EndpointForm(request.POST or None)
    if form.is_valid():
        with form.showing_refusals():
            endpoint = endpoints.add(request.user, **form.cleaned_data)
            messages.success(request, _("Registered “%(name)s”.") % {"name": endpoint.name})
            return redirect("endpoints")
    context = {"form": form, "endpoints": Endpoint.objects.order_by("use", "name")}
    return render(request, "approvals/policy/endpoints.html", context, status=form.status)


@require_POST
@for_admins_and_auditors
def change(request: Request, public_id: str) -> HttpResponse:
    endpoint = get_object_or_404(Endpoint, public_id=public_id)
    if request.POST.get("do") == "remove":
        endpoints.remove(request.user, endpoint)
        messages.success(request, _("Removed “%(name)s”.") % {"name": endpoint.name})
    else:
        try:
            chat.post_test(endpoint)
            messages.success(request, _("“%(name)s” took the test notice.") % {"name": endpoint.name})
        except Refused as why:
            messages.error(request, str(why))
    return redirect("endpoints")
