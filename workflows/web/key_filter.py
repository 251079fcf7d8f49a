"""A last look at every page and API reply, since a step may put a key into any value that one of them shows."""

import json

from django.http import HttpRequest, HttpResponse

from workflows.support.redaction import throughout, without_keys
from workflows.web.request import Handler


def mask_keys(get_response: Handler) -> Handler:
    """Middleware, which must come after whatever measures the response."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        kind = response.get("Content-Type", "").partition(";")[0]
        if kind in ("text/html", "application/json") and not response.streaming:
            text = response.content.decode(errors="replace")
            if (masked := without_keys(text)) != text:
                is_page = kind == "text/html"
                response.content = masked if is_page else json.dumps(throughout(json.loads(text), without_keys))
        return response

    return middleware
