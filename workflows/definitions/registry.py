"""The workflows that this installation knows: the shipped ones, and those in COUNTERSIGN_WORKFLOWS."""

import pkgutil
import threading
import time
import traceback
from importlib import import_module

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.definitions import user_code
from workflows.definitions.user_code import OURS
from workflows.definitions.workflow import Workflow
from workflows.support.errors import DefinitionError
from workflows.support.refusals import Conflict

_workflows: dict[str, Workflow] = {}
_shipped: set[str] = set()
_added_at: dict[str, float] = {}
_loading = threading.RLock()
_loaded = False


def add(workflow: Workflow, *, replace: bool = False, shipped: bool = False) -> Workflow:
    """A user's workflow takes the place of a shipped one that gives way, so that no upgrade takes a name from them."""
    if _workflows.setdefault(workflow.name, workflow) is not workflow:
        if workflow.name in _shipped and workflow.name in settings.WORKFLOWS_THAT_GIVE_WAY:
            _shipped.remove(workflow.name)
        elif not replace:
            raise DefinitionError(f"Two workflows are named “{workflow.name}”. Rename one of them.")
    _workflows[workflow.name], _added_at[workflow.name] = workflow, time.monotonic()
    if shipped:
        _shipped.add(workflow.name)
    return workflow


def load() -> dict[str, Workflow]:
    global _loaded
    with _loading:
        if not _loaded:
            shipped = import_module(settings.SHIPPED_WORKFLOWS)
            for module in pkgutil.walk_packages(shipped.__path__, f"{shipped.__name__}."):
                _add_from(module.name, shipped=True)
            user_code.running()
            for name in settings.COUNTERSIGN_WORKFLOWS:
                _add_from_user(name)
            _loaded = True
    return _workflows


def find(name: str) -> Workflow | None:
    return load().get(name)


def seconds_held(name: str) -> float:
    """How long ago this process loaded it."""
    return time.monotonic() - _added_at[name]


def is_shipped(name: str) -> bool:
    return name in load() and name in _shipped


def require_shipped(workflow: Workflow) -> None:
    """For the page of a shipped workflow that gives way to a user's."""
    if not is_shipped(workflow.name):
        message = _("This is not available, because a workflow of your own is called “%(name)s”.")
        raise Conflict(message % {"name": workflow.name})


def listed() -> list[Workflow]:
    return [workflow for workflow in load().values() if workflow.listed]


def offered() -> list[Workflow]:
    """Those that a page offers to start or to schedule."""
    elsewhere = set(filter(is_shipped, settings.WORKFLOWS_SET_UP_ELSEWHERE))
    return [workflow for workflow in listed() if workflow.name not in elsewhere]


def choices(*also: str) -> list[tuple[str, str]]:
    """For a menu. One that is not listed is there only if it is named, as by a link to its runs."""
    return [(name, str(workflow.label)) for name, workflow in load().items() if workflow.listed or name in also]


def label(name: str) -> str:
    workflow = find(name)
    return str(workflow.label) if workflow else name


def advice() -> str:
    return _("Name its module in COUNTERSIGN_WORKFLOWS, and start Countersign again.")


def _add_from(module: str, *, shipped: bool = False) -> bool:
    """Whether it holds a workflow or a kind of action, which registers itself."""
    found = list(vars(import_module(module)).values())
    workflows = [add(value, shipped=shipped) for value in found if isinstance(value, Workflow)]
    kinds = [value for value in found if isinstance(value, type) and hasattr(value, "kind_name")]
    return bool(workflows) or any(kind.__module__.partition(".")[0] not in OURS for kind in kinds)


def _add_from_user(module: str) -> None:
    where = f"COUNTERSIGN_WORKFLOWS names “{module}”"
    package = module.partition(".")[0]
    if package in OURS and not module.startswith(settings.SHIPPED_WORKFLOWS):
        raise DefinitionError(f"{where}, but “{package}” is one of Countersign's own packages. Rename your module.")
    try:
        is_of_use = _add_from(module)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            advice = "Give a module's name, without .py, from the current folder or PYTHONPATH."
            raise DefinitionError(f"{where}, which was not found. {advice}") from error
        lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        at = f" at line {lines[-1].lineno} of {lines[-1].filename}" if lines else ""
        cause = error if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
        raise DefinitionError(f"{where}, which failed to load{at}. {cause}") from error
    if not is_of_use:
        raise DefinitionError(f"{where}, which has no Workflow and no Kind at its top level.")
