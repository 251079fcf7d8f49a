"""Slows down the guessing of passwords and codes. The counts are rows, so every web server shares them."""

from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.http import HttpRequest
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from project.accounts.models import SignInAttempt
from workflows.support import clock
from workflows.support.refusals import TooMany

MINUTES = 15
# The lower limit is by address, so that one stranger can't lock a person out.
FROM_ONE_ADDRESS, FROM_ANYWHERE = 5, 20


def count(name: str, address: str, refusal: str = "") -> None:
    """Call this before checking the password. Counting first means that guesses made together all count."""
    with transaction.atomic():
        attempt = SignInAttempt.objects.create(name=_hashed(name), address=address[:64])
    recent = SignInAttempt.objects.filter(name=attempt.name, created_at__gt=clock.now() - timedelta(minutes=MINUTES))
    addresses = list(recent.values_list("address", flat=True))
    if addresses.count(attempt.address) > FROM_ONE_ADDRESS or len(addresses) > FROM_ANYWHERE:
        attempt.delete()
        refusal = refusal or _("Too many wrong passwords. Try again in %(minutes)d minutes, or reset your password.")
        raise TooMany(refusal % {"minutes": MINUTES}, MINUTES * 60)


def client_address(request: HttpRequest) -> str:
    # Only the last entry is the proxy's own word; the client may have written the others.
    forwarded = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    return str(forwarded if settings.BEHIND_TLS and forwarded else request.META.get("REMOTE_ADDR", ""))


@transaction.atomic
def forgive(name: str) -> None:
    SignInAttempt.objects.filter(name=_hashed(name)).delete()


@transaction.atomic
def forget_old_sign_ins() -> None:
    SignInAttempt.objects.filter(created_at__lt=clock.now() - timedelta(minutes=MINUTES)).delete()
    Session.objects.filter(expire_date__lt=clock.now()).delete()


def _hashed(name: str) -> str:
    return salted_hmac("countersign.sign_in", name.casefold(), algorithm="sha256").hexdigest()
