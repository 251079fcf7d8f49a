import secrets
from collections.abc import Sequence
from datetime import timedelta
from hashlib import sha256
from typing import Any
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.auth.models import AbstractUser
from django.db import models, transaction
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from workflows.support import clock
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


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()


class TokenManager(models.Manager["Token"]):
    def issue(self, user: User, name: str = "", scopes: Sequence[str] = SCOPES) -> tuple["Token", str]:
        """Make a token. The secret is returned this once; only its hash is kept."""
        secret = f"cs_{secrets.token_urlsafe(32)}"
        return self.create(user=user, name=name, scopes=list(scopes), digest=_digest(secret)), secret

    def find(self, secret: str) -> "Token | None":
        live = self.filter(revoked_at=None, user__is_active=True)
        return live.select_related("user").filter(digest=_digest(secret)).first()


class Token(models.Model):
    public_id = PublicIdField()
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    scopes = models.JSONField()
    created_at = models.DateTimeField(default=clock.now)
    used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    objects = TokenManager()

    def __str__(self) -> str:
        """Names need not differ."""
        return f"{self.name} #{self.public_id[:6]}".strip()

    @property
    def scope_labels(self) -> list[tuple[str, Any]]:
        return [(scope, SCOPE_LABELS.get(scope, scope)) for scope in self.scopes]

    def note_use(self) -> None:
        """To the nearest few minutes, so that reading through the API is not also writing."""
        if not self.used_at or clock.now() - self.used_at > timedelta(minutes=5):
            with transaction.atomic():
                Token.objects.filter(pk=self.pk).update(used_at=clock.now())


class SignInAttempt(models.Model):
    """A sign-in that failed, or is being checked."""

    # A keyed hash, because people type their password into the name box.
    name = models.CharField(max_length=64, db_index=True)
    address = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now)


class KeyFingerprint(models.Model):
    """The one row that says which signing key this database's records are signed with."""

    digest = models.CharField(max_length=64)
