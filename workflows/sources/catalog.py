"""Finding sources and tables by name."""

import re
from typing import TYPE_CHECKING

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources import access
from workflows.sources.models import Source, Table
from workflows.sources.text import clean

if TYPE_CHECKING:
    from project.accounts.models import User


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


def ready(user: "User | None", kind: str) -> QuerySet[Source]:
    return access.usable_by(user).filter(kind=kind, current__isnull=False).select_related("current").order_by("name")


def named(user: "User | None", name: str, kind: str = "") -> Source:
    source = Source.objects.select_related("current").filter(folded_name=folded(name)).first()
    if source and not access.usable_by(user).filter(pk=source.pk).exists():
        raise access.forbidden(source.name)
    if not source:
        raise Invalid(_("There is no source called “%(name)s”. Check the name in Sources.") % {"name": clean(name)})
    if kind and source.kind != kind:
        wrong = {
            "table": _("“%(name)s” is not a table."),
            "document": _("“%(name)s” is not a document."),
            "calendar": _("“%(name)s” is not a calendar."),
        }
        raise Invalid(wrong[kind] % {"name": source.name})
    return source


def current_tables() -> QuerySet[Table]:
    return Table.objects.filter(version__source__current=F("version")).select_related(
        "version__source__current", "parquet"
    )


def tables_for(user: "User | None") -> QuerySet[Table]:
    return current_tables().filter(version__source__in=access.usable_by(user)).order_by("version__source__name", "id")
