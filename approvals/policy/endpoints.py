"""Registering the addresses that webhook actions and chat notices may be posted to. Each change is audited."""

from django.db import IntegrityError, transaction
from django.utils.translation import gettext as _

from approvals import audit
from approvals.audit.chain import refusals_recorded
from approvals.models import Endpoint, Switches
from approvals.models.endpoints import require_web_address
from approvals.statuses import Risk
from workflows.support.people import Role, User, require_role
from workflows.support.refusals import Conflict


def add(
    admin: User,
    name: str,
    url: str,
    use: str = Endpoint.Use.ACTIONS,
    risk: str = Risk.MEDIUM,
    deduplicates: bool = False,
) -> Endpoint:
    with refusals_recorded(admin, "add an endpoint"):
        require_role(admin, Role.ADMIN)
        require_web_address(url)
        try:
            with transaction.atomic():
                endpoint = Endpoint.objects.create(name=name, url=url, use=use, risk=risk, deduplicates=deduplicates)
                audit.record(admin, "endpoint.added", name, after=_snapshot(endpoint))
        except IntegrityError:
            raise Conflict(_("There is already an endpoint called “%(name)s”.") % {"name": name}) from None
    return endpoint


def remove(admin: User, endpoint: Endpoint) -> None:
    with refusals_recorded(admin, "remove an endpoint"), transaction.atomic():
        require_role(admin, Role.ADMIN)
        if Endpoint.objects.filter(pk=endpoint.pk).delete()[0]:
            Switches.book_refile()
            audit.record(admin, "endpoint.removed", endpoint.name, before=_snapshot(endpoint))


def _snapshot(endpoint: Endpoint) -> dict[str, object]:
    return {"host": endpoint.host, "use": endpoint.use, "risk": endpoint.risk, "deduplicates": endpoint.deduplicates}
