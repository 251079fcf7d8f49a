"""The workflows that this installation knows: the shipped ones, and those in COUNTERSIGN_WORKFLOWS."""

import pkgutil
import threading
import traceback
from importlib import import_module

from django.conf import settings

from workflows.definitions.workflow import Workflow
from workflows.errors import DefinitionError

OURS = ("project", "workflows", "approvals")

_workflows: dict[str, Workflow] = {}
_loading = threading.RLock()
_loaded = False


def add(workflow: Workflow, *, replace: bool = False) -> Workflow:
    if _workflows.setdefault(workflow.name, workflow) is not workflow and not replace:
        raise DefinitionError(f"Two workflows are named “{workflow.name}”. Rename one of them.")
    _workflows[workflow.name] = workflow
    return workflow


def load() -> dict[str, Workflow]:
    global _loaded
    with _loading:
        if not _loaded:
            shipped = import_module(settings.SHIPPED_WORKFLOWS)
            for module in pkgutil.walk_packages(shipped.__path__, f"{shipped.__name__}."):
                _add_from(module.name)
            for name in settings.COUNTERSIGN_WORKFLOWS:
                _add_from_user(name)
            _loaded = True
    return _workflows


def find(name: str) -> Workflow | None:
    return load().get(name)


def listed() -> list[Workflow]:
    return [workflow for workflow in load().values() if workflow.listed]


def label(name: str) -> str:
    workflow = find(name)
    return str(workflow.label) if workflow else name


def _add_from(module: str) -> int:
    found = [value for value in vars(import_module(module)).values() if isinstance(value, Workflow)]
    return len([add(workflow) for workflow in found])


def _add_from_user(module: str) -> None:
    where = f"COUNTERSIGN_WORKFLOWS names “{module}”"
    package = module.partition(".")[0]
    if package in OURS and not module.startswith(settings.SHIPPED_WORKFLOWS):
        raise DefinitionError(f"{where}, but “{package}” is one of Countersign's own packages. Rename your module.")
    try:
        count = _add_from(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            advice = "Give a module's name, without .py, from the current folder or PYTHONPATH."
            raise DefinitionError(f"{where}, which was not found. {advice}") from error
        lines = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        at = f" at line {lines[-1].lineno} of {lines[-1].filename}" if lines else ""
        cause = error if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
        raise DefinitionError(f"{where}, which failed to load{at}. {cause}") from error
    if not count:
        raise DefinitionError(f"{where}, which has no Workflow at its top level.")
