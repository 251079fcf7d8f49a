"""Words that several pages share."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from approvals.models import Endpoint, Policy, Rule
from approvals.statuses import Risk
from workflows.support.people import WAYS_IN, Role
from workflows.web.scopes import SCOPE_LABELS

# A call has no recipient or wording.
REASONS_FOR_A_CALL = [_("Duplicate"), _("No longer needed")]
PRESET_REASONS = [_("Wrong recipient"), _("The figures are wrong"), _("The wording needs work"), *REASONS_FOR_A_CALL]

_FIELDS = {
    "to": pgettext_lazy("email", "To"),
    "from": pgettext_lazy("email", "From"),
    "cc": _("Cc"),
    "subject": _("Subject"),
    "body": _("Body"),
    "sender": pgettext_lazy("email", "From"),
    "attachments": _("Attachments"),
    "title": _("Title"),
    "notes": _("Notes"),
    "due": _("Due"),
    "priority": _("Priority"),
    "assignee": _("Assignee"),
    "status": _("Status"),
    "endpoint": _("Endpoint"),
    "host": _("Host"),
    "server": _("Server"),
    "tool": _("Tool"),
    "arguments": _("Arguments"),
    "summary": _("Summary"),
    "text": _("Text"),
    "fingerprint": _("Fingerprint"),
}

_SETTINGS = {
    "name": _("Name"),
    "role": _("Role"),
    "groups": _("Groups"),
    "risk": _("Risk"),
    "autonomy": _("Autonomy"),
    "group": _("Who may approve"),
    "quorum": _("Approvals needed"),
    "requester_may_approve": _("The requester may approve"),
    "allowed_domains": _("Allowed recipient domains"),
    "waits_for": _("A request waits for"),
    "good_for": _("An approval stays good for"),
    "fallback_group": _("Fallback group"),
    "fallback_after": _("It takes over after"),
    "conditions": _("Conditions"),
    "daily_cap": _("Daily cap"),
    "sample_percent": _("Percent checked by people"),
    "enabled": _("On"),
    "effect": _("Effect"),
    "use": _("Used for"),
    "active": _("Active"),
    "email": _("Email"),
    "mailed": _("Sent by email"),
    "members": _("People"),
    "token": _("API token"),
    "scopes": _("It may"),
    "attempt": _("Tried"),
    "runs": _("Runs"),
    "rules": _("Rules"),
    "order": _("Order"),
    "deduplicates": _("It ignores duplicates"),
    "paused": _("Pause all sending"),
    "just_me": _("Just me"),
    "owner": _("Runs in the name of"),
    "workflow": _("Workflow"),
    "input": _("Input"),
    "place": _("Mailbox"),
    "every": _("Seconds between checks"),
    "hourly_cap": _("Most runs in an hour"),
    "verified_by": _("Provider that verifies senders"),
    "new_secret": _("New password or secret"),
    "one_by_one": _("Approve one by one, never as a batch"),
    "factor_afresh": _("Ask for the second factor afresh before a high-risk approval"),
    "factor_required": _("Reviewers and admins need a second factor"),
    "passwords_off": _("Switch passwords off"),
    "strangers": _("People whom the provider signs in, and nobody has invited"),
    "roles": _("Roles from the provider's groups"),
    "factor": _("Second factor"),
    "issuer": _("Single sign-on"),
    "until": _("Last day away"),
    "stand_in": _("Stand-in"),
    "days": _("days"),
    "mail_rate": _("Emails a minute"),
    "senders": _("Allowed senders"),
    "own_domains": _("Our own domains"),
    "unconfirmed_email": _("Unconfirmed email"),
    "tools": _("Tools"),
    "reads": _("Runs without approval"),
    "made_at": _("Backup made"),
    "open_actions": _("Open actions"),
    "unfinished_runs": _("Unfinished runs"),
}

_ATTEMPTS = {
    "propose": _("Propose an action"),
    "change the policy": _("Change the policy"),
    "add an endpoint": _("Register an address"),
    "remove an endpoint": _("Remove an endpoint"),
    "add a tool server": _("Register a server"),
    "mark a tool": _("Mark a tool"),
    "remove a tool server": _("Remove a server"),
    "go back": _("Go back to earlier guidance"),
    "revoke a token": _("Revoke a token"),
}

_CHOICES: dict[str, dict[str, Any]] = {
    "role": dict(Role.choices),
    "risk": dict(Risk.choices),
    "autonomy": dict(Policy.Autonomy.choices),
    "effect": dict(Rule.Effect.choices),
    "use": dict(Endpoint.Use.choices),
    "scopes": SCOPE_LABELS,
    "factor": WAYS_IN,
    "attempt": _ATTEMPTS,
}

_VALUES = {
    "high": _("High"),
    "normal": _("Normal"),
    "low": _("Low"),
    "open": pgettext_lazy("task", "Open"),
    "done": _("Done"),
}


def field_label(name: str) -> Any:
    return _FIELDS.get(name) or name.replace("_", " ").capitalize()


def choice_label(value: Any) -> Any:
    return _VALUES.get(str(value), value)


def setting_label(name: str) -> Any:
    return _SETTINGS.get(name) or field_label(name)


def setting_value(name: str, value: Any) -> Any:
    return _CHOICES.get(name, {}).get(str(value), value)
