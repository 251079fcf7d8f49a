"""Which account a provider's claims belong to. A person is their issuer and subject, never a name or an address."""

import re
from contextlib import suppress
from itertools import count

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.translation import get_language, gettext_noop
from django.utils.translation import gettext as _

from approvals.models import Switches
from approvals.reasons import Reason
from project.accounts import people
from project.accounts.models import Identity, SignInRules, User
from project.accounts.sign_in import factors
from project.accounts.sign_in.provider import Claims
from workflows.support.ids import new_public_id
from workflows.support.people import Role
from workflows.support.refusals import Conflict, NotAllowed

# Of several that a person's groups give, the first counts.
ROLES = (Role.ADMIN, Role.REVIEWER, Role.AUDITOR, Role.MEMBER)
FROM_THE_PROVIDER = Reason(gettext_noop("Set by their groups at the sign-on provider."))


def of(user: User) -> Identity | None:
    return user.identities.filter(issuer=settings.OIDC_ISSUER).first()


@transaction.atomic
def account_for(claims: Claims) -> User:
    people.lock()
    rules = SignInRules.read()
    known = Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=claims["sub"]).first()
    if not known:
        Switches.locked()  # before the audit's head, since a change of role or groups takes it afterwards
    user = known.user if known else link(_invited(claims) or _admitted(claims, rules), claims)
    if not user.is_active:
        raise NotAllowed(_("This account has been deactivated."))
    return _as_the_provider_says(user, _groups_in(claims), rules)


@transaction.atomic
def link(user: User, claims: Claims) -> User:
    """It takes the place of any that they had, and ends their invitation and reset links."""
    people.lock()
    if Identity.objects.filter(issuer=settings.OIDC_ISSUER, subject=claims["sub"]).exclude(user=user).exists():
        raise Conflict(_("That sign-on already belongs to another account here."))
    Identity.objects.update_or_create(user=user, issuer=settings.OIDC_ISSUER, defaults={"subject": claims["sub"]})
    user.link_salt = new_public_id()
    user.save(update_fields=["link_salt"])
    factors.record(user, user, "user.identity_linked", issuer=settings.OIDC_ISSUER)
    return user


@transaction.atomic
def take_up_link(user: User, claims: Claims) -> None:
    """As choosing a password does, this ends the password before it, and so every session."""
    people.lock()
    user.set_unusable_password()
    user.save(update_fields=["password"])
    link(user, claims)


@transaction.atomic
def unlink(user: User) -> None:
    people.lock()
    if not (user.has_usable_password() and SignInRules.read().takes_passwords):
        raise Conflict(_("This is your only way to sign in."))
    if user.identities.filter(issuer=settings.OIDC_ISSUER).delete()[0]:
        factors.sign_out(user)
        factors.record(user, user, "user.identity_unlinked", issuer=settings.OIDC_ISSUER)


def _invited(claims: Claims) -> User | None:
    """An account that an admin made for this verified address, and that nobody has ever used."""
    unused = people.everyone().filter(last_login=None, identities=None, is_active=True).exclude(email="")
    address = _verified_email(claims).lower()
    found = [user for user in unused if user.email.lower() == address and not user.has_usable_password()]
    return found[0] if len(found) == 1 else None


def _admitted(claims: Claims, rules: SignInRules) -> User:
    is_in_a_group = bool(_groups_in(claims) & {*rules.roles, *rules.groups})
    is_welcome = (
        is_in_a_group if rules.strangers == rules.Strangers.IN_A_GROUP else rules.strangers == rules.Strangers.ADMITTED
    )
    if not is_welcome or _may_have_an_account(claims):
        raise NotAllowed(
            _(
                "No account here belongs to that sign-on. Use your invitation's link, or sign in and connect it "
                "under Settings."
            )
        )
    given = str(claims.get("preferred_username") or claims.get("email") or "").partition("@")[0]
    stem = User.normalize_username(re.sub(r"[^\w.+-]", "", given)[:100]) or "person"
    names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
    name = next(name for name in names if not User.objects.filter(username__iexact=name).exists())
    return people.add(None, name, Role.MEMBER, email=_verified_email(claims), language=get_language() or "en")


def _may_have_an_account(claims: Claims) -> bool:
    """With a second they could count twice, or outlast a deactivation. To refuse, an address need not be verified."""
    theirs = {str(claims.get(name)).casefold() for name in ("email", "preferred_username") if claims.get(name)}
    return any(address.casefold() in theirs for address in User.objects.values_list("email", flat=True))


def _as_the_provider_says(user: User, theirs: set[str], rules: SignInRules) -> User:
    """Only the groups that the rules name are set, and the role only if they give any."""
    if rules.groups:
        managed = {name for names in rules.groups.values() for name in names}
        given = {name for each in theirs for name in rules.groups.get(each, [])}
        groups = [*user.groups.exclude(name__in=managed), *Group.objects.filter(name__in=given)]
        user = people.change(None, user, groups=groups, reason=FROM_THE_PROVIDER)
    if rules.roles:
        given = {rules.roles.get(each) for each in theirs}
        with suppress(Conflict):  # The only admin stays one.
            role = next((role for role in ROLES if role in given), Role.MEMBER)
            user = people.change(None, user, role=role, reason=FROM_THE_PROVIDER)
    return user


def _groups_in(claims: Claims) -> set[str]:
    given = claims.get("groups")
    return {each for each in (given if isinstance(given, list) else [given]) if isinstance(each, str)}


def _verified_email(claims: Claims) -> str:
    with suppress(ValidationError):
        if claims.get("email_verified") is True and len(address := str(claims.get("email"))) <= 254:
            validate_email(address)
            return address
    return ""
