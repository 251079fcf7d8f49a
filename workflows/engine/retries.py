"""Which errors are worth another try, when, and how they read."""

import random
from collections.abc import Callable

import pydantic
from django.core import exceptions

from workflows.definitions.steps import Step
from workflows.support import retry_after
from workflows.support.errors import DefinitionError, PermanentError, TemporaryError
from workflows.support.redaction import redact, storable
from workflows.support.refusals import Refused

PERMANENT = (
    PermanentError,
    PermissionError,
    exceptions.PermissionDenied,
    exceptions.ValidationError,
    pydantic.ValidationError,
    DefinitionError,
    Refused,
)
MAX_BACKOFF_SECONDS = 600
MAX_RETRY_AFTER_SECONDS = 24 * 3600


def delay_after(error: BaseException, step: Step, failures: int) -> float | None:
    """Seconds until the next try, given how many failed before this one. None if there is to be no other."""
    if isinstance(error, PERMANENT) or failures >= step.retries:
        return None
    # Jitter only adds, so `retry_delay` is a promise to wait at least that long.
    backoff = min(step.retry_delay * 2.0 ** min(failures, 30), max(MAX_BACKOFF_SECONDS, step.retry_delay))
    asked = error.retry_after if isinstance(error, TemporaryError) else None
    return retry_after.honoured(asked, backoff=backoff * random.uniform(1, 1.25), longest=MAX_RETRY_AFTER_SECONDS)


def describe(error: BaseException, mask: Callable[[str], str] = redact) -> str:
    text = " ".join(error.messages) if isinstance(error, exceptions.ValidationError) else str(error)
    # These come with a sentence written for people. Others, such as KeyError('x'), say little without their class.
    if not (text and isinstance(error, PermanentError | TemporaryError | Refused | TimeoutError | PermissionError)):
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return storable(mask(text))[:2000]
