"""What a `reply` run is given and keeps. Stored runs name these classes, so they only gain fields."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from project.flows.ask.records import MOST_PARTS, Calculation
from workflows import File

LONGEST_INSTRUCTIONS = 10_000


class Enquiry(BaseModel):
    """A mailbox's message, and what the admin has said about answering it."""

    model_config = ConfigDict(extra="forbid")

    sender: str = Field(min_length=3)
    reply_to: str = ""
    to: list[str] = []
    cc: list[str] = []
    subject: str = ""
    text: str = ""
    message_id: str = ""
    references: list[str] = []
    attachments: list[File] = []
    sender_verified: bool = False

    instructions: str = Field(default="", max_length=LONGEST_INSTRUCTIONS)
    # Each with the column that holds the customer's address, or None if any customer may be told any of it.
    tables: dict[str, str | None] = {}
    documents: list[str] = []


class LookUp(BaseModel):
    question: str = Field(min_length=1, description="What it finds out.")
    needs: Literal["data", "documents"]
    query: str = Field(min_length=1, description="One DuckDB SELECT, or words to search for.")


class Triage(BaseModel):
    needs_answer: bool = Field(description="False for thanks, advertising and the like. If in doubt, true.")
    why: str = Field(description="One sentence for the team.")
    look_ups: list[LookUp] = Field(default=[], max_length=MOST_PARTS)

    def __repr__(self) -> str:
        return f"<{len(self.look_ups)} to look up>" if self.needs_answer else "<no answer needed>"


class Letter(BaseModel):
    can_answer: bool = Field(description="False if the evidence and the instructions are not enough to answer.")
    body: str = Field(description="The whole reply. If you can't answer, what a colleague needs to find out or do.")
    calculations: list[Calculation] = Field(default=[], description="One for each figure that is in no cell.")
