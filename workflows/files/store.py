"""Files' bytes, kept once each in the database, so that every machine and every backup has them.

A file is known by a keyed hash of its bytes. Whatever signs that digest has signed the bytes, and nobody can work out
the digest of a file that they have not been shown, so knowing one is leave to use the file.
"""

import hmac
import re
from collections.abc import Iterable
from datetime import datetime

from django.conf import settings
from django.db import models, transaction
from django.utils.translation import gettext as _

from workflows.support import clock
from workflows.support.errors import PermanentError

PART_BYTES = 2_000_000
# How stored text names a file, even inside other stored text.
MENTION = re.compile(r'digest\\*": ?\\*"([0-9a-f]{64})')


class StoredFile(models.Model):
    digest = models.CharField(max_length=64, primary_key=True)
    # When its bytes were last given, by anyone.
    given_at = models.DateTimeField()

    class Meta:
        app_label = "workflows"


class FilePart(models.Model):
    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="parts")
    data = models.BinaryField()

    class Meta:
        app_label = "workflows"


def digest_of(data: bytes) -> str:
    key = hmac.digest(settings.COUNTERSIGN_SIGNING_KEY.encode(), b"countersign files", "sha256")
    return hmac.digest(key, data, "sha256").hex()


@transaction.atomic
def put(digest: str, data: bytes) -> None:
    file, is_new = StoredFile.objects.update_or_create(digest=digest, defaults={"given_at": clock.now()})
    for start in range(0, len(data), PART_BYTES) if is_new else []:
        file.parts.create(data=data[start : start + PART_BYTES])


def get(digest: str, name: str) -> bytes:
    data = b"".join(FilePart.objects.filter(file=digest).order_by("pk").values_list("data", flat=True))
    if digest_of(data) != digest:
        raise PermanentError(_("The file “%(name)s” is no longer stored, or has been altered.") % {"name": name})
    return data


def delete_unmentioned(before: datetime, texts: Iterable[str]) -> int:
    """Delete the files that were last given before that time and that none of these texts names. Returns how many."""
    old = StoredFile.objects.filter(given_at__lt=before)
    unwanted = set(old.values_list("digest", flat=True))
    for text in texts if unwanted else []:
        unwanted.difference_update(MENTION.findall(text))
    return sum(_delete(old.filter(digest=digest)) for digest in unwanted)


@transaction.atomic
def _delete(found: models.QuerySet[StoredFile]) -> bool:
    """Locked first, so that someone who gives the same bytes at this moment either saves it or stores it anew."""
    return any(file.delete() for file in found.select_for_update())
