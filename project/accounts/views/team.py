"""The People pages, which admins change and auditors read."""

from django.contrib import messages
from django.contrib.auth.models import Group
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from approvals.models import Switches
from approvals.review.access import for_admins_and_auditors
from project.accounts import forms, groups, passwords, people
from project.accounts.models import User
from project.accounts.sign_in import factors
from workflows.support.people import Role, require_role
from workflows.support.refusals import Conflict
from workflows.support.text_search import containing
from workflows.web.forms import posted
from workflows.web.replies import done
from workflows.web.request import Request, paged

PAGE_SIZE = 50


@for_admins_and_auditors
def everyone(request: Request) -> HttpResponse:
    search = request.GET.get("q", "").replace("\x00", "").strip()[:254]
    found = people.everyone().order_by("-is_active", "username").prefetch_related("groups")
    if search:
        in_group = User.objects.filter(groups__name=search)
        found = found.filter(containing(search, "username", "email") | Q(pk__in=in_group))
    context = {
        "page": paged(request, found, PAGE_SIZE),
        "search": search,
        "still_just_me": Switches.read().just_me and User.objects.filter(is_active=True).count() > 1,
    }
    return render(request, "accounts/people.html", context)


@never_cache
@for_admins_and_auditors
def invite(request: Request) -> HttpResponse:
    require_role(request.user, Role.ADMIN)
    form = forms.InvitationForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            details = {"language": request.user.language, "time_zone": request.user.time_zone, **form.cleaned_data}
            return _offer_link(request, people.add(request.user, details.pop("username"), **details))
    return render(request, "accounts/invite.html", {"form": form})


@for_admins_and_auditors
def person(request: Request, public_id: str) -> HttpResponse:
    found = get_object_or_404(people.everyone(), public_id=public_id)
    initial = {"email": found.email, "role": found.role, "groups": found.groups.all()}
    form = forms.PersonForm(posted(request), initial=initial)
    if form.is_valid():
        with form.showing_refusals():
            found = people.change(request.user, found, **form.changes)
            messages.success(request, _("The changes to %(name)s are saved.") % {"name": found})
            return redirect("home" if found == request.user and not found.reads_everything else "users")
    context = {
        "person": found,
        "form": form,
        "tokens": found.tokens.filter(revoked_at=None).order_by("-pk"),
        "may_revoke": request.user.is_admin,
    }
    return render(request, "accounts/person.html", context, status=409 if form.is_stale else 200)


@require_POST
@for_admins_and_auditors
def vouch_for_email(request: Request, public_id: str) -> HttpResponse:
    found = get_object_or_404(people.everyone(), public_id=public_id)
    if not found.unconfirmed_email or request.POST.get("address") != found.unconfirmed_email:
        raise Conflict(_("Someone changed this while you were editing it. Reload the page to see their change."))
    return redirect(people.change(request.user, found, email=found.unconfirmed_email))


@require_POST
@for_admins_and_auditors
def set_active(request: Request, public_id: str, active: bool) -> HttpResponse:
    return redirect(
        people.change(request.user, get_object_or_404(people.everyone(), public_id=public_id), is_active=active)
    )


@require_POST
@for_admins_and_auditors
def reset_factors(request: Request, public_id: str) -> HttpResponse:
    factors.reset(request.user, found := get_object_or_404(people.everyone(), public_id=public_id))
    messages.success(request, _("The changes to %(name)s are saved.") % {"name": found})
    return redirect(found)


@require_POST
@never_cache
@for_admins_and_auditors
def password_link(request: Request, public_id: str) -> HttpResponse:
    return _offer_link(request, get_object_or_404(people.everyone(), public_id=public_id))


def _offer_link(request: Request, person: User) -> HttpResponse:
    if unsent := passwords.offer(request.user, person):
        return done(render(request, "accounts/link.html", {"person": person, "link": unsent.link, "why": unsent.why}))
    messages.success(request, _("A link to choose a password is on its way to %(email)s.") % {"email": person.email})
    return redirect("users")


@for_admins_and_auditors
def group_list(request: Request) -> HttpResponse:
    form = forms.GroupForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            groups.add(request.user, form.cleaned_data["name"])
            return redirect("groups")
    found = Group.objects.annotate(size=Count("user")).order_by("name")
    return render(request, "accounts/groups.html", {"form": form, "groups": found})


@require_POST
@for_admins_and_auditors
def remove_group(request: Request) -> HttpResponse:
    form = forms.GroupForm(request.POST)
    if form.is_valid():
        groups.remove(request.user, form.cleaned_data["name"])
    return redirect("groups")
