from collections.abc import Callable, Mapping

from django.forms import Form
from django.http import HttpResponse

from workflows.support.refusals import Conflict, Invalid


def submitted(form: Form, act: Callable[[], HttpResponse]) -> HttpResponse | None:
    """Act on a valid form. A refusal goes into the form, so that the page keeps what was typed."""
    if form.is_valid():
        try:
            return act()
        except (Invalid, Conflict) as refusal:
            form.add_error(None, str(refusal))
    return None


def status_of(refused: Mapping[str, object]) -> int:
    """For a page that shows these forms again."""
    return max((getattr(form, "status", 422) for form in refused.values()), default=200)
