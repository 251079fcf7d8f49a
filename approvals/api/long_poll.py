"""Waiting, inside a request, until an action has something to tell its proposer.

However many wait, one thread asks the database about them all, and writes their answers. They have no connection.
"""

import logging
import random
import threading
import time
from concurrent.futures import Future
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from typing import Any

from django.db import connection
from django.http import HttpRequest

from approvals.api.schemas import ActionOut, as_json
from approvals.models import Action
from workflows.runtime import heartbeat
from workflows.web.aside import step_aside

log = logging.getLogger(__name__)

LONGEST_SECONDS, LATE_SECONDS = 60, 5
LOOK_SECONDS = 0.1
CROWD = 20


@dataclass(eq=False)
class Waiter:
    request: HttpRequest
    action_id: int
    until: float
    # Which holds its user's language and zone.
    context: Context = field(default_factory=copy_context)
    answer: Future[dict[str, Any]] = field(default_factory=Future)


_waiters: set[Waiter] = set()
_watching = threading.Lock()


def wait_for_news(request: HttpRequest, action: Action, seconds: float) -> dict[str, Any]:
    """The action once it has ended or can be claimed, or as it stands when the time is up."""
    if seconds <= 0 or not action.has_no_news:
        return as_json(ActionOut, action, request=request)
    seconds = min(seconds, LONGEST_SECONDS)
    if len(_waiters) > CROWD and seconds > 10:
        seconds *= random.uniform(0.6, 1)  # Or those who came together would go on coming back together.
    step_aside(request)
    _waiters.add(waiter := Waiter(request, action.pk, time.monotonic() + seconds))
    try:
        _start_watching()
        return waiter.answer.result(seconds + LATE_SECONDS)
    except TimeoutError:
        return as_json(ActionOut, Action.objects.get(pk=action.pk), request=request)
    finally:
        _waiters.discard(waiter)


def _start_watching() -> None:
    if _waiters and _watching.acquire(blocking=False):
        threading.Thread(target=_watch, name="long polls", daemon=True).start()


def _watch() -> None:
    try:
        while waiters := _waiters.copy():
            try:
                pause = 0 if _answer(waiters) else LOOK_SECONDS
            except Exception as error:
                log.warning("Could not look for news of actions: %s", error)
                connection.close()
                pause = 1
            time.sleep(pause)
    finally:
        connection.close()
        _watching.release()
    _start_watching()  # for one who came as this was ending


def _answer(waiters: set[Waiter]) -> bool:
    """Those with news go first. True if there may be more to answer at once."""
    watched = Action.objects.none() if heartbeat.stopping.is_set() else Action.objects.with_no_news()
    quiet = set(watched.filter(pk__in={each.action_id for each in waiters}).values_list("pk", flat=True))
    told = [each for each in waiters if each.action_id not in quiet]
    tired = sorted((each for each in waiters if each.until <= time.monotonic()), key=lambda each: each.until)
    due = dict.fromkeys([*told, *tired[:CROWD]])
    found = Action.objects.select_related("requester").in_bulk({each.action_id for each in due})
    for waiter in due:
        _waiters.discard(waiter)
        try:
            waiter.answer.set_result(
                waiter.context.run(as_json, ActionOut, found[waiter.action_id], request=waiter.request)
            )
        except Exception as error:
            waiter.answer.set_exception(error)
    return len(due) >= CROWD
