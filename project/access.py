from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpResponse

from workflows.people import Role, require_role
from workflows.web.request import Request


def admins_change_auditors_read(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def guarded(request: Request, *args: Any, **kwargs: Any) -> HttpResponse:
        if not (request.user.is_auditor and request.method in ("GET", "HEAD")):
            require_role(request.user, Role.ADMIN)
        return view(request, *args, **kwargs)

    return guarded
