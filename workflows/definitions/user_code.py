"""The user's own modules: those in COUNTERSIGN_WORKFLOWS, and those of theirs that these import.

They are found by reading, never by running, so a broken file is found too, and so is an import inside a function.
Under `up --reload`, every process imports them from a snapshot that is known to load. One that starts while the files
on disk are broken, such as a restarted worker or a timed step's, therefore has the same code as the rest.
"""

import ast
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, resolve_name, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

OURS = ("project", "workflows", "approvals")
# The variable by which `up --reload` tells its processes where their snapshot is.
SNAPSHOT = "COUNTERSIGN_SNAPSHOT"


class Module(NamedTuple):
    path: str
    # The file's bytes, a character each, so that Python alone decides on their encoding.
    source: str


Code = dict[str, Module]


def on_disk() -> Code:
    code: Code = {}
    named = {name.partition(".")[0] for name in settings.COUNTERSIGN_WORKFLOWS}
    waiting, seen = list(settings.COUNTERSIGN_WORKFLOWS), {""}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        waiting.append(name.rpartition(".")[0])
        path = _file_of(name)
        if path and (name.partition(".")[0] in named or not {"site-packages", "dist-packages"} & set(path.parts)):
            with suppress(OSError):
                code[name] = Module(str(path), path.read_bytes().decode("latin-1"))
                waiting += _imports(code[name].source, name if path.stem == "__init__" else name.rpartition(".")[0])
    return code


@cache
def running() -> Code:
    """The code that this process has. The first call must come before any of it is imported."""
    if SNAPSHOT not in os.environ:
        return on_disk()
    code = {name: Module(*module) for name, module in json.loads(Path(os.environ[SNAPSHOT]).read_text()).items()}
    sys.meta_path.insert(0, _SnapshotFinder(code))
    return code


def newer_files() -> list[str]:
    """The names of the files that were edited after this process loaded them."""
    return sorted(Path(module.path).name for name, module in on_disk().items() if module != running().get(name))


def is_reloading() -> bool:
    return SNAPSHOT in os.environ


def problem_file(snapshot: Path) -> Path:
    """Where `up --reload` says why the latest edit did not load."""
    return snapshot.with_name("problem.txt")


def problem() -> str:
    with suppress(KeyError, FileNotFoundError):
        return problem_file(Path(os.environ[SNAPSHOT])).read_text(encoding="utf-8")
    return ""


def _file_of(name: str) -> Path | None:
    top, *inside = name.split(".")
    spec = None
    if top not in OURS and top not in sys.stdlib_module_names:
        with suppress(ImportError, ValueError):
            spec = find_spec(top)  # Of a top-level name, which imports nothing.
    if spec is None:
        return None
    places = [Path(folder, *inside) for folder in spec.submodule_search_locations or []]
    files = [file for place in places for file in (place / "__init__.py", place.with_suffix(".py"))]
    return next((file for file in (files if inside else [Path(spec.origin or "")]) if _is_source(file)), None)


def _is_source(file: Path) -> bool:
    return file.suffix == ".py" and file.is_file()


@lru_cache(maxsize=1024)
def _imports(source: str, package: str) -> list[str]:
    try:
        return list(_names_in(ast.parse(source.encode("latin-1")), package))
    except (SyntaxError, ValueError, ImportError):
        return []


def _names_in(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


class _SnapshotFinder:
    def __init__(self, code: Code) -> None:
        self.code = code

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        module = self.code.get(name)
        return spec_from_file_location(name, module.path, loader=_SnapshotLoader(name, module)) if module else None


class _SnapshotLoader(SourceFileLoader):
    def __init__(self, name: str, module: Module) -> None:
        super().__init__(name, module.path)
        self.source = module.source.encode("latin-1")

    def get_code(self, fullname: str) -> Any:
        return self.source_to_code(self.source, self.path)
