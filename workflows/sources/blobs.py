"""Files live in the database. The data folder holds copies, which may be deleted at any time."""

import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.models import Blob, Chunk, Source
from workflows.support.refusals import Conflict

CHUNK_BYTES = 2 * limits.MEGABYTE
# A file that no blob accounts for may still be being written.
ABANDONED_SECONDS = 24 * 3600


def cache_folder() -> Path:
    folder = Path(settings.COUNTERSIGN_HOME) / "cache" / "sources"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=cache_folder(), prefix=".") as name:
        yield Path(name)


@contextmanager
def caching(path: Path) -> Iterator[Path]:
    """Write to the yielded path. The file appears at `path` whole or not at all."""
    with scratch() as folder:
        yield folder / "new"
        (folder / "new").replace(path)


def store(source: Source, file: IO[bytes]) -> Blob:
    """Save a file, one short transaction to a chunk. Nothing refers to the blob until it is whole."""
    blob = Blob.objects.create(source=source, size=0)
    digest = hashlib.sha256()
    with caching(cache_folder() / blob.public_id) as copy, copy.open("wb") as output:
        for number, data in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
            Chunk.objects.create(blob=blob, number=number, data=data)
            digest.update(data)
            blob.size += output.write(data)
    blob.sha256 = digest.hexdigest()
    blob.save(update_fields=["size", "sha256"])
    return blob


def store_path(source: Source, path: Path) -> Blob:
    with path.open("rb") as file:
        return store(source, file)


def local(blob: Blob) -> Path:
    path = cache_folder() / blob.public_id
    if path.exists():
        return path
    prune_cache()
    digest = hashlib.sha256()
    with caching(path) as copy, copy.open("wb") as output:
        for chunk in blob.chunks.order_by("number").values_list("pk", flat=True):
            for data in Chunk.objects.filter(pk=chunk).values_list("data", flat=True):
                output.write(data)
                digest.update(data)
        if digest.hexdigest() != blob.sha256:
            raise Conflict(_("The source's stored file was just deleted or is damaged. Try again, or add it again."))
    return path


def delete(blobs: list[int]) -> None:
    for chunk in list(Chunk.objects.filter(blob__in=blobs).values_list("pk", flat=True)):
        Chunk.objects.filter(pk=chunk).delete()
    Blob.objects.filter(pk__in=blobs).delete()


def prune_cache() -> None:
    """Remove this machine's copies of blobs that are gone."""
    # Listed before the database is asked, so that a file stored in between is not taken for an orphan.
    entries = list(os.scandir(cache_folder()))
    live = set(Blob.objects.values_list("public_id", flat=True))
    for entry in entries:
        try:
            if not entry.name.startswith("."):
                if entry.name.partition(".")[0] not in live:
                    Path(entry).unlink()
            elif entry.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                shutil.rmtree(entry)
        except FileNotFoundError:
            continue  # Another process got there first.
