"""What holds the text, as people are told it: by id and link, and never by quoting what it says."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from approvals.models import Action
from project.erasure import columns, folder, open_work, records, sources
from project.erasure.needle import Needle
from project.erasure.search import Found
from workflows.definitions import registry
from workflows.models import Run
from workflows.sources.models import Source

KINDS = {
    "sources": gettext_lazy("Sources"),
    "accounts": gettext_lazy("Accounts"),
    "settings": gettext_lazy("Settings"),
    "folder": gettext_lazy("Data folder"),
    "runs": gettext_lazy("Runs"),
    "actions": gettext_lazy("Actions"),
    "reasons": gettext_lazy("Reviewers' reasons"),
    "files": gettext_lazy("Files"),
    "mail": gettext_lazy("Saved and received messages"),
    "notices": gettext_lazy("Notices"),
    "guidance": gettext_lazy("Guidance"),
    "automations": gettext_lazy("Automations"),
    "todos": gettext_lazy("Todos"),
    "audit": gettext_lazy("Audit entries"),
    "other": gettext_lazy("Other records"),
}
# What a row is called, and the page where it is changed unless it has one of its own.
SETTINGS = {
    "accounts.User": (gettext_lazy("Account"), ""),
    "accounts.Token": (gettext_lazy("Token"), "users"),
    "auth.Group": (gettext_lazy("Group"), "groups"),
    "approvals.Endpoint": (gettext_lazy("Endpoint"), "endpoints"),
    "approvals.Rule": (gettext_lazy("Rule"), "policy"),
    "approvals.Policy": (gettext_lazy("Policy"), "policy"),
    "approvals.Switches": (gettext_lazy("Policy"), "policy"),
    "approvals.Tool": (gettext_lazy("Tool"), "policy"),
    "approvals.ToolServer": (gettext_lazy("Tool server"), ""),
    "sources.Source": (gettext_lazy("Source"), ""),
    "triggers.Trigger": (gettext_lazy("Trigger"), ""),
    "workflows.Definition": (gettext_lazy("Workflow"), "workflows"),
}


class Fate(models.TextChoices):
    ERASE = "erase", gettext_lazy("To be erased")
    CANCEL = "cancel", gettext_lazy("To be cancelled, then erased")
    PAUSE = "pause", gettext_lazy("To be erased, and paused")
    WAIT = "wait", gettext_lazy("Must end or be settled first")
    REPLACE = "replace", gettext_lazy("Its owner must replace it")
    CHANGE = "change", gettext_lazy("Must be changed by hand")


@dataclass(frozen=True)
class Item:
    kind: str
    id: str
    name: str = ""
    url: str = ""
    owner: str = ""
    fate: Fate = Fate.ERASE

    @property
    def is_ours_to_erase(self) -> bool:
        return self.fate in (Fate.ERASE, Fate.CANCEL, Fate.PAUSE)


def items_in(found: Found, needle: Needle) -> list[Item]:
    every = [*_sources(found), *_named(found), *_work(found), *_records(found, needle)]
    waiting = {item.id for item in every if item.fate == Fate.WAIT}
    every += _files(found, waiting)
    every += [Item("folder", str(path), fate=Fate.CHANGE) for path in folder.holding(needle)]
    return sorted(every, key=lambda item: (list(KINDS).index(item.kind), item.is_ours_to_erase))


def _sources(found: Found) -> Iterator[Item]:
    held = sources.holdings(found)
    for source in _rows(Source.objects.select_related("owner"), held.sources):
        yield Item("sources", source.public_id, source.name, _url(source), _owner(source), Fate.REPLACE)
    for old in [*held.old_versions, *held.loose_blobs]:
        source = old.source  # type: ignore[attr-defined]
        name = _("An earlier file of “%(name)s”") % {"name": source.name}
        yield Item("files", f"{source.public_id}/{old.pk}", name, _url(source), _owner(source))


def _named(found: Found) -> Iterator[Item]:
    for table in columns.NAMED:
        what, page = SETTINGS.get(table.label, (_("Settings"), ""))
        for row in _rows(table.model._base_manager, found.rows[table]):
            name = next((vars(row)[key] for key in ("username", "name", "host") if key in vars(row)), "")
            url = reverse(page) if page else _url(row)
            yield Item(table.kind, _id(row), f"{what} {name}".strip(), url, _owner(row), Fate.CHANGE)


def _work(found: Found) -> Iterator[Item]:
    under_way = Action.objects.filter(status__in=set(open_work.UNSETTLED) - set(open_work.STOPPABLE))
    blocked, fates = set(under_way.values_list("run", flat=True)), {}
    runs = Run.objects.select_related("requester").defer("input_json", "result_json")
    for run in _rows(runs, found.runs):
        is_stuck = run.ending or run.pk in blocked
        fates[run.pk] = Fate.ERASE if run.is_over else Fate.WAIT if is_stuck else Fate.CANCEL
        name = f"{registry.label(run.workflow)} · {_when(run)}"
        yield Item("runs", run.public_id, name, _url(run), _owner(run), fates[run.pk])
    held = {kind: found.of(kind) for kind in ("actions", "reasons")}
    for action in _rows(Action.objects.select_related("requester"), found.actions):
        if action.status in open_work.STOPPABLE:
            fate = Fate.CANCEL
        elif action.status in open_work.UNSETTLED or fates.get(action.run_id) == Fate.WAIT:
            fate = Fate.WAIT
        else:
            fate = Fate.ERASE
        name = f"{action.kind_label} · {_when(action)}"
        for kind in (kind for kind, pks in held.items() if action.pk in pks):
            yield Item(kind, action.public_id, name, _url(action), _owner(action), fate)


def _files(found: Found, waiting: set[str]) -> Iterator[Item]:
    """Only the start of a digest is given, since knowing all of it is leave to use the file."""
    runs, actions = (
        {row.pk for row in each.objects.in_bulk(waiting, field_name="public_id").values()} for each in (Run, Action)
    )
    needed = found.files_of(runs, actions)
    for digest in sorted(found.files):
        yield Item("files", digest[:12], fate=Fate.WAIT if digest in needed else Fate.ERASE)


def _records(found: Found, needle: Needle) -> Iterator[Item]:
    for table in (each for each in columns.ERASED if each.kind not in ("runs", "actions", "reasons")):
        for row in _rows(table.model._base_manager, found.rows[table]):
            fate = Fate.WAIT if records.is_in_use(row) else Fate.ERASE
            if table.kind == "automations":
                fate = Fate.PAUSE if needle.is_in(vars(row).get("input_json", "")) else fate
                name = needle.taken_from(vars(row).get("name") or getattr(row, "label", "") or row.title)
                yield Item(table.kind, _id(row), name, _url(row), _owner(row), fate)
            elif table.kind == "guidance":
                yield Item(table.kind, f"{row.workflow}/{row.step}/{row.number}")
            else:
                # A session's key would let the reader take it over.
                yield Item(table.kind, "session" if table.label == "sessions.Session" else _id(row), fate=fate)


def _rows(rows: Any, pks: Any) -> list[Any]:
    return [row for _pk, row in sorted(rows.in_bulk(list(pks)).items())]


def _when(row: Run | Action) -> str:
    return f"{timezone.localtime(row.created_at):%Y-%m-%d %H:%M}"


def _id(row: Any) -> str:
    return str(getattr(row, "public_id", row.pk))


def _url(row: Any) -> str:
    return row.get_absolute_url() if hasattr(row, "get_absolute_url") else ""


def _owner(row: Any) -> str:
    person = next((getattr(row, name) for name in ("owner", "requester", "user") if hasattr(row, f"{name}_id")), None)
    return person.username if person else ""
