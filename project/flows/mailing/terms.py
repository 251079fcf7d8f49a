"""What a mailing is given. It is the run's input, so it only gains fields."""

from typing import Any, Self

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, ConfigDict, Field, model_validator

from project.flows.ask.records import LONGEST_SQL, Calculation, Text
from project.flows.fields import titled

LONGEST_SUBJECT, LONGEST_TEXT = 200, 10_000


class Mailing(BaseModel):
    """`subject` and `body` are templates. With `instructions` in place of `body`, Claude writes each one."""

    model_config = ConfigDict(extra="forbid")

    sql: Text = titled(gettext_lazy("Query"), min_length=1, max_length=LONGEST_SQL)
    params: list[Any] | dict[str, Any] | None = titled(gettext_lazy("Parameters"), default=None)
    address_column: str = titled(gettext_lazy("Column with the address"), min_length=1)
    subject: Text = titled(gettext_lazy("Subject"), min_length=1, max_length=LONGEST_SUBJECT)
    body: Text = titled(gettext_lazy("Message"), default="", max_length=LONGEST_TEXT)
    instructions: Text = titled(gettext_lazy("Instructions for Claude"), default="", max_length=LONGEST_TEXT)
    preview: bool = titled(gettext_lazy("Draft the first few, and propose nothing"), default=False)

    @model_validator(mode="after")
    def _one_writer(self) -> Self:
        if bool(self.body) == bool(self.instructions):
            raise ValueError(_("Give either a message or instructions for Claude."))
        return self


class Body(BaseModel):
    text: str = Field(min_length=1, description="The whole message, without a subject.")
    calculations: list[Calculation] = Field(default=[], description="One for each figure that is in no cell.")
