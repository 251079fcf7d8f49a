from pathlib import PurePath
from typing import Any

from django import forms
from django.conf import settings
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _

from workflows.sources import catalog, files, library, limits
from workflows.sources.databases import address
from workflows.sources.models import AllowedHost, Import, Source, Table, Version
from workflows.sources.tables.answers import TYPE_LABELS
from workflows.sources.tables.corrections import MAIN, WHOLE_FILE
from workflows.sources.tables.schema import CellRange, Correction
from workflows.sources.text import ENCODINGS
from workflows.sources.web import questions
from workflows.support.people import User
from workflows.web.edit_form import EditForm
from workflows.web.forms import Form


def file_field(required: bool) -> forms.FileField:
    attrs = {"accept": ",".join(files.KINDS), "data-most-bytes": limits.FILE_BYTES}
    return forms.FileField(label=_("File"), required=required, allow_empty_file=True, widget=forms.FileInput(attrs))


class LinkField(forms.CharField):
    def bound_data(self, data: Any, initial: Any) -> Any:
        """A form that is shown again has lost a database's password."""
        return address.without_password(data) if data and not data.strip().startswith(("http", "webcal")) else data


class OriginForm(Form):
    file = file_field(required=False)
    link = LinkField(
        label=_("Or a link"),
        required=False,
        max_length=4000,
        help_text=_("A Google Sheet, a calendar's iCal address, or a file on the web."),
        widget=forms.TextInput({"inputmode": "url", "placeholder": "https://"}),
    )
    service_account = forms.BooleanField(label=_("Read the sheet as the Google service account"), required=False)

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (user.is_admin and settings.GOOGLE_SERVICE_ACCOUNT_FILE):
            del self.fields["service_account"]

    @property
    def origin(self) -> library.Origin:
        data = self.cleaned_data
        return library.origin_of(data["file"], data["link"], data.get("service_account", False))


class AddForm(OriginForm):
    name = forms.CharField(
        label=_("Name"), required=False, max_length=100, help_text=_("A table has this name in SQL.")
    )
    everyone = forms.BooleanField(label=_("Everyone may use it"), required=False)

    @property
    def source_name(self) -> str:
        file = self.cleaned_data["file"]
        return self.cleaned_data["name"] or (catalog.sql_name(PurePath(file.name).stem)[:100] if file else "")


class DatabaseForm(Form):
    link = LinkField(
        label=_("Database URL"),
        max_length=4000,
        help_text=_("It starts with postgres://, mysql:// or sqlite:///."),
        widget=forms.TextInput(
            {"inputmode": "url", "placeholder": "postgres://reader@host/shop", "autocomplete": "off"}
        ),
    )
    password = forms.CharField(
        label=_("Password"),
        required=False,
        strip=False,
        max_length=4000,
        help_text=_("Use an account that is granted only SELECT."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    select = forms.CharField(
        label="SELECT",
        help_text=_("In the database's own SQL. Its result becomes the table."),
        widget=forms.Textarea(
            {"class": "sql", "rows": 4, "spellcheck": "false", "placeholder": "SELECT * FROM orders"}
        ),
    )

    def __init__(self, data: Any = None, stored: Version | Import | None = None) -> None:
        initial = {"link": stored.link, "select": stored.sql} if stored else {}
        super().__init__(data, initial=initial, auto_id="database_%s")
        if stored and stored.encrypted_password:
            self.fields["password"].help_text = _("Leave it empty to keep the stored one for the same URL.")

    @property
    def origin(self) -> library.Origin:
        data = self.cleaned_data
        return library.link_of(data["link"], select=data["select"], password=data["password"])


class AddDatabaseForm(DatabaseForm):
    name = forms.CharField(label=_("Table's name"), max_length=100)
    max_age_minutes = forms.IntegerField(
        label=_("Fetch it again after (minutes)"),
        required=False,
        initial=60,
        min_value=0,
        max_value=library.LONGEST_AGE_MINUTES,
    )
    everyone = forms.BooleanField(label=_("Everyone may query it"), required=False)

    @property
    def source_name(self) -> str:
        return str(self.cleaned_data["name"])


class AppendForm(Form):
    file = file_field(required=True)
    key = forms.ChoiceField(label=_("Key column"), help_text=_("A row with a known key replaces the earlier one."))

    def __init__(self, table: Table, data: Any = None, uploads: Any = None) -> None:
        last = table.version.originals.last()
        super().__init__(data, uploads, initial={"key": last.key if last else ""}, auto_id="append_%s")
        self.fields["key"].choices = [(each.name, each.name) for each in table.columns]  # type: ignore[attr-defined]


class SettingsForm(EditForm):
    everyone = forms.BooleanField(label=_("Everyone"), required=False)
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"), label=_("Groups"), required=False, widget=forms.CheckboxSelectMultiple
    )
    people: "forms.ModelMultipleChoiceField[User]" = forms.ModelMultipleChoiceField(
        None, label=_("People"), required=False, to_field_name="public_id", widget=forms.CheckboxSelectMultiple
    )
    max_age_minutes = forms.IntegerField(
        label=_("Fetch it again after (minutes)"), min_value=0, max_value=library.LONGEST_AGE_MINUTES
    )

    def __init__(self, source: Source, data: Any = None) -> None:
        initial = {"everyone": source.everyone, "groups": source.groups.all(), "people": source.people.all()}
        super().__init__(data, initial={**initial, "max_age_minutes": source.max_age_minutes})
        people = get_user_model().objects.filter(is_active=True).exclude(pk=source.owner_id or 0).order_by("username")
        self.fields["people"].queryset = people  # type: ignore[attr-defined]
        for name, wanted in {
            "groups": Group.objects.exists(),
            "people": people.exists(),
            "max_age_minutes": source.link,
        }.items():
            if not wanted:
                del self.fields[name]


def encoding_choices(chosen: str) -> list[tuple[str, Any]]:
    return [("", _("Automatic")), *(({chosen: chosen} if chosen else {}) | ENCODINGS).items()]


class TableForm(EditForm):
    """Shows what was found, and turns only what the user changed into a correction."""

    version = forms.IntegerField(widget=forms.HiddenInput)
    header_row = forms.IntegerField(
        label=_("Header row"), required=False, min_value=0, help_text=_("0 if it has none.")
    )
    range = forms.CharField(label=_("Cell range"), required=False, help_text=_("A3:F runs to the table's end."))
    totals = forms.ChoiceField(
        label=_("Total rows"),
        required=False,
        choices=[("", _("Automatic")), ("drop", _("Leave them out")), ("keep", _("Keep them"))],
    )
    encoding = forms.ChoiceField(label=_("Encoding"), required=False)
    separator = forms.CharField(
        label=_("Separator"), required=False, strip=False, help_text=_("Leave it empty to have it detected.")
    )
    hidden_sheets = forms.BooleanField(label=_("Read the hidden sheets too"), required=False)

    def __init__(self, source: Source, table: Table, correction: Correction, data: Any = None) -> None:
        whole = table.version.corrections.get(MAIN, Correction())
        initial = {
            "encoding": whole.encoding,
            "separator": whole.separator,
            "hidden_sheets": whole.hidden_sheets,
            "version": table.version.number,
            "header_row": table.header_row,
            "range": correction.range or table.range,
            "totals": correction.totals,
        }
        super().__init__(data, initial=initial)
        self.source, self.table = source, table
        self.fields["encoding"].choices = encoding_choices(whole.encoding)  # type: ignore[attr-defined]
        if table.sheet:
            del self.fields["encoding"]
        if table.sheet or not (whole.separator or len(table.columns_json) == 1):
            del self.fields["separator"]
        if not (whole.hidden_sheets or any(each.code == "hidden_sheets" for each in table.notes)):
            del self.fields["hidden_sheets"]
        if source.is_from_database:
            self.fields = {name: self.fields[name] for name in ("seen", "version")}
        self.columns = [column for column in table.columns if not column.misfits_of]
        chosen = {name.casefold(): reading for name, reading in correction.types.items()}
        for index, column in enumerate(self.columns):
            found = TYPE_LABELS[column.reading.partition("-")[0]]
            automatic = (
                _("Automatic") if column.name.casefold() in chosen else _("%(type)s (automatic)") % {"type": found}
            )
            self.fields[f"type_{index}"] = forms.ChoiceField(
                required=False,
                choices=[("", automatic), *TYPE_LABELS.items()],
                initial=chosen.get(column.name.casefold(), ""),
                widget=forms.Select({"aria-label": _("Type of %(column)s") % {"column": column.name}}),
            )
            self.initial[f"private_{index}"] = source.is_private(column)
            self.fields[f"private_{index}"] = forms.BooleanField(
                required=False,
                widget=forms.CheckboxInput(
                    {"aria-label": _("Never send %(column)s to Claude") % {"column": column.name}}
                ),
            )

    def rows(self) -> list[tuple[Any, Any, Any]]:
        return [(each, self[f"type_{index}"], self[f"private_{index}"]) for index, each in enumerate(self.columns)]

    def correction(self) -> dict[str, Any]:
        data, changed = self.cleaned_data, self.changed_data
        change = {field: data[field] for field in ("header_row", "range", "totals", *WHOLE_FILE) if field in changed}
        if change.get("range"):
            cells = CellRange.parse(change["range"])
            # Someone who leaves the last row as it was found does not mean to cut next month's longer file there.
            if (
                cells.bottom
                == CellRange.parse(self.table.range).bottom
                == CellRange.parse(self.initial["range"]).bottom
            ):
                change["range"] = str(cells.model_copy(update={"bottom": None}))
            change.setdefault("header_row", None if self.table.header_row else 0)
        types = {each.name: data[f"type_{i}"] for i, each in enumerate(self.columns) if f"type_{i}" in changed}
        answer = dict(questions.correction_for(self.table, self.data["answer"])) if self.data.get("answer") else {}
        types |= answer.pop("types", {})
        return answer if answer.get("file") else change | answer | ({"types": types} if types else {})

    def checks_marks(self) -> bool:
        """Whether the person has dealt with a private column that vanished, rather than with something else."""
        ticked = any(name.startswith("private_") and value for name, value in self.changes.items())
        return ticked or "marks_checked" in self.data

    def private_columns(self) -> list[str]:
        here = {column.name.casefold() for column in self.columns}
        elsewhere = {name.casefold() for name in library.column_names(self.source)} - here
        ticked = [each.name for index, each in enumerate(self.columns) if self.cleaned_data[f"private_{index}"]]
        return ticked + [name for name in self.source.private_columns if name.casefold() in elsewhere]


class HostsForm(EditForm):
    hosts = forms.CharField(
        label=_("Hosts, one on each line"),
        required=False,
        help_text=_("Links never reach a private address unless its host is listed here."),
        widget=forms.Textarea({"rows": 3, "placeholder": "files.intranet.example"}),
    )

    def __init__(self, data: Any = None) -> None:
        allowed = AllowedHost.objects.order_by("host").values_list("host", flat=True)
        super().__init__(data, initial={"hosts": "\n".join(allowed)})
