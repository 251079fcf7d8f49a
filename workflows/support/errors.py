"""What a step may raise to tell the engine what to do, and what the engine raises at a bad definition."""

from collections.abc import Sequence
from datetime import timedelta

from workflows.support.retry_after import seconds


class DefinitionError(ValueError):
    """A workflow is written wrongly. Raised when it is made, so before any run."""


class PermanentError(Exception):
    """Trying again would not help, so the step's retries are skipped."""


class TemporaryError(Exception):
    """Worth another try, no sooner than `retry_after` if the other side named a time: seconds, or a header's text."""

    def __init__(self, message: str = "", *, retry_after: float | timedelta | str | None = None) -> None:
        super().__init__(message)
        self.retry_after = seconds(retry_after.total_seconds() if isinstance(retry_after, timedelta) else retry_after)


class MissingInput(Exception):
    """Ask the requester, store the answer under `key`, and run the step again."""

    def __init__(self, key: str, question: str, *, choices: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.key, self.question, self.choices = key, question, [str(choice) for choice in choices]
