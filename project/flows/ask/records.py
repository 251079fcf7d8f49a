"""What an `ask` run keeps in its state. Stored runs name these classes, so they stay here and only gain fields."""

from dataclasses import dataclass, field
from datetime import date
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from project.flows.fields import internal, titled
from workflows import Evidence

MOST_PARTS = 6
# As much of a result as Claude and the page are shown, and so as much as an answer may rest on.
ROWS_SHOWN, CELL_SHOWN = 100, 500
LONGEST_QUESTION, LONGEST_SQL, LONGEST_SEARCH = 2_000, 20_000, 200

Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]*$")]


class Question(BaseModel):
    """With `sql` or `search`, that is run as it is, `question` is only its title, and Claude is not asked."""

    model_config = ConfigDict(extra="forbid")

    question: Text = titled(gettext_lazy("Question"), min_length=1, max_length=LONGEST_QUESTION)
    follows: Text = internal(gettext_lazy("The id of the run that it follows up"), default="", max_length=40)
    sql: Text = internal(gettext_lazy("SQL to run, without Claude"), default="", max_length=LONGEST_SQL)
    search: Text = internal(gettext_lazy("Words to search for, without Claude"), default="", max_length=LONGEST_SEARCH)
    dry_run: bool = internal(gettext_lazy("Draft any email or task, but don't propose it"), default=False)

    @model_validator(mode="after")
    def _one_tool(self) -> Self:
        if self.sql and self.search:
            raise ValueError(_("Give SQL or words to search for, not both."))
        return self


class Period(BaseModel):
    first: date
    last: date


class Part(BaseModel):
    id: str = Field(min_length=1, max_length=40, description="Short and unique, such as p1.")
    question: str = Field(min_length=1, description="What this part finds out, in the asker's language.")
    needs: Literal["data", "documents"]
    depends_on: list[str] = Field(default=[], description="Ids of the parts whose results this one needs first.")
    query: str = Field(default="", description="One DuckDB SELECT, or words to search for. Empty if it depends on any.")
    asks_why: bool = Field(default=False, description="Whether it asks for a cause or a reason.")
    period: Period | None = Field(default=None, description="The days that the asker means, if they named any.")


class WantedAction(BaseModel):
    kind: Literal["email", "task"]
    asked_with: str = Field(min_length=2, description="The asker's own words that ask for it, copied exactly.")


class Unclear(BaseModel):
    about: Literal["period", "other"]
    question: str = Field(min_length=1, description="One short question to the asker, in their language.")
    choices: list[str] = Field(default=[], max_length=6)


class Plan(BaseModel):
    parts: list[Part] = Field(max_length=MOST_PARTS)
    action: WantedAction | None = None
    missing: Unclear | None = Field(default=None, description="What only the asker can settle before any look-up.")

    def __repr__(self) -> str:
        wanted = [self.action.kind] if self.action else []
        return f"<{', '.join([*(part.needs for part in self.parts), *wanted, *['unclear'] * bool(self.missing)])}>"

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        needs = {part.id: part.depends_on for part in self.parts}
        if len(needs) < len(self.parts):
            raise ValueError("two parts have one id")
        if unknown := {other for others in needs.values() for other in others} - needs.keys():
            raise ValueError(f"there is no part {min(unknown)}")
        try:
            TopologicalSorter(needs).prepare()
        except CycleError:
            raise ValueError("the parts depend on each other in a circle") from None
        return self


@dataclass
class Caveat:
    """A warning. If it has a link to the rows that show it, an answer may state its figures."""

    text: str
    url: str = ""


@dataclass
class Finding:
    """A part, and how its look-up stands.

    `fetched` awaits verification. `failed` may be retried, after a rewrite if it has a `problem` that one could mend.
    `missing` is final. `stale` has evidence to show, which is too old to count as an answer.
    """

    part: Part
    status: Literal["waiting", "fetched", "verified", "stale", "failed", "missing"] = "waiting"
    query: str = ""
    evidence: Evidence | None = None
    problem: str = ""
    rewrite: bool = False
    retry_after: float = 0
    caveats: list[Caveat] = field(default_factory=list)
    # Of the columns of the tables that it read, where their cells were written with one.
    units: dict[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        """A run's timeline prints what each route read."""
        return f"<{self.part.id}: {self.status}>"

    @property
    def is_shown(self) -> bool:
        return self.status in ("verified", "stale")


@dataclass
class Span:
    """A stretch of the answer. One with a `url` was traced: to a row of a part's result, or to a page."""

    text: str
    url: str = ""
    source: str = ""
    part: int | None = None
    row: int | None = None
    # For a figure: the labels of its row, and its column.
    row_name: str = ""
    column: str = ""

    @property
    def cell(self) -> str:
        """Which cell it is, or which cells it was worked out from and how."""
        if self.row is None:
            return " · ".join(filter(None, [self.row_name, self.column, self.source]))
        return f"{self.row_name or self.source} · {self.column}"


@dataclass
class Answer:
    lines: list[list[Span]] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        return "<partial>" if self.missing else "<whole>"

    @property
    def text(self) -> str:
        return "\n".join("".join(span.text for span in line) for line in self.lines)

    @property
    def figures(self) -> list[Span]:
        """Those that come from a table, each once."""
        spans = (span for line in self.lines for span in line if span.column)
        return list({(span.text, span.part, span.row_name, span.column): span for span in spans}.values())


@dataclass
class Turn:
    """An earlier question. `typed` is all that the asker wrote in it, and `parts` hold the queries that were run."""

    question: str
    typed: list[str]
    answer: str
    parts: list[Part]
    # Those of its results.
    columns: list[str] = field(default_factory=list)


class Cell(BaseModel):
    part: str
    row: int = Field(description="Counting from 1.")
    column: str


class Calculation(BaseModel):
    operation: Literal["sum", "mean", "difference", "ratio", "percent_change"]
    of: list[Cell] = Field(description="For the last three, two cells: a - b, a / b, or the change from a to b.")


class Unanswered(BaseModel):
    part: str
    lacking: str = Field(description="What its evidence lacks, so that it can be looked up again.")


class Draft(BaseModel):
    answer: str
    calculations: list[Calculation] = Field(default=[], description="One for each figure that is in no cell.")
    unanswered: list[Unanswered] = Field(default=[], description="Parts whose evidence does not answer them.")


class Message(BaseModel):
    """The draft of an email or a task."""

    recipients: list[str] = Field(description="Email addresses, or a task's one username. None for the asker.")
    title: str = Field(min_length=1, max_length=200)
    body: str
    due: date | None = None
    calculations: list[Calculation] = Field(default=[], description="One for each figure that is in no cell.")


class Rewritten(BaseModel):
    query: str = Field(min_length=1)
