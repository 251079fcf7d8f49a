"""An import is a run, so it shows its progress and warnings, and survives a worker's death."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from workflows.definitions.state import State
from workflows.definitions.steps import ConditionalStep, Step
from workflows.definitions.workflow import Workflow
from workflows.engine import foreground, runs
from workflows.models import Run
from workflows.runtime.jobs import without_broker
from workflows.sources.imports import versions
from workflows.sources.links.addresses import Unreachable
from workflows.sources.models import Import, Source, Version
from workflows.support.errors import PermanentError, TemporaryError
from workflows.support.people import User, command_line_user
from workflows.support.refusals import Invalid, Refused

MOST_WARNINGS = 40


def has_link(state: State) -> bool:
    """The source is a new link"""
    return Import.objects.filter(public_id=state.input["import"]).exclude(link="").exists()


def download(state: State) -> None:
    with _requested(state) as request:
        versions.fetch(request)


def read(state: State) -> None:
    with _requested(state) as request:
        refreshing = request.mode == Import.Mode.REFRESH
        version = versions.refresh(request.source) if refreshing else versions.apply(request)
    for warning in warnings(version):
        state.warn(warning)
    state.result = {"source": request.source.name, "version": version.number, "url": request.source.get_absolute_url()}


@contextmanager
def _requested(state: State) -> Iterator[Import]:
    # Only the run that the request started may carry it out: anyone who can see a run can run its input again.
    requests = Import.objects.filter(public_id=state.input["import"], run=state.run)
    try:
        yield requests.get()
    except Unreachable as error:
        raise TemporaryError(str(error)) from error
    except Refused as error:
        raise PermanentError(str(error)) from error
    except Exception as error:
        if requests.exists():
            raise
        raise PermanentError(_("This import no longer applies. Add the file again in Sources.")) from error


import_source = Workflow(
    "import_source",
    [
        ConditionalStep("download", download, condition=has_link, retries=2, label=gettext_lazy("Download")),
        Step("read", read, retries=1, label=gettext_lazy("Read and check")),
    ],
    label=gettext_lazy("Import a source"),
    listed=False,
)


@transaction.atomic
def start(user: User, request: Import) -> Run:
    request.run = runs.start(import_source, user, {"import": request.public_id}, reference=request.source.name)
    request.save(update_fields=["run"])
    return request.run


def run_now(request: Import) -> Source:
    """Carry out a command's import in this process, whether or not any worker is up."""
    with without_broker():
        run = foreground.follow(start(command_line_user(), request))
    if run.status != Run.Status.COMPLETED:
        raise Invalid(failure(run))
    return Source.objects.get(pk=request.source_id)


def failure(run: Run) -> str:
    """Why the import failed, without the name of the step."""
    return run.attempts.exclude(error="").order_by("id").values_list("error", flat=True).last() or run.error


def warnings(version: Version) -> list[str]:
    """The version's notes, the most pressing first."""
    tables = list(version.tables.all())
    notes = [("", note) for note in version.notes if note.code != "private_missing"]
    notes += [("", note) for note in version.source.holds]
    notes += [(f"{table.name}: " if len(tables) > 1 else "", note) for table in tables for note in table.notes]
    notes.sort(key=lambda pair: ("question", "warning", "info").index(pair[1].level))
    worded = [f"{prefix}{note}" for prefix, note in notes]
    more = [_("The source's page has more notes.")] if len(worded) > MOST_WARNINGS else []
    return worded[:MOST_WARNINGS] + more
