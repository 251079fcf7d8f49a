from typing import TYPE_CHECKING

from django.http import HttpRequest
from django_htmx.middleware import HtmxDetails

if TYPE_CHECKING:
    from project.accounts.models import User


class Request(HttpRequest):
    """The type of a request once the middleware has found its user."""

    user: "User"
    htmx: HtmxDetails
