"""Kombu's Redis transport, less the new client that it builds for each message, which costs more than the sending."""

from functools import cached_property
from typing import Any

from kombu.transport import redis


class Channel(redis.Channel):
    def _create_client(self, asynchronous: bool = False) -> Any:
        return super()._create_client(asynchronous) if asynchronous else self._shared_client

    @cached_property
    def _shared_client(self) -> Any:
        return super()._create_client()


class Transport(redis.Transport):
    Channel = Channel
