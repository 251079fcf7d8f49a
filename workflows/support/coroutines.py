"""Calling a function that a user wrote. A coroutine or generator does nothing until it is driven, yet is truthy."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any

from asgiref.sync import async_to_sync


def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """What the function gives once all of its code has run. A generator gives a list."""
    value = function(*args, **kwargs)
    if value is None:
        return None
    while isinstance(value, Awaitable | AsyncGenerator):
        # Not `asyncio.run`: this way, `sync_to_async` comes back to our thread and its database connection.
        value = async_to_sync(_finish)(value)
    return list(value) if isinstance(value, Generator) else value


async def _finish(value: Awaitable[Any] | AsyncGenerator[Any, None]) -> Any:
    return await value if isinstance(value, Awaitable) else [item async for item in value]
