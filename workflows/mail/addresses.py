"""An email address as people write it, and as SMTP wants it."""

import re

import idna
from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]+@[\w.-]+", re.ASCII)
MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,500}>")
OUR_MESSAGE_ID = re.compile(r"<[0-9a-f]{32}@countersign>")
NAMED = re.compile(r'(?:"(?P<quoted>(?:[^"\\\r\n]|\\.)*)" *|(?P<name>[^<>\r\n]*))<(?P<address>[^<>]+)>')


def name_and_address(text: str) -> tuple[str, str]:
    """The two parts of `Mei Chen <mei@example.com>`. Any other text comes back whole, as the address."""
    if not (found := NAMED.fullmatch(text.strip())):
        return "", text.strip()
    name, address = (found["name"] or "").strip(), found["address"].strip()
    if "@" in name and name.lower() != address.lower():
        return "", text.strip()  # Two addresses, one of which must not be dropped as a name.
    return name or re.sub(r"\\(.)", r"\1", found["quoted"] or ""), address


def wire_domain(domain: str) -> str:
    """The domain in ASCII, or "" if it has no such form."""
    try:
        # Python's own codec only checks an ASCII name, but would turn straße.de into another domain, strasse.de.
        return (domain.encode("idna") if domain.isascii() else idna.encode(domain, uts46=True)).decode()
    except UnicodeError:
        return ""


def wire_address(address: str) -> str:
    """A bare address as SMTP wants it. Raises `Invalid` for anything else."""
    local, _at, domain = address.rpartition("@")
    encoded = f"{local}@{wire_domain(domain)}"
    # A reader would decode "=?…?=" into some other address than the one that was approved.
    if not ADDRESS.fullmatch(encoded) or "=?" in encoded:
        raise Invalid(_("“%(address)s” is not an email address that can be sent to.") % {"address": address})
    return encoded
