"""Listing what holds a text, and erasing it.

Nothing is remembered between two erasures, and the text is never stored. Every change is a short transaction that
leaves its rows whole, and a file goes only after the rows that name it, so one that is interrupted is simply run again.
"""

from collections import Counter
from dataclasses import dataclass, field

from django.db import transaction

from approvals import audit
from project.erasure import actions, columns, folder, listing, open_work, records, sources, sqlite_file
from project.erasure.listing import Item
from project.erasure.needle import Needle
from project.erasure.search import Found, Search
from workflows.files import store
from workflows.support.people import Role, User, require_role

# Workers go on meanwhile, and may copy the text, into a notice for one. So it looks again after each round.
MOST_ROUNDS = 3


@dataclass
class Report:
    # What held the text at the start.
    items: list[Item]
    # How many files could not be searched.
    unread: int
    is_erased: bool = False
    remaining: list[Item] = field(default_factory=list)
    # False if SQLite's files may still hold old copies of what was erased.
    is_scrubbed: bool = True

    @property
    def cleared(self) -> list[Item]:
        left = {(item.kind, item.id) for item in self.remaining}
        return [item for item in self.items if self.is_erased and (item.kind, item.id) not in left]

    @property
    def is_complete(self) -> bool:
        return self.is_erased and self.is_scrubbed and not self.remaining


def look(admin: User | None, text: str) -> Report:
    """No admin means the command line."""
    needle = _needle(admin, text)
    found = Search(needle).run()
    return Report(listing.items_in(found, needle), found.unread)


def erase(admin: User | None, text: str) -> Report:
    needle = _needle(admin, text)
    search = Search(needle)
    found = search.run()
    held = listing.items_in(found, needle)
    with transaction.atomic():
        audit.record(admin, "erasure.begun", after=_counts(held))

    for _round in range(MOST_ROUNDS):
        if open_work.stop(found):
            found = search.run()
        _erase_what_is_over(found, needle, admin)
        found = search.run()
        remaining = listing.items_in(found, needle)
        if not any(item.is_ours_to_erase for item in remaining):
            break

    is_scrubbed = sqlite_file.scrub(needle, is_still_stored=any(item.kind != "folder" for item in remaining))
    report = Report(held, found.unread, True, remaining, is_scrubbed)
    with transaction.atomic():
        audit.record(admin, "erasure.ended", after={"erased": len(report.cleared), "remaining": len(remaining)})
    return report


def _needle(admin: User | None, text: str) -> Needle:
    if admin:
        require_role(admin, Role.ADMIN)
    return Needle(text)


def _counts(items: list[Item]) -> dict[str, int]:
    return dict(Counter(item.kind for item in items))


def _erase_what_is_over(found: Found, needle: Needle, admin: User | None) -> None:
    runs = found.runs
    closed = {pk for pk in sorted(runs) if records.close_run(pk)}
    done = {pk for pk in sorted(found.actions) if actions.erase(pk, needle, found.files, admin)}
    for table in columns.ERASED:
        if table.kind not in ("actions", "reasons"):
            rows = found.rows[table].items()
            records.erase(table, [pk for pk, owner in rows if table.kind != "runs" or owner in closed], needle)
    sources.delete_leftovers(found)
    for digest in found.files - found.files_of(runs - closed, found.actions - done):
        with transaction.atomic():
            store.StoredFile.objects.filter(digest=digest).delete()
    folder.clear()
