"""Waiting only so long for code that may never return. No thread can be killed: one that overruns is left behind."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.utils.translation import gettext as _

from workflows.support.errors import TemporaryError

Value = TypeVar("Value")


class Overrun(TemporaryError):
    """The work is still going on."""


def within(seconds: float, work: Callable[[], Value]) -> Value:
    """The work borrows this thread's database connection. If it overruns it keeps that, and we get another."""
    lent, outcome = connections[DEFAULT_DB_ALIAS], Future[Value]()
    # Whichever thread takes this first says whether the work ended in time.
    verdict = threading.Lock()

    def run() -> None:
        connections[DEFAULT_DB_ALIAS] = lent
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        if not verdict.acquire(blocking=False):
            with suppress(Exception):
                lent.close()

    lent.inc_thread_sharing()
    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], name="outside call", daemon=True)
    thread.start()
    thread.join(seconds)
    if verdict.acquire(blocking=False):
        del connections[DEFAULT_DB_ALIAS]
        raise Overrun(_("There was no answer within %(seconds)g seconds.") % {"seconds": seconds})
    lent.dec_thread_sharing()
    return outcome.result()
