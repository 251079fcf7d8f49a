"""The form of a trigger. It turns text into values; `roster` judges and stores those."""

from hashlib import sha256
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from project.accounts.models import User
from project.flows.reply.flow import reply
from project.flows.reply.records import LONGEST_INSTRUCTIONS
from project.triggers.roster import RANGES
from workflows.definitions import registry
from workflows.mail.oauth import Grant
from workflows.sources import catalog
from workflows.support.people import members
from workflows.triggers.mailboxes.imap import Account
from workflows.triggers.models import Trigger
from workflows.web.edit_form import EditForm
from workflows.web.forms import Lines

EVERY_ROW, BY_COLUMN = "every row", "by "
PLACE = ("server", "username", "folder")
OAUTH = ("token_url", "client_id", "client_secret", "refresh_token")
READING = ("every", "hourly_cap", "verified_by")
# Claude is paid for each message, so a form offers a lower cap than a command takes for granted.
FIRST_CAP = 200


def _secret(label: Any, **options: Any) -> forms.Field:
    """What was typed is shown again after a refusal. What is stored never is."""
    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    return forms.CharField(label=label, required=False, strip=False, max_length=5000, widget=widget, **options)


def _number(name: str, label: Any, **options: Any) -> forms.Field:
    return forms.IntegerField(label=label, min_value=RANGES[name][0], max_value=RANGES[name][1], **options)


class TriggerForm(EditForm):
    name = forms.CharField(label=_("Name"), max_length=100)
    workflow = forms.ChoiceField(label=_("Workflow"))
    owner = forms.ModelChoiceField(
        members(),
        label=_("Runs in the name of"),
        empty_label=None,
        help_text=_("Runs read what this person may read. Someone else approves, unless “Just me” is on."),
    )
    input = forms.JSONField(
        label=_("Input"),
        required=False,
        widget=forms.Textarea({"rows": 2}),
        help_text=_("Optional. JSON that every run is given, beside what came in."),
    )

    server = forms.CharField(
        label=_("IMAP server"), max_length=300, help_text=_("Such as imap.gmail.com or outlook.office365.com.")
    )
    username = forms.CharField(label=_("Username"), max_length=300, widget=forms.TextInput({"autocomplete": "off"}))
    password = _secret(_("Password"))
    folder = forms.CharField(label=_("Folder"), max_length=300, initial="INBOX")
    token_url = forms.CharField(
        label=_("Token address"),
        required=False,
        max_length=500,
        help_text=_("Google's is https://oauth2.googleapis.com/token. Microsoft lists it among the app's endpoints."),
    )
    client_id = forms.CharField(label=_("Client id"), required=False, max_length=500)
    client_secret = _secret(_("Client secret"))
    refresh_token = _secret(_("Refresh token"), help_text=_("For Google. Leave it empty for Microsoft 365."))

    every = _number("every", _("Seconds between checks"))
    hourly_cap = _number("hourly_cap", _("Most runs in an hour"), help_text=_("Further messages wait their turn."))
    verified_by = forms.CharField(
        label=_("Provider that verifies senders"),
        required=False,
        max_length=255,
        help_text=_("Its name in Authentication-Results. It is filled in for Google and Microsoft 365."),
    )

    instructions = Lines(
        label=_("Instructions"),
        required=False,
        max_length=LONGEST_INSTRUCTIONS,
        widget=forms.Textarea({"rows": 5}),
        help_text=_("In plain words: the tone, how to sign, what may be promised, and what a person must handle."),
    )
    documents = forms.MultipleChoiceField(
        label=_("Documents that any customer may be told about"), required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: Any, trigger: Trigger, admin: User) -> None:
        self.trigger, given = trigger, trigger.input
        self.offers_reply = trigger.is_mailbox and registry.is_shipped(reply.name)
        is_reply = self.offers_reply and trigger.workflow == reply.name
        stored = {name: getattr(trigger, name) for name in ("name", "workflow", "owner", *READING)}
        stored |= {"input": None if is_reply else given or None}
        stored |= {name: given.get(name, "") if is_reply else "" for name in ("instructions", "documents")}
        super().__init__(data, initial=stored)

        workflows = {each.name: each.label for each in [*[reply] * self.offers_reply, *registry.offered()]}
        workflows |= {trigger.workflow: registry.label(trigger.workflow)} if trigger.workflow else {}
        self.fields["workflow"].choices = [*[("", "")] * (not trigger.workflow), *workflows.items()]  # type: ignore[attr-defined]
        documents = [*catalog.ready(admin, "document").values_list("name", flat=True), *stored["documents"]]
        self.fields["documents"].choices = [(name, name) for name in dict.fromkeys(documents)]  # type: ignore[attr-defined]
        self.tables: dict[str, str] = {}
        self._add_tables(admin, given.get("tables", {}) if is_reply else {})
        of_a_mailbox = [*PLACE, "password", *OAUTH, *READING, "instructions", "documents", *self.tables]
        for name in (PLACE if trigger.pk else ()) if trigger.is_mailbox else of_a_mailbox:
            del self.fields[name]

    def _add_tables(self, admin: User, chosen: dict[str, str | None]) -> None:
        columns = {table.name: table.columns for table in catalog.tables_for(admin).defer("excerpt")}
        for name in dict.fromkeys([*columns, *chosen]):
            texts = [column for column in columns.get(name, []) if column.type == "VARCHAR"]
            likeliest = sorted(texts, key=lambda column: not any("@" in str(sample) for sample in column.samples))
            by = dict.fromkeys([*(column.name for column in likeliest), *filter(None, [chosen.get(name)])])
            theirs = gettext("Only rows where “%(column)s” is the customer's address")
            choices = [
                ("", gettext("Not used")),
                *((BY_COLUMN + column, theirs % {"column": column}) for column in by),
                (EVERY_ROW, gettext("Every row: any customer may be told any of it")),
            ]
            key = f"table-{sha256(name.encode()).hexdigest()[:12]}"
            self.tables[key], self.fields[key] = name, forms.ChoiceField(label=name, choices=choices, required=False)
            self.initial[key] = (
                "" if name not in chosen else BY_COLUMN + str(chosen[name]) if chosen[name] else EVERY_ROW
            )

    @property
    def groups(self) -> dict[str, list[Any]]:
        """Bound fields, by the part of the page that they stand in."""
        names = {"place": PLACE[:2], "oauth": OAUTH, "reading": (PLACE[2], *READING), "tables": self.tables}
        return {group: [self[name] for name in each if name in self.fields] for group, each in names.items()}

    @property
    def terms(self) -> dict[str, Any]:
        typed = self.cleaned_data
        found = {name: typed[name] for name in ("name", "workflow", "owner", *READING) if name in typed}
        if typed["workflow"] != reply.name or not self.offers_reply:
            return found | {"input": typed["input"] or {}}
        used = {name: typed[key] for key, name in self.tables.items() if typed[key]}
        tables = {name: None if how == EVERY_ROW else how.removeprefix(BY_COLUMN) for name, how in used.items()}
        given = {"instructions": typed["instructions"], "tables": tables, "documents": typed["documents"] or []}
        return found | {"input": given}

    @property
    def sign_in(self) -> dict[str, Any]:
        """Empty if none was typed. Raises `Invalid`."""
        password, *oauth = (self.cleaned_data.get(name, "") for name in ("password", *OAUTH))
        grant = Grant(*(each.strip() for each in oauth)) if any(oauth) else None
        return {"password": "" if grant else password, "grant": grant} if password or grant else {}

    @property
    def account(self) -> Account | None:
        """Raises `Invalid`."""
        if not self.trigger.is_mailbox:
            return None
        server, username, folder = (self.cleaned_data[name] for name in PLACE)
        url = server if "://" in server else f"imaps://{server}"
        return Account.parse(url, username=username, folder=folder, **self.sign_in)
