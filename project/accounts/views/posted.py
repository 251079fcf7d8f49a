from django.http import HttpRequest, QueryDict


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to. Unlike `request.POST or None`, an empty post gets its errors shown."""
    return request.POST if request.method == "POST" else None
