"""Stops a process that has another signing key than its database's. Whatever it signed would never verify."""

from django.conf import settings

from project.accounts.models import KeyFingerprint
from project.config.environment import BadSetting
from project.config.keys import fingerprint


def require_same_key() -> None:
    ours = fingerprint(settings.COUNTERSIGN_SIGNING_KEY)
    if KeyFingerprint.objects.get_or_create(pk=1, defaults={"digest": ours})[0].digest != ours:
        raise BadSetting(
            "This database was set up with another signing key. Set COUNTERSIGN_SIGNING_KEY to the contents of "
            "signing.key in the data folder that first used it. If that key is lost for good, run "
            "“countersign doctor --accept-new-key”; earlier approvals and audit entries will no longer verify."
        )


def accept_new_key() -> None:
    KeyFingerprint.objects.update_or_create(pk=1, defaults={"digest": fingerprint(settings.COUNTERSIGN_SIGNING_KEY)})
