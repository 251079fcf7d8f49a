"""Linked sources are fetched again when a tool finds them too old, and always for a recheck."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from workflows.sources.imports import versions
from workflows.sources.links.addresses import Unreachable
from workflows.sources.models import Source
from workflows.support import clock, past
from workflows.support.refusals import Refused

# A dead link is left alone this long, or every query would wait for it to time out.
REST = timedelta(minutes=1)

# Told when an older copy has to do. None means that it won't do: this is a recheck.
Warn = Callable[[str], object] | None


def freshen(sources: Iterable[Source], warn: Warn) -> bool:
    """Return whether any source was fetched again. A rehearsal reads the copies that are there."""
    if past.current():
        return False
    due = {source.pk: source for source in sources if source.is_stale or (source.link and warn is None)}
    for source in due.values():
        try:
            if warn and source.fetch_error and source.failed_at and clock.now() - source.failed_at < REST:
                raise Unreachable(source.fetch_error)
            versions.refresh(source)
        except Refused as refusal:
            problem = _("“%(name)s” could not be fetched again. %(cause)s") % {"name": source.name, "cause": refusal}
            if warn is None:
                raise Unreachable(problem) from refusal
            copied = f"{timezone.localtime(datetime.fromisoformat(as_of(source))):%Y-%m-%d %H:%M}"
            warn(_("%(problem)s Its copy of %(time)s is used.") % {"problem": problem, "time": copied})
    return bool(due)


def as_of(source: Source) -> str:
    """When the source's data was last known to be right."""
    assert source.current
    return (source.checked_at or source.current.created_at).isoformat(timespec="seconds")
