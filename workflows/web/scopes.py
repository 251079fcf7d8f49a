"""What an API token may be used for. A scope narrows its user's rights and never adds to them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from workflows.support.refusals import NotAllowed

SCOPE_LABELS = {
    "read": pgettext_lazy("scope", "read"),
    "run": pgettext_lazy("scope", "run"),
    "propose": pgettext_lazy("scope", "propose"),
    "decide": pgettext_lazy("scope", "decide"),
    "sources": pgettext_lazy("scope", "sources"),
}
SCOPES = tuple(SCOPE_LABELS)
SCOPE_MEANINGS = {
    "read": gettext_lazy("Read runs, actions and sources"),
    "run": gettext_lazy("Start, cancel and retry runs, and answer their questions"),
    "propose": gettext_lazy("Propose actions for a person to approve"),
    "decide": gettext_lazy("Approve, reject and settle actions. Never give this to an agent."),
    "sources": gettext_lazy("Add and remove sources"),
}


def require_scope(request: Any, scope: str) -> None:
    if scope not in request.auth.scopes:
        raise NotAllowed(_("This token lacks the “%(scope)s” scope.") % {"scope": scope})


def needs(scope: str, or_else: str = "") -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A route that takes another scope in its place must itself keep such a token to less."""

    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(route)
        def guarded(request: Any, *args: Any, **kwargs: Any) -> Any:
            if or_else not in request.auth.scopes:
                require_scope(request, scope)
            return route(request, *args, **kwargs)

        # For the API's description. Other decorators copy it outward.
        vars(guarded)["scope"] = scope
        return guarded

    return decorate
