import pytest
from django.db import OperationalError, connection
from django.test import Client


def test_a_missing_page_and_a_forbidden_one_keep_the_side_bar(requester, client_for):
    client = client_for(requester)

    for url, status, words in [("/nowhere/", 404, "nothing at this address"), ("/users/", 403, "admins and auditors")]:
        response = client.get(url)
        assert (response.status_code, words in response.text, 'class="sidebar"' in response.text) == (
            status,
            True,
            True,
        )


def test_htmx_gets_a_sentence_rather_than_a_page(requester, client_for):
    response = client_for(requester).get("/users/", headers={"HX-Request": "true"})

    assert (response.status_code, response["Content-Type"]) == (403, "text/plain; charset=utf-8")


def test_a_stale_form_says_that_nothing_changed(requester):
    client = Client(enforce_csrf_checks=True)
    client.force_login(requester)

    response = client.post("/settings/", {"city": "Paris"})

    assert (response.status_code, "Nothing was changed" in response.text) == (403, True)


def test_without_its_database_it_still_draws_an_error_page_and_fails_its_health_check(requester, client_for):
    def refuse(*arguments):
        raise OperationalError("the database has gone")

    client = client_for(requester)
    client.raise_request_exception = False
    assert client.get("/healthz").json() == {"status": "ok"}

    with connection.execute_wrapper(refuse):
        page, health = client.get("/settings/"), client.get("/healthz")

    assert (page.status_code, health.status_code) == (500, 503)
    assert "Something went wrong" in page.text
    assert "has gone" not in page.text


@pytest.mark.parametrize(
    ("host", "status"), [("localhost:8000", 200), ("192.168.1.20:8000", 200), ("[::1]", 200), ("other.example", 400)]
)
def test_it_answers_to_addresses_and_to_its_own_names_alone(db, client, host, status):
    response = client.get("/login/", headers={"Host": host})

    assert response.status_code == status
    assert ("COUNTERSIGN_URL" in response.text) == (status == 400)
