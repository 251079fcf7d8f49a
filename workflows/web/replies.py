"""Replies to a form that has done its work."""

from django.http import HttpResponse
from django.shortcuts import redirect, resolve_url
from django_htmx.http import HttpResponseClientRedirect

from workflows.web.request import Request


def go_to(request: Request, to: object, *args: str) -> HttpResponse:
    """Forms post through htmx, so that a refusal or a lost login leaves what was typed where it is."""
    url = resolve_url(to, *args)  # type: ignore[arg-type]
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)


def done(response: HttpResponse) -> HttpResponse:
    """Mark a page that shows its result in place of redirecting, so that a reload shows it again and does no more."""
    vars(response)["is_done"] = True
    return response


def has_had_effect(response: HttpResponse) -> bool:
    moves_on = any(header in response.headers for header in ("Location", "HX-Redirect", "HX-Refresh"))
    return moves_on or "is_done" in vars(response)
