"""The `{column}` fields of a template. A field is only a name to look up, and what fills it is never read again."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _

from project.flows.cells import Style, written
from workflows import Invalid

FIELD = re.compile(r"\{\{|\}\}|\{([^{}\n]*)\}|[{}]")


def named_in(template: str) -> list[str]:
    return list(dict.fromkeys(found[1].strip() for found in FIELD.finditer(template) if found[1] is not None))


def require_known(template: str, columns: Collection[str]) -> None:
    if any(found[0] in ("{", "}") for found in FIELD.finditer(template)):
        raise Invalid(_("A brace has no partner. Write a field like {name}, and a brace itself as {{ or }}."))
    for name in named_in(template):
        require_column(name, columns)


def require_column(name: str, columns: Collection[str]) -> None:
    if name not in columns:
        problem = _("There is no column called “%(name)s”. The columns are: %(columns)s.")
        raise Invalid(problem % {"name": name, "columns": ", ".join(columns)})


def filled(template: str, row: Mapping[str, Any], styles: Mapping[str, Style]) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        name = found[1].strip()
        return written(row[name], styles[name], template[: found.start()], template[found.end() :])

    return FIELD.sub(fill, template)
