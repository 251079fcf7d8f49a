from datetime import datetime

from django.contrib.auth.tokens import PasswordResetTokenGenerator

from project.accounts.models import User
from workflows.support import clock


class Keys(PasswordResetTokenGenerator):
    """The secret part of a link that lasts three days, or until the person's password or `link_salt` changes."""

    def _make_hash_value(self, user: User, timestamp: int) -> str:
        return super()._make_hash_value(user, timestamp) + user.link_salt

    def _now(self) -> datetime:
        return clock.now().replace(tzinfo=None)
