"""Small pieces that every template may use without loading."""

import json
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from django import template
from django.template.defaultfilters import date
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from workflows import translator
from workflows.definitions import registry
from workflows.engine import questions
from workflows.files.file import found_in
from workflows.support import clock
from workflows.support.markdown import to_html

register = template.Library()
register.filter("asked", questions.shown)
register.filter("workflow_label", registry.label)
register.filter("files", found_in)
register.filter(translator.for_reader)
register.filter(translator.label_for_reader)


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("icons.svg"), name)


@register.filter
def markdown(text: Any) -> SafeString:
    return mark_safe(to_html(str(text)))


@register.filter
def link(url: Any) -> str:
    """An address from stored data, unless following it would run a script."""
    return url if isinstance(url, str) and url.startswith(("/", "https://", "http://")) else "#"


@register.filter
def when(moment: datetime | None) -> str:
    """A time in the reader's zone, with as much of the date as they need."""
    if not moment:
        return ""
    local, today = timezone.localtime(moment), timezone.localdate(clock.now())
    if local.date() == today:
        text = _("Today %(time)s") % {"time": f"{local:%H:%M}"}
    elif local.year == today.year:
        text = date(local, pgettext("date format", "j M, H:i"))
    else:
        text = date(local, pgettext("date format", "j M Y, H:i"))
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), f"{local:%F %T %Z}", text)


@register.filter
def duration(span: timedelta | float | None) -> str:
    if span is None or span == "":
        return ""
    seconds = max(span.total_seconds() if isinstance(span, timedelta) else span, 0)
    if seconds < 1:
        return _("%(n)d ms") % {"n": round(seconds * 1000)}
    if seconds < 90:
        return _("%(n)s s") % {"n": f"{seconds:.1f}".removesuffix(".0") if seconds < 10 else round(seconds)}
    if seconds < 90 * 60:
        return _("%(n)d min") % {"n": round(seconds / 60)}
    if seconds < 48 * 3600:
        return _("%(n)d h") % {"n": round(seconds / 3600)}
    return _("%(n)d days") % {"n": round(seconds / 86400)}


@register.filter
def dollars(amount: Decimal | float | None) -> str:
    amount = amount or 0
    return f"${amount:,.4f}" if 0 < amount < 1 else f"${amount:,.2f}"


@register.filter
def pretty(value: Any) -> str:
    """Any value as text for a person to read."""
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False, default=str)
