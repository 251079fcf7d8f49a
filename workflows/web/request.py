from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

from workflows.support.people import User


class Request(HttpRequest):
    """The type of a request once the middleware has found its user."""

    user: User
    htmx: HtmxDetails
