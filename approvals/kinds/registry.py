"""The kinds that this process knows, by name. The shipped ones are listed in apps.py; defining any other adds it."""

from django.utils.translation import gettext as _

from approvals.kinds.base import KNOWN, Kind
from workflows.definitions import registry as workflows
from workflows.support.refusals import Invalid


def everything() -> dict[str, type[Kind]]:
    workflows.load()  # Users define their kinds beside their workflows.
    return KNOWN


def find(name: str) -> type[Kind] | None:
    return everything().get(name)


def get(name: str) -> type[Kind]:
    if kind := find(name):
        return kind
    raise Invalid(
        _("There is no kind of action named “%(name)s”. The kinds are: %(known)s.")
        % {"name": name[:64], "known": ", ".join(everything())}
    )
