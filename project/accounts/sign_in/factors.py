"""A person's second factors, and their codes. Each change is audited, and they are told of it."""

import base64
import secrets
import unicodedata

from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.translation import gettext as _

from approvals import audit
from approvals.audit.history import label_of
from project.accounts import people
from project.accounts.models import Factor, User
from project.accounts.sign_in import sessions
from workflows.notices.sender import notify
from workflows.support import clock, vault
from workflows.support.ids import new_public_id
from workflows.support.people import speaking_as
from workflows.support.refusals import Conflict

Kind = Factor.Kind
RECOVERY_CODES, STEP_SECONDS = 10, 30


def new_secret() -> str:
    return base64.b32encode(secrets.token_bytes(20)).decode()


def address_for(user: User, secret: str) -> str:
    """What an authenticator app scans."""
    from pyotp import TOTP

    return TOTP(secret).provisioning_uri(user.username, issuer_name="Countersign")


def step_of(secret: str, typed: str) -> int | None:
    """The time step that this is the code for, allowing for a clock that is one step out."""
    from pyotp import TOTP

    now = int(clock.now().timestamp()) // STEP_SECONDS
    steps = (now, now - 1, now + 1)
    return next((step for step in steps if constant_time_compare(TOTP(secret).generate_otp(step), _plain(typed))), None)


@transaction.atomic
def check_code(user: User, typed: str) -> str:
    """The kind of factor that it is a code of, or else empty. No code works twice."""
    for factor in user.factors.filter(kind=Kind.AUTHENTICATOR):
        if (step := step_of(vault.decrypt(factor.secret), typed)) and use(factor, step):
            return factor.kind
    if not user.factors.filter(kind=Kind.RECOVERY, secret=_hashed(typed)).delete()[0]:
        return ""
    record(user, user, "user.recovery_code_used")
    return Kind.RECOVERY


def use(factor: Factor, counter: int) -> bool:
    """Many passkeys keep no count, and always give 0."""
    unused = Factor.objects.filter(pk=factor.pk, counter__lt=max(counter, 1))
    return bool(unused.update(counter=counter, used_at=clock.now()))


@transaction.atomic
def add(user: User, kind: str, secret: str, counter: int) -> list[str]:
    """The first signs them out everywhere else, and returns their recovery codes."""
    people.lock()
    is_first = not user.factors.exists()
    user.factors.create(kind=kind, secret=vault.encrypt(secret), counter=counter)
    if is_first:
        sign_out(user)
    record(user, user, "user.factor_added", factor=str(kind))
    return _new_codes(user) if is_first else []


@transaction.atomic
def replace_recovery_codes(user: User) -> list[str]:
    people.lock()
    if not user.factors.exists():
        raise Conflict(_("Add a passkey or an authenticator app first."))
    codes = _new_codes(user)
    record(user, user, "user.recovery_codes_replaced")
    return codes


@transaction.atomic
def remove(user: User, factor: Factor) -> None:
    """It may have been lost, so this signs them out everywhere else."""
    people.lock()
    factor.delete()
    if not user.factors.exclude(kind=Kind.RECOVERY).exists():
        if sessions.must_have_a_factor(user):
            raise Conflict(_("Reviewers here need a second factor. Add another before you remove this one."))
        user.factors.all().delete()
    sign_out(user)
    record(user, user, "user.factor_removed", factor=factor.kind)


@transaction.atomic
def reset(admin: User | None, user: User) -> None:
    """For someone who has lost theirs, and their recovery codes too."""
    people.lock(admin)
    if admin == user:
        raise Conflict(_("Change your own under Settings, Security."))
    if user.factors.all().delete()[0]:
        sign_out(user)
        record(admin, user, "user.factors_reset")


def _new_codes(user: User) -> list[str]:
    texts = [base64.b32encode(secrets.token_bytes(10)).decode().lower()[:12] for _each in range(RECOVERY_CODES)]
    user.factors.filter(kind=Kind.RECOVERY).delete()
    Factor.objects.bulk_create(Factor(user=user, kind=Kind.RECOVERY, secret=_hashed(text)) for text in texts)
    return [f"{text[:4]}-{text[4:8]}-{text[8:]}" for text in texts]


def sign_out(user: User) -> None:
    user.session_salt = new_public_id()
    user.save(update_fields=["session_salt"])


def record(actor: User | None, user: User, event: str, **detail: str) -> None:
    """Audit a change to how they sign in, and tell them of it."""
    entry = audit.record(actor, event, user.username, **detail)
    with speaking_as(user):
        advice = _("If you did not expect this, tell an admin at once.")
        notify(user, _("Your Countersign sign-in: %(what)s") % {"what": label_of(entry)}, advice)


def _plain(typed: str) -> str:
    """However it was spaced, and in whichever width of digit."""
    return "".join(each for each in unicodedata.normalize("NFKC", typed).lower() if each.isascii() and each.isalnum())


def _hashed(code: str) -> str:
    return salted_hmac("countersign.recovery_code", _plain(code), algorithm="sha256").hexdigest()
