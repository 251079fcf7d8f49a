"""Sources belong to their owners, so a current one is only named. What an earlier import left behind is deleted."""

from dataclasses import dataclass
from datetime import timedelta

from project.erasure.search import Found
from workflows.models import Run
from workflows.sources import blobs
from workflows.sources.imports.versions import discard
from workflows.sources.models import Blob, Import, Source, Version
from workflows.support import clock

# A link is fetched again with no run to show for it, so anything as new as this may be part of that.
MAY_BE_BUILDING = timedelta(minutes=10)
USES = ("index", "originals__blob", "tables__parquet", "tables__more_left_out")


@dataclass
class Holdings:
    # Those whose current version, or one on its way in, holds the text.
    sources: set[int]
    old_versions: list[Version]
    loose_blobs: list[Blob]


def holdings(found: Found) -> Holdings:
    pks, loose = found.of("versions"), set(found.blobs)
    for use in USES:
        for version_id, blob in Version.objects.values_list("pk", use):
            if blob in found.blobs:
                pks.add(version_id)
                loose.discard(blob)
    importing = set(
        Import.objects.exclude(run=None).exclude(run__status__in=Run.FINAL).values_list("source", flat=True)
    )
    lately, held = clock.now() - MAY_BE_BUILDING, Holdings(set(), [], [])
    for version in Version.objects.select_related("source").in_bulk(pks).values():
        is_building = version.number is None and (version.source_id in importing or version.created_at > lately)
        if is_building or version.source.current_id == version.pk:
            held.sources.add(version.source_id)
        else:
            held.old_versions.append(version)
    for each in Blob.objects.select_related("source").in_bulk(loose).values():
        if each.source_id in importing or _may_be_refreshing(each.source, each):
            held.sources.add(each.source_id)
        else:
            held.loose_blobs.append(each)
    return held


def _may_be_refreshing(source: Source, blob: Blob) -> bool:
    is_newer = bool(source.link and source.current and blob.created_at > source.current.created_at)
    return is_newer and blob.created_at > clock.now() - MAY_BE_BUILDING


def delete_leftovers(found: Found) -> None:
    held = holdings(found)
    for version in held.old_versions:
        discard(version)
    blobs.delete([blob.pk for blob in held.loose_blobs])
