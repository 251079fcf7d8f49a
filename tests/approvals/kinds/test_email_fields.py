"""Addresses and subjects as people and models write them."""

import pytest

from approvals import Email
from approvals.kinds import addresses
from approvals.proposals import drafts
from workflows.support.refusals import Invalid

MEI, BO = "mei@example.com", "bo@example.com"


def checked(requester, **changes):
    return drafts.check("email", {"to": [MEI], "subject": "Today", "body": "Hello", **changes}, requester).payload


@pytest.mark.parametrize(
    ("typed", "to"),
    [
        ([f"Mei Chen <{MEI}>", f"<{BO}>", MEI], [MEI, BO]),
        ([f"Chen, Mei <{MEI}>"], [MEI]),
        (f'"Chen, Mei" <{MEI}>; 柏<{BO}>', [MEI, BO]),
        (f"{MEI} <{MEI}>", [MEI]),
        (f'"{BO}" <{MEI}>', [MEI]),
        ("Jo <jo@straße.example>", ["jo@xn--strae-oqa.example"]),
    ],
)
def test_a_named_address_is_signed_as_the_bare_address(requester, typed, to):
    assert checked(requester, to=typed)["to"] == to


@pytest.mark.parametrize(
    "typed", [f"{BO}, Mei <{MEI}>", f"Bo <{BO}> Mei <{MEI}>", f"Mei <{MEI}", f"Mei\nChen <{MEI}>", "Mei <mei>"]
)
def test_an_address_that_is_not_clearly_one_is_refused(requester, typed):
    with pytest.raises(Invalid, match="is not an email address"):
        checked(requester, to=[typed])


def test_a_subject_loses_its_outer_newlines_and_may_hold_no_other(requester):
    assert checked(requester, subject="\r\n Today's figures \n\n")["subject"] == "Today's figures"
    with pytest.raises(Invalid, match="line break"):
        checked(requester, subject="Today\nBcc: eve@example.com")


def test_whatever_0_1_0_could_sign_still_reads_as_it_was_signed():
    to = ["Mei@Old_Host.example", "jo@xn--ls8h.example", "jo@strasse.example", "root@localhost"]
    signed = {"to": to, "cc": [], "subject": "  Today\t", "body": "\nHello\n"}

    assert drafts.model_from(drafts.Draft("email", signed)) == Email.model_construct(**signed)


def test_a_listed_domain_is_read_as_addresses_are():
    assert addresses.read_domains("@Straße.example, Example.com") == ["xn--strae-oqa.example", "example.com"]
