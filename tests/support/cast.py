"""The recurring cast, and ways to act as one of them."""

import pytest
from django.test import Client

PASSWORD = "correct horse battery staple"


def person(name, role):
    @pytest.fixture(name=name)
    def fixture(db, django_user_model):
        return django_user_model.objects.create_user(name, f"{name}@example.com", PASSWORD, role=role)

    return fixture


requester = person("requester", "member")
outsider = person("outsider", "member")
approver = person("approver", "reviewer")
second_approver = person("second_approver", "reviewer")
admin = person("admin", "admin")
auditor = person("auditor", "auditor")


@pytest.fixture
def client_for():
    def sign_in(user):
        client = Client()
        client.force_login(user)
        return client

    return sign_in


class Api:
    def __init__(self, secret):
        self.client = Client(headers={"Authorization": f"Bearer {secret}"})

    def get(self, route, **params):
        return self.client.get(f"/api/v1{route}", params)

    def post(self, route, body=None):
        return self.client.post(f"/api/v1{route}", {} if body is None else body, content_type="application/json")


@pytest.fixture
def api_for():
    from project.accounts.models import Token

    return lambda user, **token: Api(Token.objects.issue(user, **token)[1])
