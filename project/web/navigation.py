"""The side bar's items. An item with several pages shows them as tabs, and leads to the first."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


@dataclass(frozen=True)
class Page:
    name: str
    label: Any


@dataclass(frozen=True)
class Item:
    icon: str
    pages: list[Page]
    label: Any = None  # by default, its first page's
    needs: str = "is_active"


# On a phone these sit in a bar under the thumb, and the rest behind the menu button.
DAILY = [
    Item("home", [Page("home", _("Home"))]),
    Item("inbox", [Page("inbox", _("Inbox")), Page("todos", _("Todos")), Page("outbox", _("Outbox"))]),
    Item("runs", [Page("runs", _("Runs")), Page("workflows", _("Workflows")), Page("insight", _("Insight"))]),
    Item("ask", [Page("ask", _("Ask"))]),
]
OCCASIONAL = [
    Item(
        "clock",
        [Page("schedules", _("Schedules")), Page("watches", _("Watches")), Page("reports", _("Reports"))],
        _("Automations"),
    ),
    Item("table", [Page("sources", _("Sources"))]),
    Item(
        "shield",
        [
            Page("policy", _("Policy")),
            Page("users", _("People")),
            Page("audit", _("Audit")),
            Page("status", _("Status")),
            Page("erase", _("Erasure")),
        ],
        pgettext_lazy("menu", "Admin"),
        needs="reads_everything",
    ),
]


def navigation(request: HttpRequest) -> dict[str, Any]:
    # A function, so that fragments, which draw no side bar, pay nothing for it.
    return {"navigation": cache(lambda: _menu(request))}


def _menu(request: HttpRequest) -> dict[str, Any]:
    groups = [
        [_shown(request, item) for item in items if getattr(request.user, item.needs)] for items in (DAILY, OCCASIONAL)
    ]
    tabbed = (item for items in groups for item in items if item["current"] and len(item["tabs"]) > 1)
    # The page of one run or one person needs the room, and has the side bar to lead back.
    is_about_one_thing = not request.resolver_match or request.resolver_match.kwargs
    return {"groups": groups, "tabbed": None if is_about_one_thing else next(tabbed, None)}


def _shown(request: HttpRequest, item: Item) -> dict[str, Any]:
    tabs = []
    for page in item.pages:
        url = reverse(page.name)
        current = request.path == url or (url != "/" and request.path.startswith(url))
        tabs.append({**vars(page), "url": url, "current": current})
    return {
        **tabs[0],
        "label": item.label or tabs[0]["label"],
        "icon": item.icon,
        "current": any(tab["current"] for tab in tabs),
        "tabs": tabs,
    }
