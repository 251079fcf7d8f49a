"""Why a domain function said no. Pages show the message; the API answers with the status; commands print it."""

from django.utils.functional import Promise


class Refused(Exception):
    status = 400
    headers: dict[str, str] = {}

    def __init__(self, message: str | Promise) -> None:
        super().__init__(str(message))


class NotAllowed(Refused):
    status = 403


class Conflict(Refused):
    """What the person looked at is stale, or someone else got there first."""

    status = 409


class Invalid(Refused):
    status = 422


class TooLarge(Refused):
    status = 413


class TooMany(Refused):
    status = 429

    def __init__(self, message: str | Promise, retry_after: int) -> None:
        super().__init__(message)
        self.headers = {"Retry-After": str(retry_after)}
