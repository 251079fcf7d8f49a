"""A limit on each token's requests, against a client that has run away. Each web process keeps its own count."""

import math
import threading
import time

from cachetools import TTLCache
from django.conf import settings
from django.utils.translation import gettext as _

from workflows.support.refusals import TooMany

# By token: how many requests it had left, and when. After a quiet minute it has them all again, so it is forgotten.
_allowances: TTLCache[str, tuple[float, float]] = TTLCache(100_000, 60)
_counting = threading.Lock()


def count(token_id: str) -> None:
    most, now = settings.COUNTERSIGN_API_RATE, time.monotonic()
    with _counting:
        left, then = _allowances.get(token_id, (most, now))
        left = min(left + (now - then) * most / 60, most)
        _allowances[token_id] = (left - (left >= 1), now)
    if left < 1:
        seconds = math.ceil((1 - left) * 60 / most)
        words = _("This token has made more than %(most)d requests in a minute. Try again in %(seconds)d s.")
        raise TooMany(words % {"most": most, "seconds": seconds}, seconds)
