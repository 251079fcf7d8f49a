"""The forms of the policy pages. They turn text into values; `approvals.policy.policies` judges and stores those."""

from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _

from approvals.kinds import addresses, senders
from approvals.models import Endpoint, Policy, Rule
from approvals.policy import conditions
from approvals.statuses import Risk
from workflows.support.refusals import Invalid
from workflows.web.edit_form import EditForm
from workflows.web.forms import Form

UNITS = {86400: _("days"), 3600: _("hours"), 60: _("minutes"), 1: _("seconds")}
LONGEST = timedelta(days=366)
MOST_APPROVALS, MOST_CONDITIONS = 20, 20


class LengthOfTimeWidget(forms.MultiWidget):
    template_name = "approvals/policy/length_of_time.html"

    def __init__(self) -> None:
        amount = forms.NumberInput({"min": 0, "step": "any", "aria-label": _("Amount")})
        super().__init__({"": amount, "unit": forms.Select({"aria-label": _("Unit")}, list(UNITS.items()))})

    def decompress(self, value: timedelta | None) -> list[Any]:
        seconds = round(value.total_seconds()) if value else 0
        return next([seconds // unit, unit] for unit in UNITS if seconds % unit == 0) if seconds else [None, 3600]


class LengthOfTime(forms.Field):
    widget = LengthOfTimeWidget

    def to_python(self, value: Any) -> timedelta | None:
        amount: Decimal | None = forms.DecimalField(required=False, max_digits=12).clean(value[0])
        if amount is None:
            return None
        seconds = round(amount * forms.TypedChoiceField(choices=list(UNITS.items()), coerce=int).clean(value[1]))
        if not 1 <= seconds <= LONGEST.total_seconds():
            raise forms.ValidationError(_("Give a time between one second and a year."))
        return timedelta(seconds=seconds)


class Listed(forms.CharField):
    """A list typed on one line, which `read` turns into its items."""

    def __init__(self, read: Callable[[str], list[str]], **options: Any) -> None:
        super().__init__(**options)
        self.read = read

    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        try:
            return self.read(super().clean(value))
        except Invalid as problem:
            raise forms.ValidationError(str(problem)) from None


def group_field(label: Any, nobody: Any) -> forms.Field:
    return forms.ModelChoiceField(Group.objects.order_by("name"), label=label, required=False, empty_label=nobody)


def quorum_field(help_text: Any = "") -> forms.Field:
    return forms.IntegerField(label=_("Approvals needed"), help_text=help_text, min_value=1, max_value=MOST_APPROVALS)


class Change(EditForm):
    reason = forms.CharField(label=_("Why the change? (optional)"), required=False, max_length=1000)


class PolicyForm(Change):
    autonomy = forms.ChoiceField(label=_("Autonomy"), choices=Policy.Autonomy.choices)
    group = group_field(_("Who may approve"), _("Any reviewer"))
    quorum = quorum_field()
    requester_may_approve = forms.NullBooleanField(
        label=_("May the requester approve their own?"),
        required=False,
        widget=forms.Select(
            choices=[
                ("", _("Only reviewers, while “Just me” is on")),
                ("True", _("Yes, whatever their role")),
                ("False", _("No, never")),
            ]
        ),
    )
    allowed_domains = Listed(
        addresses.read_domains,
        label=_("Allowed recipient domains"),
        help_text=_("Such as example.com, example.org. A subdomain must be named too. Empty allows any."),
        required=False,
        max_length=5000,
    )
    one_by_one = forms.BooleanField(label=_("Approve one by one, never as a batch"), required=False)
    factor_afresh = forms.BooleanField(
        label=_("Ask for the second factor afresh before a high-risk approval"),
        help_text=_("It must have been given in the last five minutes, so no API token can approve these."),
        required=False,
    )
    waits_for = LengthOfTime(label=_("A request waits for"))
    good_for = LengthOfTime(label=_("An approval stays good for"))
    fallback_group = group_field(_("Fallback group"), _("None"))
    fallback_after = LengthOfTime(label=_("It takes over after"), required=False)


class RuleForm(Change):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("Each decision that it makes names it."))
    effect = forms.ChoiceField(label=_("Then"), choices=Rule.Effect.choices)
    daily_cap = forms.IntegerField(
        label=_("Daily cap"),
        help_text=_("In any 24 hours. Past it, people decide."),
        min_value=1,
        max_value=1_000_000,
    )
    sample_percent = forms.IntegerField(
        label=_("Percent checked by people"),
        help_text=_("With a sample, it switches itself off when one is corrected, or the guidance or model changes."),
        min_value=0,
        max_value=100,
        required=False,
    )
    group = group_field(_("Who may approve"), _("As the policy says"))
    quorum = quorum_field(_("Never fewer than the policy itself needs."))

    def clean(self) -> dict[str, Any]:
        """The page hides the other effect's number, so nobody could see or mend an error in it."""
        is_review = self.cleaned_data.get("effect") == Rule.Effect.REVIEW
        for hidden in ("daily_cap", "sample_percent") if is_review else ("quorum",):
            if self.errors.pop(hidden, None):
                self.cleaned_data[hidden] = self.initial[hidden]
        self.cleaned_data["sample_percent"] = self.cleaned_data.get("sample_percent") or 0
        return self.cleaned_data


class ConditionForm(forms.Form):
    field = forms.CharField(
        max_length=200, widget=forms.TextInput({"list": "fields", "aria-label": _("Field"), "placeholder": _("Field")})
    )
    test = forms.ChoiceField(choices=list(conditions.TESTS.items()), widget=forms.Select({"aria-label": _("Test")}))
    value = forms.CharField(
        max_length=2000, widget=forms.TextInput({"aria-label": _("Value"), "placeholder": _("Value")})
    )


def typed_conditions(data: Any) -> list[dict[str, str]]:
    """The rows that are not blank."""
    rows = zip(*(data.getlist(name) for name in ConditionForm.base_fields), strict=False)
    found = [{"field": field.strip(), "test": test, "value": value.strip()} for field, test, value in rows]
    return [row for row in found if row["field"] or row["value"]]


class OwnDomainsForm(EditForm):
    own_domains = Listed(addresses.read_domains, label=_("Our own domains"), required=False, max_length=5000)


class SendersForm(EditForm):
    senders = Listed(senders.read, label=_("Allowed senders"), required=False, max_length=5000)


class MailRateForm(EditForm):
    mail_rate = forms.IntegerField(label=_("Emails a minute"), required=False, min_value=0, max_value=100_000)

    def clean_mail_rate(self) -> int:
        return int(self.cleaned_data["mail_rate"] or 0)


class EndpointForm(Form):
    name = forms.CharField(label=_("Name"), max_length=100, help_text=_("A webhook action names its endpoint by this."))
    url = forms.CharField(label=_("Address"), max_length=2000, help_text=_("Only its host is ever shown again."))
    use = forms.ChoiceField(label=_("Used for"), choices=Endpoint.Use.choices)
    risk = forms.ChoiceField(
        label=_("Risk of calling it"),
        help_text=_("A rule can approve only low risk."),
        choices=Risk.choices,
        initial=Risk.MEDIUM,
    )
    deduplicates = forms.BooleanField(
        label=_("It ignores duplicates"),
        help_text=_("Tick only if it acts once on each webhook-id. A call with no clear answer is then repeated."),
        required=False,
    )
