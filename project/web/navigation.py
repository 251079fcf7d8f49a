"""The links in the side bar."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _


@dataclass(frozen=True)
class Link:
    page: str
    label: Any
    icon: str
    needs: str = "is_active"


SECTIONS = [
    (
        "",
        [
            Link("home", _("Home"), "home"),
            Link("inbox", _("Inbox"), "inbox"),
            Link("runs", _("Runs"), "runs"),
            Link("ask", _("Ask"), "ask"),
            Link("todos", _("Todos"), "todos"),
        ],
    ),
    (
        _("Automate"),
        [
            Link("workflows", _("Workflows"), "workflow"),
            Link("schedules", _("Schedules"), "clock"),
            Link("watches", _("Watches"), "eye"),
            Link("sources", _("Sources"), "table"),
            Link("outbox", _("Outbox"), "mail"),
            Link("insight", _("Insight"), "chart"),
        ],
    ),
    (
        _("Govern"),
        [
            Link("policy", _("Policy"), "shield", needs="reads_everything"),
            Link("audit", _("Audit"), "list", needs="reads_everything"),
            Link("users", _("People"), "people", needs="reads_everything"),
            Link("status", _("Status"), "pulse", needs="reads_everything"),
        ],
    ),
]


def navigation(request: HttpRequest) -> dict[str, Any]:
    # A function, so that fragments, which draw no side bar, pay nothing for it.
    return {"navigation": lambda: [(title, shown) for title, links in SECTIONS if (shown := _shown(request, links))]}


def _shown(request: HttpRequest, links: list[Link]) -> list[dict[str, Any]]:
    shown = []
    for link in links:
        if getattr(request.user, link.needs):
            url = reverse(link.page)
            current = request.path == url or (url != "/" and request.path.startswith(url))
            shown.append({**vars(link), "url": url, "current": current})
    return shown
