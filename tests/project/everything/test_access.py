"""Every page and route, as a stranger and in every role. What counts is what was shown and what was stored."""

import json
from collections import defaultdict
from copy import deepcopy
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.urls import get_resolver, resolve

from project.accounts.models import Token
from tests.project.everything.routes import API, ENDPOINT_PATH, INVOLVED, NOBODY, PAGES, PRIVATE, Visit
from tests.support.mcp import CREDENTIAL

# Anyone's visit may leave a mark in these.
TRACES = {"django_session", "approvals_audithead", "approvals_auditentry"}


def every_route(resolver, prefix=""):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern)
        yield from every_route(entry, route) if hasattr(entry, "url_patterns") else [route]


def stored():
    with connection.cursor() as cursor:
        tables = set(connection.introspection.table_names()) - TRACES
        return {table: cursor.execute(f"SELECT * FROM {table} ORDER BY 1").fetchall() for table in tables}


class Visitor:
    def __init__(self, user):
        self.client, self.token = Client(raise_request_exception=False), {}
        if user:
            self.client.force_login(user)
            token, secret = Token.objects.issue(user)
            token.note_use()
            self.token = {"Authorization": f"Bearer {secret}"}
        self.cookies = self.client.cookies

    def send(self, visit, things):
        self.client.cookies = deepcopy(self.cookies)
        address, is_api = visit.address.format(**things), visit.address.startswith(("/api/", "/mcp", "/metrics"))
        data = {name: value.format(**things) if isinstance(value, str) else value for name, value in visit.data.items()}
        if "file" in data:
            data["file"] = SimpleUploadedFile(data["file"][0], data["file"][1].encode())
        headers = self.token if is_api else {}
        if visit.method == "POST" and ("file" in data or not is_api):
            return self.client.post(address, data, headers=headers)
        body = "" if visit.method == "GET" else json.dumps(data)
        return self.client.generic(visit.method, address, body, "application/json", headers=headers)

    def tries(self, visit, things, before):
        """The reply, its text, and whether anything was changed. The change is then undone."""
        verbs = set()

        def note(execute, sql, *rest):
            verbs.add(sql.split()[0])
            return execute(sql, *rest)

        with transaction.atomic():
            with connection.execute_wrapper(note):
                reply = self.send(visit, things)
                text = reply.getvalue().decode(errors="replace")
            changed = bool(verbs - {"SELECT", "SAVEPOINT", "RELEASE", "ROLLBACK"}) and stored() != before
            transaction.set_rollback(True)
        return reply, text, changed


def was_answered(visit, reply):
    if visit.method == "GET":
        return reply.status_code < 300
    return reply.status_code < 400 and "next=" not in reply.get("Location", "")


def with_other_methods(visits, things):
    """Adds, for each route, that nobody gets anywhere by a method that is not listed for it."""
    by_route = defaultdict(list)
    for visit in visits:
        by_route[resolve(urlsplit(visit.address.format(**things)).path).route].append(visit)
    assert set(every_route(get_resolver())) - set(by_route) == set(), "Say in routes.py who may use these."
    for first, *others in by_route.values():
        for method in {"GET", "POST"} - {visit.method for visit in [first, *others]}:
            yield Visit(method, first.address, NOBODY, changes=method == "POST")
    yield from visits


@pytest.mark.once
@pytest.mark.timeout(600)
def test_everyone_sees_and_changes_exactly_what_their_role_allows(cast, things):
    visitors = {who: Visitor(user) for who, user in {"stranger": None, **cast}.items()}
    secrets = [ENDPOINT_PATH, CREDENTIAL, settings.COUNTERSIGN_SIGNING_KEY, settings.SECRET_KEY]
    secrets += [visitor.token["Authorization"].split()[1] for visitor in visitors.values() if visitor.token]
    before, faults = stored(), []

    for visit in with_other_methods(PAGES + API, things):
        for who, visitor in visitors.items():
            reply, text, changed = visitor.tries(visit, things, before)
            got_through = changed if visit.changes else was_answered(visit, reply)
            found = {
                "crashed it": reply.status_code >= 500,
                "got through": got_through and who not in visit.allowed,
                "was stopped": not got_through and who in visit.allowed,
                "changed something": changed and not visit.changes,
                "saw someone else's words": PRIVATE in text and who not in INVOLVED,
                "saw a secret": any(secret in text for secret in secrets),
            }
            where = f"{visit.method} {visit.address} ({reply.status_code})"
            faults += [f"{where}: {who} {fault}" for fault, is_so in found.items() if is_so]

    assert not faults, "\n".join(faults)
