"""Waiting inside a request, at no cost to the others."""

from django.http import HttpRequest

# In the WSGI environment of our own server: see `project.stack.web_threads`.
STEP_ASIDE = "countersign.step_aside"


def step_aside(request: HttpRequest) -> None:
    """Have a new thread take over this one's place in the server, and its database connection."""
    if hand_over := request.META.pop(STEP_ASIDE, None):
        hand_over()
