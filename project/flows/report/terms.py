"""What a report reads, and who gets it.

A policy may let its owner approve it alone. So it has no message of its own: only short names, and what its queries
read from tables.
"""

import re
from typing import Annotated

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from pydantic import AfterValidator, BaseModel, ConfigDict

from project.flows.ask.records import LONGEST_SQL, MOST_PARTS, Text
from project.flows.fields import titled
from workflows import Evidence, Invalid

LONGEST_NAME, MOST_TYPED, MOST_ROWS = 80, 200, 10_000
# Every query's result must fit in one value of the state.
LARGEST_BYTES = 750_000
A_LINK = re.compile(r"(?i)\S*(?:://|\bwww\.)\S*")
COMPARED = re.compile(r"(?i)(?:[=<>]|\b(?:i?like|in\s*\(|distinct\s+from))(?:[\s,]*'(?:[^']|'')*')+")
WORDS = re.compile(r"[^\W\d_]+")


def _one_line(name: str) -> str:
    if A_LINK.search(name):
        raise ValueError(_("A name in a report can't hold a link."))
    return " ".join(name.split())


Name = Annotated[Text, AfterValidator(_one_line)]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid")

    heading: Name = titled(gettext_lazy("Heading"), min_length=1, max_length=LONGEST_NAME)
    sql: Text = titled(gettext_lazy("Query"), min_length=1, max_length=LONGEST_SQL)
    # For a query that Claude wrote, whose `*` never meant the columns that Claude can't see.
    without_private: bool = False


class Report(BaseModel):
    model_config = ConfigDict(extra="forbid")

    title: Name = titled(gettext_lazy("Name"), min_length=1, max_length=LONGEST_NAME)
    to: Text = titled(pgettext_lazy("email", "To"), min_length=1, max_length=2000)
    queries: list[Query] = titled(gettext_lazy("Queries"), min_length=1, max_length=MOST_PARTS)


def require_reportable(found: Evidence) -> None:
    result = found.result
    if not result["tables"]:
        raise Invalid(_("The query reads no table, so it has no figures to show."))
    if result["truncated"] or len(found.model_dump_json().encode()) > LARGEST_BYTES:
        raise Invalid(_("The result is too large for a report. Choose fewer columns, or filter or group it."))
    if len(set(result["columns"])) < len(result["columns"]):
        raise Invalid(_("Two columns of the result have one name. Rename one with AS."))
    if _letters_typed(found) > MOST_TYPED:
        raise Invalid(_("The query writes text of its own into the result. A report only passes on what tables hold."))


def _letters_typed(found: Evidence) -> int:
    """How much of the SQL, apart from its filters and the tables' own names, comes out again in the result."""
    result = found.result
    texts = [*result["columns"], *(str(cell) for row in result["rows"] for cell in row)]
    own = " ".join(name for names in result["tables"].values() for name in names)
    shown = set(WORDS.findall(" ".join(texts).casefold())) - set(WORDS.findall(own.casefold()))
    return sum(map(len, shown & set(WORDS.findall(COMPARED.sub(" ", found.query).casefold()))))
