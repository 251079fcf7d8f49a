"""Which addresses a user's link may lead to, and the way there.

A name may answer otherwise when it is looked up again, so a request goes to the address that was checked. A proxy is
given the name only if an admin trusts it, or if a certificate will show that the host which answered bears that name.
"""

import ipaddress
import socket
from collections.abc import Collection
from dataclasses import dataclass
from urllib.request import getproxies, proxy_bypass

from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid

# IPv6 ranges whose last four bytes are an IPv4 address, to which a gateway forwards.
CARRYING_IPV4 = [ipaddress.ip_network(each) for each in ("::ffff:0:0/96", "64:ff9b::/96", "::/96")]


class Unreachable(Invalid):
    """The link may well work later."""


@dataclass(frozen=True)
class Route:
    # To be tried in turn.
    hosts: list[str]
    proxy: str | None = None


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


def route_to(scheme: str, host: str, port: int, allowed_hosts: Collection[str]) -> Route:
    is_allowed, proxy = host.lower().rstrip(".") in allowed_hosts, _proxy_for(scheme, host, port)
    found = _look_up(host, port)
    if not all(map(is_public, found)):
        if is_allowed:
            return Route(found)
        raise Invalid(
            _("%(host)s is a private address. An admin can allow this host on the Sources page.") % {"host": host}
        )
    # Behind a proxy, this machine may know no outside name. But a name of one word can only be an inside one.
    if proxy and (is_allowed or (scheme == "https" and (found or "." in host.strip(".")))):
        return Route([host], proxy)
    if found:
        return Route(found, proxy)
    if proxy:
        problem = _(
            "Only the proxy can look up %(host)s, so it may be a private address. "
            "Use a full https:// link, or have an admin allow this host on the Sources page."
        )
        raise Unreachable(problem % {"host": host})
    raise Unreachable(_("The host %(host)s can't be found. Check the link.") % {"host": host})


def _look_up(host: str, port: int) -> list[str]:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(each[4][0]) for each in found))


def _proxy_for(scheme: str, host: str, port: int) -> str | None:
    proxies = getproxies()
    if not (proxy := proxies.get(scheme) or proxies.get("all")) or proxy_bypass(f"{host}:{port}"):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
