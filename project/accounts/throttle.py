"""Slows down the guessing of passwords. The counts are rows, so every web server shares them."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from project.accounts.models import SignInAttempt
from workflows.support import clock
from workflows.support.refusals import Refused

MINUTES = 15
# The lower limit is by address, so that one stranger can't lock a person out.
FROM_ONE_ADDRESS, FROM_ANYWHERE = 5, 20


class TooManyAttempts(Refused):
    status = 429


def count(name: str, address: str) -> None:
    """Call this before checking the password. Counting first means that guesses made together all count."""
    with transaction.atomic():
        attempt = SignInAttempt.objects.create(name=_hashed(name), address=address[:64])
    recent = SignInAttempt.objects.filter(name=attempt.name, created_at__gt=clock.now() - timedelta(minutes=MINUTES))
    addresses = list(recent.values_list("address", flat=True))
    if addresses.count(attempt.address) > FROM_ONE_ADDRESS or len(addresses) > FROM_ANYWHERE:
        attempt.delete()
        raise TooManyAttempts(
            _("Too many wrong passwords. Try again in %(minutes)d minutes, or reset your password.")
            % {"minutes": MINUTES}
        )


@transaction.atomic
def forgive(name: str) -> None:
    SignInAttempt.objects.filter(name=_hashed(name)).delete()


@transaction.atomic
def forget_old_sign_ins() -> None:
    SignInAttempt.objects.filter(created_at__lt=clock.now() - timedelta(minutes=MINUTES)).delete()
    Session.objects.filter(expire_date__lt=clock.now()).delete()


def _hashed(name: str) -> str:
    return salted_hmac("countersign.sign_in", name.casefold(), algorithm="sha256").hexdigest()
