"""Where "Write to each row" leads, for a result or a table that has addresses."""

from urllib.parse import urlsplit

from django import template
from django.urls import reverse

from project.flows.mailing import rows
from workflows import Evidence
from workflows.sources.lookups.queries import Params, query_url
from workflows.sources.models import Table
from workflows.sources.sql.literals import identifier

register = template.Library()


@register.filter
def mailing_url(shown: Evidence | Table) -> str:
    if isinstance(shown, Evidence):
        return _url(shown.query, shown.params) if rows.address_columns(shown.result) else ""
    has_addresses = any(rows.holds_addresses(column.samples) for column in shown.columns)
    return _url(f"SELECT * FROM {identifier(shown.name)}") if has_addresses else ""


def _url(sql: str, params: Params = None) -> str:
    return f"{reverse('mailing_new')}?{urlsplit(query_url(sql, params)).query}"
