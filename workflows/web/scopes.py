"""What an API token may be used for. A scope narrows its user's rights and never adds to them."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.utils.translation import gettext as _

from workflows.refusals import NotAllowed

SCOPES = ("read", "run", "propose", "decide", "sources")


def needs(scope: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(route)
        def guarded(request: Any, *args: Any, **kwargs: Any) -> Any:
            if scope not in request.auth.scopes:
                raise NotAllowed(_("This token lacks the “%(scope)s” scope.") % {"scope": scope})
            return route(request, *args, **kwargs)

        return guarded

    return decorate
