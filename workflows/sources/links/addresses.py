"""Which addresses a user's link may lead to."""

import ipaddress
import socket
from collections.abc import Collection

from django.utils.translation import gettext as _

from workflows.refusals import Invalid

# IPv6 ranges whose last four bytes are an IPv4 address, to which a gateway forwards.
CARRYING_IPV4 = [ipaddress.ip_network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


class Unreachable(Invalid):
    """The link may well work later."""


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if any(address in network for network in CARRYING_IPV4):
            address = ipaddress.IPv4Address(address.packed[-4:])
        elif address.sixtofour:
            address = address.sixtofour
        elif address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def resolve(host: str, port: int, allowed_hosts: Collection[str]) -> list[str]:
    """The addresses to connect to. Use these and not the name, which may answer otherwise when asked again."""
    try:
        found = [str(each[4][0]) for each in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError) as error:
        raise Unreachable(_("The host %(host)s can't be found. Check the link.") % {"host": host}) from error
    if host.lower().rstrip(".") not in allowed_hosts and not all(map(is_public, found)):
        raise Invalid(
            _("%(host)s is a private address. An admin can allow this host on the Sources page.") % {"host": host}
        )
    return list(dict.fromkeys(found))
