"""Shared contexts that verify a server's certificate. Loading the authorities takes longer than a whole send."""

import os
import ssl
import threading
from collections.abc import Callable

from cachetools import TTLCache, cached

# After this long, an authority that was added or withdrawn is heeded.
SECONDS = 60


def for_http() -> ssl.SSLContext:
    import httpx2

    return _shared(httpx2.create_ssl_context, *_authorities())


def for_mail() -> ssl.SSLContext:
    return _shared(ssl.create_default_context, *_authorities())


def _authorities() -> tuple[str | None, ...]:
    return os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")


@cached(TTLCache(4, SECONDS), lock=threading.Lock())
def _shared(make: Callable[[], ssl.SSLContext], *_from: str | None) -> ssl.SSLContext:
    return make()
