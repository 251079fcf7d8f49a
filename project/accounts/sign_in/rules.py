"""Changing the rules for signing in. No admin means the command line."""

from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts import people
from project.accounts.models import SignInRules, User
from project.accounts.sign_in import identities
from workflows.support.refusals import Conflict


@transaction.atomic
def change(admin: User | None, **fields: Any) -> None:
    people.lock(admin)
    rules = SignInRules.read()
    after = {name: value for name, value in fields.items() if value != getattr(rules, name)}
    if after.get("passwords_off") and not (admin and identities.of(admin)):
        raise Conflict(_("Connect your own sign-on first, under Settings, Security, or you would be locked out."))
    if after:
        before = {name: getattr(rules, name) for name in after}
        vars(rules).update(after)
        rules.save()
        audit.record(admin, "user.sign_in_changed", before=before, after=after)
