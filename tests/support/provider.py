"""A scripted OpenID provider, which can say what no honest one would."""

import base64
import hashlib
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from project.accounts.sign_in import provider as ours


class Provider:
    def __init__(self, service):
        self.url, service.answer = service.url, self.answer
        self.key = self.signs_with = ECKey.generate_key(parameters={"kid": "1"})
        self.calls_itself = self.url

    def answer(self, request):
        if request.path.endswith("openid-configuration"):
            ends = {"authorization_endpoint": "/ask", "token_endpoint": "/token", "jwks_uri": "/keys"}
            about = {"issuer": self.calls_itself, "id_token_signing_alg_values_supported": ["ES256"]}
            return 200, about | {name: self.url + path for name, path in ends.items()}, {}
        if request.path == "/keys":
            return 200, {"keys": [self.key.as_dict(private=False)]}, {}
        verifier = hashlib.sha256(parse_qs(request.body)[b"code_verifier"][0]).digest()
        assert base64.urlsafe_b64encode(verifier).decode().rstrip("=") == self.asked["code_challenge"]
        usual = {"iss": self.url, "aud": "countersign", "nonce": self.asked["nonce"], "iat": int(time.time())}
        claims = usual | {"exp": usual["iat"] + 60, **self.claims}
        return (
            200,
            {"access_token": "a", "id_token": jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.signs_with)},
            {},
        )

    def sign_in(self, client, leaving=None, state=None, **claims):
        """Follows the reply that sends the browser here, and returns Countersign's reply to its coming back."""
        leaving = leaving or client.get("/login/sso/?next=/inbox/")
        address = leaving.get("Location") or leaving["Refresh"].partition("url=")[2]
        self.asked = {name: value for name, [value] in parse_qs(urlsplit(address).query).items()}
        self.claims = {"sub": "s1", **claims}
        return client.get("/login/sso/return/", {"code": "c", "state": state or self.asked["state"]})


@pytest.fixture
def provider(http_service, settings, no_workers):
    settings.OIDC_ISSUER, settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = (
        http_service.url,
        "countersign",
        "secret",
    )
    settings.COUNTERSIGN_URL = "http://testserver"
    ours._client.cache_clear()
    return Provider(http_service)
