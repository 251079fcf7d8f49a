"""Finding sources and tables by name.

A name is refused as taken only to those who can see what has it, so one person may come to see two of a name. Their
own then counts, or else the older.
"""

import re
from collections.abc import Iterable

from django.db.models import Count, F, QuerySet
from django.utils.translation import gettext as _

from workflows.sources import access
from workflows.sources.models import Source, Table
from workflows.sources.text import clean
from workflows.support.people import User
from workflows.support.refusals import Invalid


def checked_name(name: str) -> str:
    name = " ".join(clean(name).split())
    if not re.search(r"\w", name) or len(name) > 100 or not name.isprintable():
        raise Invalid(_("Give the source a name of up to 100 characters, with a letter or digit in it."))
    return name


def folded(name: str) -> str:
    return " ".join(clean(name).split()).casefold()


def sql_name(text: str) -> str:
    """A name that needs no quotation marks in SQL, in most cases."""
    return re.sub(r"\W+", "_", clean(text).lower()).strip("_")


def ready(user: User | None, kind: str) -> QuerySet[Source]:
    sources = access.usable_by(user).filter(current__isnull=False)
    return sources.exclude(pk__in=shadowed(user)).filter(kind=kind).select_related("current").order_by("name")


def shadowed(user: User | None) -> set[int]:
    """The sources whose name means another one to this person."""
    sources = access.usable_by(user).filter(current__isnull=False)
    return _outranked(user, _namesakes(sources).order_by("pk").values_list("pk", "folded_name", "owner"))


def _namesakes(rows: QuerySet) -> QuerySet:
    names = rows.order_by().values("folded_name").annotate(times=Count("pk")).filter(times__gt=1)
    return rows.filter(folded_name__in=names.values("folded_name"))


def _outranked(user: User | None, oldest_first: Iterable[tuple[int, str, int | None]]) -> set[int]:
    rows = sorted(oldest_first, key=lambda row: row[2] != (user.pk if user else None))
    winners = {name: pk for pk, name, _owner in reversed(rows)}
    return {pk for pk, name, _owner in rows if winners[name] != pk}


def named(user: User | None, name: str, kind: str = "") -> Source:
    sources = access.usable_by(user).exclude(pk__in=shadowed(user)).filter(folded_name=folded(name))
    source = sources.select_related("current").order_by(F("current").asc(nulls_last=True)).first()
    if not source:
        problem = _(
            "There is no source called “%(name)s” that you may use. Check the name, or ask its owner to share it."
        )
        raise access.UnknownSource(problem % {"name": clean(name)})
    if kind and source.kind != kind:
        wrong = {
            "table": _("“%(name)s” is not a table."),
            "document": _("“%(name)s” is not a document."),
            "calendar": _("“%(name)s” is not a calendar."),
        }
        raise Invalid(wrong[kind] % {"name": source.name})
    return source


def current_tables() -> QuerySet[Table]:
    tables = Table.objects.filter(version__source__current=F("version")).defer("left_out_json")
    return tables.select_related("version__source__current", "parquet")


def usable_tables(user: User | None) -> QuerySet[Table]:
    return current_tables().filter(version__source__in=access.usable_by(user))


def tables_for(user: User | None) -> QuerySet[Table]:
    """One table for each name."""
    tables = usable_tables(user)
    namesakes = (
        _namesakes(tables).order_by("version__source").values_list("pk", "folded_name", "version__source__owner")
    )
    return tables.exclude(pk__in=_outranked(user, namesakes)).order_by("version__source__name", "id")
