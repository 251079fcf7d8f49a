"""A small invented shop to try Ask on: support tickets, conversion rates and a glossary, in English and Chinese."""

import io
import random
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from project.accounts.models import User
from workflows.models import Run
from workflows.sources import access, library
from workflows.sources.imports import import_run
from workflows.sources.models import Import, Source
from workflows.support import clock

NAMES = ("sample_tickets", "sample_conversion", "sample_glossary")
MONTHS = 6
# Each market's visits a day and its conversion rate.
MARKETS = {"Taiwan 台灣": (4200, 0.034), "Hong Kong 香港": (2600, 0.029), "Singapore 新加坡": (1500, 0.022)}
# Each category's share of the tickets and its usual hours to resolve.
CATEGORIES = {
    "Billing 帳務": (34, 9),
    "Delivery 配送": (26, 20),
    "Login 登入": (18, 3),
    "Returns 退貨": (14, 30),
    "Product 商品": (8, 12),
}
HONG_KONG_FALL = 0.12


def load(user: User) -> None:
    """Import whichever of the three is missing, for everyone to use."""
    today = clock.now().astimezone(user.zone).date()
    glossary = Path(__file__).with_name("sample_glossary.md").read_text(encoding="utf-8")
    files = zip(NAMES, ("csv", "csv", "md"), (_tickets(today), _conversion(today), glossary), strict=True)
    with transaction.atomic():
        skipped = {*_ready(user).values_list("name", flat=True), *_importing().values_list("source__name", flat=True)}
        for name, extension, text in files:
            if name not in skipped:
                upload = library.Upload(io.BytesIO(text.encode()), f"{name}.{extension}", len(text.encode()))
                import_run.start(user, library.replace(user, library.create(user, name, upload, everyone=True), upload))


def standing(user: User) -> str:
    return "loaded" if _ready(user).count() == len(NAMES) else "loading" if _importing().exists() else "absent"


def _ready(user: User) -> QuerySet[Source]:
    return access.usable_by(user).filter(name__in=NAMES, current__isnull=False)


def _importing() -> QuerySet[Import]:
    return Import.objects.filter(source__name__in=NAMES, run__isnull=False).exclude(run__status__in=Run.FINAL)


def _days(today: date) -> list[date]:
    """Whole months, and then this one up to yesterday."""
    year, month = divmod(today.year * 12 + today.month - 1 - MONTHS, 12)
    first = date(year, month + 1, 1)
    return [first + timedelta(days=n) for n in range((today - first).days)]


def _tickets(today: date) -> str:
    chance, rows = random.Random(1), ["ticket,opened,market,category,status,hours_to_resolve"]
    for day in _days(today):
        for _ticket in range(chance.randint(2, 6)):
            [market] = chance.choices(list(MARKETS), [visits for visits, _rate in MARKETS.values()])
            [category] = chance.choices(list(CATEGORIES), [share for share, _hours in CATEGORIES.values()])
            is_open = chance.random() < 3 / ((today - day).days + 3) and (today - day).days < 20
            ending = (
                "Open 處理中,"
                if is_open
                else f"Resolved 已解決,{CATEGORIES[category][1] * chance.uniform(0.3, 1.7):.1f}"
            )
            rows.append(f"T-{1000 + len(rows)},{day},{market},{category},{ending}")
    return "\n".join(rows) + "\n"


def _conversion(today: date) -> str:
    chance, rows = random.Random(2), ["day,market,visits,orders,conversion_pct"]
    last_month = (today.replace(day=1) - timedelta(days=1)).replace(day=1)
    for day in _days(today):
        for market, (usual, rate) in MARKETS.items():
            fall = HONG_KONG_FALL if market.startswith("Hong Kong") and day >= last_month else 0
            visits = round(usual * chance.uniform(0.85, 1.15))
            orders = round(visits * rate * (1 - fall) * chance.uniform(0.95, 1.05))
            rows.append(f"{day},{market},{visits},{orders},{100 * orders / visits:.2f}")
    return "\n".join(rows) + "\n"


def suggestions(has_claude: bool) -> list[dict[str, Any]]:
    """Questions for Claude or, without it, ready-made queries. Each is a form's fields and the way to ask."""
    if has_claude:
        questions = [
            _("Which category has the most tickets, and how is it defined?"),
            _("How has each market's conversion rate changed month by month?"),
            _("How are we doing lately?"),
            _("Why did Hong Kong's conversion rate fall last month?"),
            _("How many tickets are still open? Open a task for it."),
            "哪個市場的退貨案件最多？退貨期限是幾天？",
        ]
        return [{"way": "words", "label": text, "icon": "ask", "fields": {"question": text}} for text in questions]
    queries = {
        _(
            "Tickets by category"
        ): "SELECT category, count(*) AS tickets\nFROM sample_tickets\nGROUP BY 1 ORDER BY 2 DESC",
        _("Conversion rate by market and month"): (
            "SELECT strftime(day, '%Y-%m') AS month, market,\n"
            "  round(100 * sum(orders) / sum(visits), 2) AS conversion_pct\n"
            "FROM sample_conversion\nGROUP BY 1, 2 ORDER BY 1, 2"
        ),
        _("Open tickets"): "SELECT count(*) AS open_tickets\nFROM sample_tickets\nWHERE status = 'Open 處理中'",
    }
    return [
        {"way": "sql", "label": title, "icon": "table", "fields": {"question": title, "sql": sql}}
        for title, sql in queries.items()
    ] + [
        {"way": "search", "label": _("Search for “%(search)s”") % fields, "icon": "search", "fields": fields}
        for fields in ({"search": "conversion rate"}, {"search": "退貨期限"})
    ]
