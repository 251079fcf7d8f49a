from collections.abc import Callable
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django_htmx.middleware import HtmxDetails

from workflows.support.people import User

# What a middleware is given, and returns.
Handler = Callable[[HttpRequest], HttpResponse]


class Request(HttpRequest):
    """The type of a request once the middleware has found its user."""

    user: User
    htmx: HtmxDetails
    # The token, on a route of the API.
    auth: Any


def paged(request: HttpRequest, rows: Any, size: int = 25) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))
