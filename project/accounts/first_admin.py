"""The one-time link that creates the first admin. It works only while there is no admin."""

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from approvals.policy import switches
from project.accounts import people
from project.accounts.models import User
from workflows.support.people import Role
from workflows.support.refusals import Conflict


def is_needed() -> bool:
    return not User.objects.filter(role=Role.ADMIN).exists()


def key() -> str:
    return salted_hmac("countersign.first_admin", "", algorithm="sha256").hexdigest()[:32]


def link() -> str:
    return settings.COUNTERSIGN_URL + reverse("setup", args=[key()])


@transaction.atomic
def create(name: str, password: str, *, just_me: bool, **profile: str) -> User:
    people.lock()
    if not is_needed():
        raise Conflict(_("Countersign has just been set up by someone else. Ask them to invite you."))
    admin = people.add(None, name, Role.ADMIN, groups=[], **profile)
    admin.set_password(password)
    admin.save(update_fields=["password"])
    switches.set_just_me(admin, just_me)
    return admin
