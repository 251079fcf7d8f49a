"""The kinds that this process knows, by name. Defining one registers it."""

from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

from workflows.definitions import registry as workflows
from workflows.support.errors import DefinitionError
from workflows.support.refusals import Invalid

if TYPE_CHECKING:
    from approvals.kinds.base import Kind

_kinds: dict[str, type["Kind"]] = {}


def register(kind: type["Kind"]) -> None:
    known = _kinds.get(kind.kind_name, kind)
    if (known.__module__, known.__qualname__) != (kind.__module__, kind.__qualname__):
        raise DefinitionError(f"{known.__module__} already has a kind named {kind.kind_name!r}. Choose another name.")
    _kinds[kind.kind_name] = kind


def everything() -> dict[str, type["Kind"]]:
    workflows.load()  # Users define their kinds beside their workflows.
    return _kinds


def find(name: str) -> type["Kind"] | None:
    return everything().get(name)


def get(name: str) -> type["Kind"]:
    if kind := find(name):
        return kind
    raise Invalid(
        _("There is no kind of action named “%(name)s”. The kinds are: %(known)s.")
        % {"name": name[:64], "known": ", ".join(everything())}
    )


def label(name: str) -> str:
    return str(kind.kind_label) if (kind := find(name)) else name
