"""The one-time link that creates the first admin. It works only while there is no admin."""

from django.conf import settings
from django.utils.crypto import salted_hmac

from project.accounts.models import User
from workflows.people import Role


def is_needed() -> bool:
    return not User.objects.filter(role=Role.ADMIN).exists()


def key() -> str:
    return salted_hmac("countersign.first_admin", "", algorithm="sha256").hexdigest()[:32]


def link() -> str:
    return f"{settings.COUNTERSIGN_URL}/setup/{key()}/"
