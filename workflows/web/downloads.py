"""Handing over a file. It may be a stranger's, so it is never shown as one of our pages."""

from typing import Any

from django.http import Http404, HttpResponse
from django.utils.http import content_disposition_header

from workflows.files.file import File, found_in
from workflows.support.errors import PermanentError
from workflows.support.refusals import Conflict


def find(holder: Any, digest: str) -> tuple[File, bytes]:
    """The file with that digest, if it is in `holder`: something in JSON's own types that the caller may see."""
    for file in found_in(holder):
        if file.digest == digest:
            try:
                return file, file.read()
            except PermanentError as error:
                raise Conflict(str(error)) from None
    raise Http404


def download(holder: Any, digest: str) -> HttpResponse:
    file, data = find(holder, digest)
    headers = {
        "Content-Disposition": content_disposition_header(True, file.name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "Cache-Control": "private, no-store",
    }
    # Under its own type, a script would count as ours wherever a page could be made to name it.
    return HttpResponse(data, content_type="application/octet-stream", headers=headers)
