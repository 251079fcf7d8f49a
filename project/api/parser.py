"""Request bodies. Django limits them to 2.5 MB, which leaves no room for an action's files."""

from typing import Any

from django.http import HttpRequest
from django.utils.translation import gettext as _
from ninja.parser import Parser

from workflows.support.json_bodies import read_object
from workflows.support.refusals import TooLarge

# The most that an email may carry, in base64, and the rest of its payload.
LARGEST_WITH_FILES = 30_000_000


class StrictParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return read_object(request.body)


def make_room_for_files(request: HttpRequest) -> None:
    """Call it only once the caller is known, so that no stranger can have this much read into memory."""
    if (
        request.method == "POST"
        and request.path.startswith(("/api/v1/actions", "/mcp"))
        and not hasattr(request, "_body")
    ):
        vars(request)["_body"] = body = request.read(LARGEST_WITH_FILES + 1)
        if len(body) > LARGEST_WITH_FILES:
            raise TooLarge(_("The request is too large. Send less at a time."))
