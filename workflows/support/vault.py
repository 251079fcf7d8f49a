"""Passwords and other secrets as the database holds them: encrypted, under a key that is kept outside it."""

import base64
import hmac

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.translation import gettext as _

from workflows.support.refusals import Invalid


def encrypt(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode()


def decrypt(stored: str) -> str:
    try:
        return _cipher().decrypt(stored).decode()
    except InvalidToken:
        raise Invalid(_("The stored password can't be read with this installation's key. Enter it again.")) from None


def _cipher() -> Fernet:
    key = hmac.digest(settings.COUNTERSIGN_SIGNING_KEY.encode(), b"countersign stored secrets", "sha256")
    return Fernet(base64.urlsafe_b64encode(key))
