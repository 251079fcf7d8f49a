"""“Connect an agent”: a token that can only ask, and the settings to paste."""

import json
from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from approvals.kinds.permission import Permission
from approvals.models import OUTSIDE, Action, Version
from approvals.policy.authority import Authority
from approvals.policy.terms import terms_for
from approvals.proposals.drafts import Draft
from project import hook
from project.accounts import tokens
from project.accounts.forms import token_days
from project.accounts.models import User
from workflows.support.people import Role, require_role
from workflows.web.forms import Form, posted
from workflows.web.replies import done
from workflows.web.request import Request

HELD_TOOLS = "Bash|Monitor|PowerShell|Edit|Write|NotebookEdit"


class AgentForm(Form):
    name = forms.CharField(
        label=_("Name"), max_length=tokens.LONGEST_NAME, help_text=_("Reviewers see it beside all that the agent asks.")
    )
    reads = forms.BooleanField(
        label=_("It may also read"),
        help_text=_("Your sources, runs and actions, and the tools that an admin marked as reading."),
        required=False,
    )
    days = token_days()


@never_cache
def connect(request: Request) -> HttpResponse:
    user, form = request.user, AgentForm(posted(request))
    if form.is_bound:
        require_role(user, Role.MEMBER)
    context: dict[str, Any] = {"form": form, "approvers": _approvers(user)}
    if not form.is_valid():
        return render(request, "accounts/agents.html", context, status=form.status)
    given = form.cleaned_data
    secret = tokens.issue(user, user, given["name"], ["propose", *["read"] * given["reads"]], given["days"])
    # Shown in this reply alone, as on the page of tokens.
    return done(render(request, "accounts/agents.html", {**context, "secret": secret, "pastes": _pastes(secret)}))


def _approvers(user: User) -> list[User]:
    unsaved = Action(kind=Permission.kind_name, requester=user, workflow=OUTSIDE)
    unsaved.current = Version(grounds_json="{}")
    return Authority(unsaved, terms_for(OUTSIDE, Draft(unsaved.kind, {}))).possible_approvers()


def _pastes(secret: str) -> dict[str, str]:
    url, bearer = f"{settings.COUNTERSIGN_URL}/mcp", f"Bearer {secret}"
    server = {"countersign": {"type": "http", "url": url, "headers": {"Authorization": bearer}}}

    def hooked(command: str, **options: Any) -> list[dict[str, Any]]:
        return [{"matcher": HELD_TOOLS, "hooks": [{"type": "command", "command": command, **options}]}]

    command = "countersign hook claude-code"
    hooks = {
        # A shell that can't find the command exits with 127, which would let the call through.
        "PreToolUse": hooked(f"{command} || exit 2", timeout=hook.WAIT_SECONDS + 60),
        **{event: hooked(command) for event in hook.AFTERWARDS},
    }
    env = {"COUNTERSIGN_URL": settings.COUNTERSIGN_URL, "COUNTERSIGN_TOKEN": secret}
    return {
        "command": f'claude mcp add --transport http countersign {url} --header "Authorization: {bearer}"',
        "hook": json.dumps({"env": env, "hooks": hooks}, indent=2),
        "json": json.dumps({"mcpServers": server}, indent=2),
        "vscode": json.dumps({"servers": server}, indent=2),
    }
