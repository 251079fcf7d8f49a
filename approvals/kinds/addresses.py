"""Email domains: which are allowed, and which are our own. A domain never stands for its subdomains."""

import re
from collections.abc import Collection, Iterable

from django.contrib.auth import get_user_model
from django.db.models.functions import Lower
from django.utils.translation import gettext as _

from approvals.models import Switches
from workflows.mail.addresses import wire_domain
from workflows.support.refusals import Invalid

DOMAIN = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
ITEM = re.compile(r'(?:"[^"\r\n]*"(?= *<)|[^,;，；、\r\n])+')


def split(text: str) -> list[str]:
    """The items of a list as people type one. A name in quotes may hold a comma."""
    return [part.strip() for part in ITEM.findall(text) if part.strip()]


def domain_of(address: str) -> str:
    return address.rpartition("@")[2].lower()


def read_domains(text: str) -> list[str]:
    domains = []
    for typed in " ".join(split(text)).split():
        domain = wire_domain(typed.removeprefix("@")).lower()
        if not DOMAIN.fullmatch(domain):
            raise Invalid(_("“%(text)s” is not a domain. Write it like example.com.") % {"text": typed[:100]})
        domains.append(domain)
    return list(dict.fromkeys(domains))


def beyond(domains: Collection[str], recipients: Iterable[str]) -> list[str]:
    return [address for address in recipients if "@" in address and domain_of(address) not in domains]


def outside(recipients: Iterable[str]) -> list[str]:
    """Addresses beyond our own domains or, until an admin has named those, that belong to nobody here."""
    addresses = [address for address in recipients if "@" in address]
    if not addresses:
        return []
    if domains := Switches.read().own_domains:
        return beyond(domains, addresses)
    users = get_user_model().objects.filter(is_active=True).annotate(address=Lower("email"))
    ours = set(users.filter(address__in=[address.lower() for address in addresses]).values_list("address", flat=True))
    return [address for address in addresses if address.lower() not in ours]
