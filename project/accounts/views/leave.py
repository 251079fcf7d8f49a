"""The page on which someone, or an admin for them, says that they are away."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods

from project.accounts import away, people
from project.accounts.models import User
from workflows.support.people import Role, require_role
from workflows.web.forms import Day, Form, posted
from workflows.web.request import Request


class AwayForm(Form):
    last_day = Day(label=gettext_lazy("Last day away"))
    stand_in: forms.Field = forms.ModelChoiceField(
        None,
        label=gettext_lazy("Stand-in"),
        help_text=gettext_lazy(
            "Until then they can decide what only this person's groups may, and the record says for whom."
        ),
        empty_label=gettext_lazy("Nobody"),
        to_field_name="username",
        required=False,
    )

    def __init__(self, data: Any, person: User) -> None:
        super().__init__(
            data, initial={"last_day": person.last_day_away, "stand_in": person.stand_in} if person.is_away else {}
        )
        self.fields["stand_in"].queryset = away.possible_stand_ins(person)  # type: ignore[attr-defined]


@require_http_methods(["GET", "HEAD", "POST"])
def page(request: Request, public_id: str = "") -> HttpResponse:
    require_role(request.user, Role.ADMIN if public_id else Role.REVIEWER)
    person = get_object_or_404(people.everyone(), public_id=public_id or request.user.public_id)
    form, is_back = AwayForm(posted(request), person), "back" in request.POST
    if is_back or form.is_valid():
        with form.showing_refusals():
            away.set_away(
                request.user, person, **({"last_day": None, "stand_in": None} if is_back else form.cleaned_data)
            )
            messages.success(request, _("The changes to %(name)s are saved.") % {"name": person})
            return redirect(request.path)
    return render(request, "accounts/away.html", {"form": form, "person": person}, status=form.status)
