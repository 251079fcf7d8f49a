import re

from approvals.kinds import addresses
from project.accounts import people
from workflows.notices.sender import SEND_NOTICE, notify

TYPED = "buyer@rival.test"
PROFILE = {"language": "en", "time_zone": "UTC", "city": "", "email": TYPED}


def link_in(message):
    return re.search(r"http\S+", message.text)[0]


def test_a_typed_address_counts_for_nothing_until_its_owner_confirms_it(requester, outsider, client_for, smtp):
    client = client_for(requester)
    assert "not confirmed yet" in client.post("/settings/", PROFILE, follow=True).text
    notify(requester, "News", "")
    SEND_NOTICE.run(0)
    [letter] = smtp.to(TYPED)
    assert (addresses.outside([TYPED]), len(smtp.to("requester@example.com"))) == ([TYPED], 1)

    assert client_for(outsider).post(link_in(letter)).status_code == 403
    assert client.get(link_in(letter)).status_code == 200
    assert addresses.outside([TYPED]) == [TYPED]

    client.post(link_in(letter))
    requester.refresh_from_db()
    assert (requester.email, requester.unconfirmed_email, addresses.outside([TYPED])) == (TYPED, "", [])


def test_a_link_confirms_only_the_address_that_it_was_sent_to(requester, client_for, smtp):
    client = client_for(requester)
    client.post("/settings/", {**PROFILE, "email": "mine@home.test"})
    client.post("/settings/", PROFILE)
    assert client.post(link_in(smtp.to("mine@home.test")[0])).status_code == 403


def test_asking_for_links_cannot_flood_a_stranger(requester, client_for, smtp):
    client = client_for(requester)
    client.post("/settings/", PROFILE)
    replies = [client.post("/settings/email/").status_code for _ in range(6)]
    assert (replies, len(smtp.to(TYPED))) == ([302] * 4 + [409] * 2, 5)


def test_with_no_mail_server_an_admin_vouches_for_the_address_that_they_saw(requester, admin, client_for):
    assert "ask an admin" in client_for(requester).post("/settings/", PROFILE, follow=True).text
    vouch = f"{requester.get_absolute_url()}email/"
    assert client_for(admin).post(vouch, {"address": "other@example.com"}).status_code == 409
    client_for(admin).post(vouch, {"address": TYPED})
    assert people.named("requester").email == TYPED
