"""What a watch looks at, looks for and proposes. It is the run's input, so each run records the terms it judged by."""

from decimal import Decimal
from hashlib import sha256
from typing import Literal, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy
from pydantic import BaseModel, ConfigDict, model_validator

from project.flows.fields import titled

CHANGES = ("falls", "rises", "changes")


class Check(BaseModel):
    """A column left blank is worked out from the query's result."""

    model_config = ConfigDict(str_strip_whitespace=True)

    title: str = titled(gettext_lazy("Name"), min_length=1, max_length=200)
    sql: str = titled(gettext_lazy("Query"), min_length=1, max_length=20_000)
    condition: Literal["above", "below", "falls", "rises", "changes"] = titled(gettext_lazy("When the figure"))
    # For a change, a percentage.
    threshold: Decimal = titled(gettext_lazy("Amount"), max_digits=24, decimal_places=8)
    figure_column: str = titled(gettext_lazy("Column with the figure"), default="")
    period_column: str = titled(gettext_lazy("Column with the period"), default="")
    name_column: str = titled(gettext_lazy("Column with the name"), default="")
    dates_mark: Literal["", "start", "end"] = titled(gettext_lazy("A date is its period's"), default="")
    finished_only: bool = titled(gettext_lazy("Leave out a period that is not over"), default=False)
    stale_after_days: int | None = titled(gettext_lazy("Stale after (days)"), default=None, ge=1, le=3650)

    @model_validator(mode="after")
    def _a_change_has_a_size(self) -> Self:
        if self.compares_periods and self.threshold <= 0:
            raise ValueError(_("A change is a percentage above 0. For a fall of 10, write 10."))
        return self

    @property
    def compares_periods(self) -> bool:
        return self.condition in CHANGES


class Terms(Check):
    model_config = ConfigDict(extra="forbid")

    propose: Literal["email", "task"] = titled(gettext_lazy("Propose"), default="email")
    to: str = titled(pgettext_lazy("email", "To"), default="", max_length=2000)
    assignee: str = titled(gettext_lazy("Assign to"), default="", max_length=150)
    note: str = titled(gettext_lazy("Opening words"), default="", max_length=2000)

    @model_validator(mode="after")
    def _an_email_has_a_recipient(self) -> Self:
        if self.propose == "email" and not self.to:
            raise ValueError(_("An email needs at least one recipient."))
        return self

    def key(self, watch: str = "") -> str:
        """Names what the watch with this id, or checks that belong to no watch, have proposed already.

        Rewording a watch keeps it; asking or telling otherwise does not.
        """
        question = [self.sql.split(), self.condition, f"{self.threshold.normalize():f}", self.finished_only]
        columns = [self.figure_column, self.period_column, self.name_column, *filter(None, [self.dates_mark])]
        told = self.to if self.propose == "email" else self.assignee
        key = sha256(ascii([question, columns, self.propose, told]).encode()).hexdigest()
        return sha256(f"{key}{watch}".encode()).hexdigest() if watch else key
