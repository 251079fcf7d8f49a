"""The pages of registered MCP servers and their tools."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from approvals.models import Tool, ToolServer
from approvals.review.access import for_admins_and_auditors
from approvals.statuses import Risk
from approvals.tools import servers
from approvals.tools.client import Reach
from workflows.support.refusals import Conflict, Invalid
from workflows.web.forms import Form, posted
from workflows.web.request import Request

READS = "reads"
MARKS = [
    (Risk.HIGH, gettext_lazy("Needs approval, high risk")),
    (Risk.MEDIUM, gettext_lazy("Needs approval, medium risk")),
    (Risk.LOW, gettext_lazy("Needs approval, low risk")),
    (READS, gettext_lazy("Only reads, so needs none")),
]


class ServerForm(Form):
    name = forms.CharField(label=gettext_lazy("Name"), help_text=gettext_lazy("Agents see its tools as NAME__TOOL."))
    url = forms.CharField(
        label=gettext_lazy("Address"), max_length=2000, help_text=gettext_lazy("Only its host is ever shown again.")
    )
    token = forms.CharField(
        label=gettext_lazy("Its token, if it needs one"),
        help_text=gettext_lazy("It is stored encrypted, and no agent sees it."),
        max_length=8000,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}, render_value=True),
    )


@require_http_methods(["GET", "HEAD", "POST"])
@for_admins_and_auditors
def listing(request: Request) -> HttpResponse:
    form = ServerForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            given = form.cleaned_data
            server = servers.add(request.user, given["name"], Reach(given["url"], given["token"]))
            messages.success(request, _("Registered “%(name)s”.") % {"name": server.name})
            return redirect(server)
    counts = {"all": Count("tools"), "changed": Count("tools", filter=Q(tools__changed_at__isnull=False))}
    context = {"form": form, "servers": ToolServer.objects.annotate(**counts).order_by("name")}
    return render(request, "approvals/policy/tool_servers.html", context, status=form.status)


@require_http_methods(["GET", "HEAD", "POST"])
@for_admins_and_auditors
def one(request: Request, public_id: str) -> HttpResponse:
    server = get_object_or_404(ToolServer, public_id=public_id)
    if request.method != "POST":
        tools = [(tool, _standing(tool)) for tool in server.tools.all()]
        return render(request, "approvals/policy/tools.html", {"server": server, "tools": tools, "marks": MARKS})
    if request.POST.get("do") == "remove":
        servers.remove(request.user, server)
        messages.success(request, _("Removed “%(name)s”.") % {"name": server.name})
        return redirect("tool_servers")
    try:
        if request.POST.get("do") == "check":
            servers.check(request.user, server)
            messages.success(request, _("“%(name)s” answered, and its tools are up to date.") % {"name": server.name})
        else:
            _mark(request, server)
    except Invalid as refusal:
        messages.error(request, str(refusal))
    return redirect(server)


def _mark(request: Request, server: ToolServer) -> None:
    """Only those that were changed on the page, so that an old tab puts back nobody's marks."""
    for tool in server.tools.all():
        chosen, seen = request.POST.get(f"mark-{tool.pk}"), request.POST.get(f"seen-{tool.pk}", "")
        digest, _colon, shown = seen.partition(":")
        if chosen not in dict(MARKS) or (chosen == shown and not (tool.changed_at and digest == tool.digest)):
            continue
        try:
            if digest != tool.digest:
                raise servers.changed_meanwhile(tool.name)
            servers.mark(request.user, tool, reads=chosen == READS, risk=tool.risk if chosen == READS else str(chosen))
        except Conflict as refusal:
            messages.error(request, str(refusal))
            return
    messages.success(request, _("The marks are saved."))


def _standing(tool: Tool) -> str:
    return READS if tool.reads else tool.risk
