"""WebAuthn. A challenge is kept in the session, and is answered once."""

import base64
import json
import logging
from typing import Any

from django.http import HttpRequest
from django.http.request import split_domain_port
from django.utils.translation import gettext as _

from project.accounts.models import Factor, User
from project.accounts.sign_in import factors
from workflows.support import vault
from workflows.support.refusals import Invalid

log = logging.getLogger(__name__)


def can_work_at(request: HttpRequest) -> bool:
    """Browsers allow them only for a name, over HTTPS or on localhost."""
    host = split_domain_port(request.get_host())[0]
    return host.rpartition(".")[2] == "localhost" or (request.is_secure() and host[-1:].isalpha())


def offer(request: HttpRequest, user: User) -> str:
    """The options for `navigator.credentials.create`, as JSON."""
    person = {"id": user.public_id.encode(), "name": user.username, "displayName": user.username}
    options, request.session["passkey"] = _server(request).register_begin(
        person, credentials=list(_known(user).values())
    )
    return json.dumps(dict(options.public_key))


def register(request: HttpRequest, user: User, answer: str) -> list[str]:
    try:
        made = _server(request).register_complete(request.session.pop("passkey"), json.loads(answer))
    except Exception as error:
        log.info("A new passkey was refused: %r", error)
        raise Invalid(_("That passkey was not accepted. Try again.")) from None
    return factors.add(user, Factor.Kind.PASSKEY, base64.b64encode(made.credential_data).decode(), made.counter)


def challenge(request: HttpRequest, user: User) -> str:
    """The options for `navigator.credentials.get`, or nothing if they have no passkey."""
    if not (known := _known(user)):
        return ""
    options, request.session["passkey"] = _server(request).authenticate_begin(list(known.values()))
    return json.dumps(dict(options.public_key))


def check(request: HttpRequest, user: User, answer: str) -> bool:
    from fido2.webauthn import AuthenticationResponse

    known = _known(user)
    try:
        given = AuthenticationResponse.from_dict(json.loads(answer))
        used = _server(request).authenticate_complete(request.session.pop("passkey"), list(known.values()), given)
    except Exception as error:
        log.info("A passkey was refused: %r", error)
        return False
    factor = next(factor for factor, credential in known.items() if credential == used)
    return factors.use(factor, given.response.authenticator_data.counter)


def _known(user: User) -> dict[Factor, Any]:
    from fido2.webauthn import AttestedCredentialData

    stored = user.factors.filter(kind=Factor.Kind.PASSKEY)
    return {factor: AttestedCredentialData(base64.b64decode(vault.decrypt(factor.secret))) for factor in stored}


def _server(request: HttpRequest) -> Any:
    from fido2.server import Fido2Server, reject_cross_origin
    from fido2.webauthn import PublicKeyCredentialRpEntity

    origin = f"{request.scheme}://{request.get_host()}"
    party = PublicKeyCredentialRpEntity(name="Countersign", id=split_domain_port(request.get_host())[0])
    return Fido2Server(party, verify_origin=lambda given: given == origin, verify_top_origin=reject_cross_origin)
