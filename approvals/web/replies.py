from django.http import HttpResponse
from django.shortcuts import redirect, resolve_url
from django_htmx.http import HttpResponseClientRedirect

from workflows.web.request import Request


def go_to(request: Request, to: object, *args: str) -> HttpResponse:
    """Forms post through htmx, so that a refusal or a lost login leaves what was typed where it is."""
    url = resolve_url(to, *args)  # type: ignore[arg-type]
    return HttpResponseClientRedirect(url) if request.htmx else redirect(url)
