import secrets
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from hashlib import sha256
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from workflows.support import clock, prepared
from workflows.support.ids import PublicIdField
from workflows.support.people import Notices, Role
from workflows.web.scopes import SCOPE_LABELS, SCOPES


class User(AbstractUser):
    public_id = PublicIdField()
    role = models.CharField(_("Role"), max_length=16, choices=Role, default=Role.MEMBER)
    language = models.CharField(_("Language"), max_length=16, choices=settings.LANGUAGES, default="en")
    time_zone = models.CharField(_("Time zone"), max_length=64, default="UTC")
    city = models.CharField(_("City"), max_length=100, blank=True)
    notice_times = models.CharField(max_length=16, choices=Notices, default=Notices.AT_ONCE, db_default="at_once")
    # What they typed as their address. It counts for nothing until it is confirmed, and then becomes `email`.
    unconfirmed_email = models.EmailField(blank=True)
    # Their sessions, and their password links, are signed over these, so a new value ends them all.
    session_salt = models.CharField(max_length=32, blank=True)
    link_salt = models.CharField(max_length=32, blank=True)
    reset_asked_at = models.DateTimeField(null=True, blank=True)
    # The end of their last day away, and who decides for them until then.
    away_until = models.DateTimeField(null=True, blank=True)
    stand_in = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="+")

    # For whoever makes the present request: see `workflows.support.people.WAYS_IN`.
    signed_in = ""

    def __str__(self) -> str:
        return self.username

    def get_absolute_url(self) -> str:
        return reverse("person", args=[self.public_id])

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + self.session_salt

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def is_away(self) -> bool:
        return bool(self.away_until and self.away_until > clock.now())

    @property
    def last_day_away(self) -> date | None:
        return (self.away_until - timedelta(seconds=1)).astimezone(self.zone).date() if self.away_until else None

    def stands_in_for(self) -> list["User"]:
        return _covered_by(self.pk, clock.now()) if self.is_reviewer and self.is_active else []

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    @property
    def is_reviewer(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def is_auditor(self) -> bool:
        return self.role == Role.AUDITOR

    @property
    def reads_everything(self) -> bool:
        return self.role in (Role.ADMIN, Role.AUDITOR)


@prepared.query
def _covered_by(user_id: int, now: datetime) -> models.QuerySet[User]:
    away = User.objects.filter(stand_in=user_id, away_until__gt=now, is_active=True)
    return away.filter(role__in=[Role.REVIEWER, Role.ADMIN]).order_by("username")


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


class TokenManager(models.Manager["Token"]):
    def issue(
        self, user: User, name: str = "", scopes: Sequence[str] = SCOPES, days: int | None = None
    ) -> tuple["Token", str]:
        """Make a token. The secret is returned this once; only its hash is kept."""
        secret = f"cs_{secrets.token_urlsafe(32)}"
        expires_at = clock.now() + timedelta(days=days) if days else None
        return self.create(
            user=user, name=name, scopes=list(scopes), digest=_digest(secret), expires_at=expires_at
        ), secret

    def find(self, secret: str) -> "Token | None":
        live = self.filter(revoked_at=None, user__is_active=True).exclude(expires_at__lte=clock.now())
        return live.select_related("user").filter(digest=_digest(secret)).first()


class Token(models.Model):
    public_id = PublicIdField()
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    created_at = models.DateTimeField(default=clock.now)
    used_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = TokenManager()

    def __str__(self) -> str:
        """Names need not differ."""
        return f"{self.name} #{self.public_id[:6]}".strip()

    @property
    def has_expired(self) -> bool:
        return bool(self.expires_at and self.expires_at <= clock.now())

    @property
    def scope_labels(self) -> list[tuple[str, Any]]:
        return [(scope, SCOPE_LABELS.get(scope, scope)) for scope in self.scopes]

    def note_use(self) -> None:
        """To the nearest few minutes, so that reading through the API is not also writing."""
        if not self.used_at or clock.now() - self.used_at > timedelta(minutes=5):
            with transaction.atomic():
                Token.objects.filter(pk=self.pk).update(used_at=clock.now())


class Identity(models.Model):
    """Who someone is to a provider of single sign-on."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities")
    issuer = models.CharField(max_length=500)
    subject = models.CharField(max_length=255)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_per_identity"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_identity_per_account_and_issuer"),
        ]


class Factor(models.Model):
    class Kind(models.TextChoices):
        PASSKEY = "passkey", _("Passkey")
        AUTHENTICATOR = "authenticator", _("Authenticator app")
        RECOVERY = "recovery", _("Recovery code")

    public_id = PublicIdField()
    user = models.ForeignKey(User, models.CASCADE, related_name="factors")
    kind = models.CharField(max_length=16, choices=Kind)
    # Encrypted, or for a recovery code a keyed hash.
    secret = models.TextField()
    # A passkey's own count of its uses, or the time step of the last code. Neither is accepted twice.
    counter = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(default=clock.now)
    used_at = models.DateTimeField(null=True)


class SignInRules(models.Model):
    """The one row of what admins have decided about signing in."""

    class Strangers(models.TextChoices):
        REFUSED = "refused", _("Get no account")
        IN_A_GROUP = "in_a_group", _("Get an account if they are in one of the groups below")
        ADMITTED = "admitted", _("Always get an account")

    passwords_off = models.BooleanField(default=False)
    factor_required = models.BooleanField(default=False)
    strangers = models.CharField(max_length=16, choices=Strangers, default=Strangers.REFUSED)
    # By the provider's name for a group: the role, and the names of our groups, that it gives.
    roles = models.JSONField(default=dict)
    groups = models.JSONField(default=dict)

    @classmethod
    def read(cls) -> "SignInRules":
        return next(iter(_rules()), None) or cls(pk=1)

    @property
    def takes_passwords(self) -> bool:
        """With no provider set up there would be no way in at all."""
        return not (self.passwords_off and settings.OIDC_ISSUER)


@prepared.query
def _rules() -> models.QuerySet[SignInRules]:
    return SignInRules.objects.filter(pk=1)


class SignInAttempt(models.Model):
    """A sign-in that failed, or is being checked."""

    # A keyed hash, because people type their password into the name box.
    name = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now)


class KeyFingerprint(models.Model):
    """The one row that says which signing key this database's records are signed with."""

    digest = models.CharField(max_length=64)
