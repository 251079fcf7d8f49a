"""Where an action goes: the mail server, an endpoint, GitHub, a tool server, the todo lists, or a user's own kind.

This decides only when an action is sent, so it may rest on the columns that are copied for lists.
"""

from django.db.models import Case, F, TextField, Value, When
from django.db.models.functions import Concat

from approvals.models import Action

# Each of these has one recipient, which is the name that an admin registered.
REGISTERED = ("webhook", "tool_call")
GITHUB = "task:github"


def of(action: Action) -> str:
    if action.kind in REGISTERED:
        return f"{action.kind}:{action.recipients}"
    # A repository is "owner/name", and no username has a slash.
    return GITHUB if action.kind == "task" and "/" in action.recipients else action.kind


IN_SQL = Case(
    When(kind__in=REGISTERED, then=Concat("kind", Value(":"), "recipients", output_field=TextField())),
    When(kind="task", recipients__contains="/", then=Value(GITHUB)),
    default=F("kind"),
    output_field=TextField(),
)
