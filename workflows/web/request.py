from collections.abc import Callable
from typing import Any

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
