"""Issuing and revoking API tokens."""

from collections.abc import Sequence

from django.db import transaction
from django.utils.translation import gettext as _

from approvals import audit
from project.accounts.models import Token, User
from workflows.support import clock
from workflows.support.people import Role, require_role
from workflows.support.refusals import Conflict, Invalid

LONGEST_NAME, MOST_DAYS = 100, 3650


@transaction.atomic
def issue(actor: User | None, user: User, name: str, scopes: Sequence[str], days: int | None = None) -> str:
    """Returns the secret, which can never be read again."""
    if not user.is_active:
        raise Conflict(_("%(name)s is deactivated, so a token would not work.") % {"name": user})
    if len(name) > LONGEST_NAME:
        raise Invalid(_("A token's name can have at most %(most)d characters.") % {"most": LONGEST_NAME})
    if days is not None and not 1 <= days <= MOST_DAYS:
        raise Invalid(_("A token can last from 1 to %(most)d days, or for ever.") % {"most": MOST_DAYS})
    token, secret = Token.objects.issue(user, name, list(dict.fromkeys(scopes)), days)
    about = {"token": token.public_id, "name": name, "scopes": token.scopes, **({"days": days} if days else {})}
    audit.record(actor, "token.issued", user.username, reason="", rule="", **about)
    return secret


@transaction.atomic
def revoke(actor: User, token: Token) -> None:
    if token.user != actor:
        require_role(actor, Role.ADMIN)
    _revoke(actor, token)


def revoke_all(actor: User | None, user: User) -> None:
    for token in user.tokens.filter(revoked_at=None).select_for_update(no_key=True):
        _revoke(actor, token)


def _revoke(actor: User | None, token: Token) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=clock.now()):
        audit.record(actor, "token.revoked", token.user.username, token=token.public_id, name=token.name)
