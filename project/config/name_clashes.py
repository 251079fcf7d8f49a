"""Catches a user's module that has the name of one of ours, or of a library's, before it fails in some baffling way."""

import os
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from project.config.environment import BadSetting

OUR_FOLDER = Path(__file__).resolve().parents[2]
OUR_PACKAGES = ("project", "workflows", "approvals")


def refuse_shadows(modules: list[str]) -> None:
    for name in OUR_PACKAGES:
        found = _imported_from(name)
        if found and not found.is_relative_to(OUR_FOLDER / name):
            raise _clash(found, name)
    folders = [str(Path.cwd()), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    for module in modules:
        name = module.partition(".")[0]
        if not name.isidentifier():
            raise BadSetting(f"COUNTERSIGN_WORKFLOWS takes module names such as my_flows, not “{module}”.")
        theirs = [spec for folder in folders if (spec := PathFinder.find_spec(name, [folder]))]
        places = [_place(spec.origin, spec.submodule_search_locations) for spec in theirs]
        strangers = [place for place in places if place and not place.is_relative_to(OUR_FOLDER / name)]
        if strangers and (name in OUR_PACKAGES or _imported_from(name) not in places):
            raise _clash(strangers[0], name)


def _imported_from(name: str) -> Path | None:
    spec = find_spec(name)
    return _place(spec.origin, spec.submodule_search_locations) if spec else None


def _place(origin: str | None, folders: list[str] | None) -> Path | None:
    place = next(iter(folders or []), origin)
    return Path(place).resolve() if place else None


def _clash(path: Path, name: str) -> BadSetting:
    owner = "Countersign's own" if name in OUR_PACKAGES else "the installed"
    return BadSetting(
        f"{path} shadows {owner} module “{name}”. Rename it, for example to my_{name}, "
        "and use the new name in COUNTERSIGN_WORKFLOWS."
    )
