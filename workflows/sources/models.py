"""A source has versions, of which one is current. A version is complete before it is made current, and then fixed."""

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from workflows.sources.notes import Note
from workflows.sources.tables.schema import Column, Correction, ListedRow
from workflows.support import clock
from workflows.support.ids import PublicIdField


class Source(models.Model):
    class Kind(models.TextChoices):
        TABLE = "table", _("Table")
        DOCUMENT = "document", _("Document")
        CALENDAR = "calendar", _("Calendar")

    public_id = PublicIdField()
    name = models.CharField(max_length=100)
    folded_name = models.CharField(max_length=300, db_index=True)
    # Blank until the first import succeeds.
    kind = models.CharField(max_length=16, choices=Kind, blank=True)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="sources")
    everyone = models.BooleanField(default=False)
    groups = models.ManyToManyField("auth.Group", related_name="+")
    people = models.ManyToManyField(settings.AUTH_USER_MODEL, related_name="+")
    # Names of columns, in any of its tables, that are never sent to Claude.
    private_columns = models.JSONField(default=list)
    max_age_minutes = models.PositiveIntegerField(default=60)
    current = models.OneToOneField("Version", models.SET_NULL, null=True, related_name="+")
    # When its link was last read successfully.
    checked_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)
    fetch_error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        # Not one for everybody, or trying a name would tell whether someone's private source has it.
        constraints = [
            models.UniqueConstraint(fields=["owner", "folded_name"], name="one_source_per_owner_and_name"),
            models.UniqueConstraint(
                fields=["folded_name"], condition=Q(owner=None), name="one_unowned_source_per_name"
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("source", args=[self.public_id])

    @property
    def link(self) -> str:
        return self.current.link if self.current else ""

    @property
    def is_from_database(self) -> bool:
        return bool(self.current and self.current.sql)

    @property
    def is_stale(self) -> bool:
        age = timedelta(minutes=self.max_age_minutes)
        return bool(self.link) and (not self.checked_at or clock.now() - self.checked_at >= age)

    @property
    def is_withheld(self) -> bool:
        return bool(self.holds)

    @property
    def holds(self) -> list[Note]:
        """Why Claude gets nothing until someone looks: a private value may stand under a name that is not marked."""
        if not (self.current and self.private_columns):
            return []
        notes = self.current.notes
        vanished = [
            each for each in notes if each.code == "private_missing" and each.values["name"] in self.private_columns
        ]
        of_tables = (
            Note(**each) for notes in self.current.tables.values_list("notes_json", flat=True) for each in notes
        )
        astray = any(each.code in ("short_rows", "long_rows") and not each.accepted for each in of_tables)
        return vanished + [Note(code="private_astray")] * astray

    def is_private(self, column: Column) -> bool:
        return (column.misfits_of or column.name).casefold() in map(str.casefold, self.private_columns)


class Blob(models.Model):
    """A file, in chunks: neither database likes one value of 200 MB, and writing it would hold SQLite's lock."""

    public_id = PublicIdField()
    source = models.ForeignKey(Source, models.CASCADE, related_name="blobs")
    size = models.BigIntegerField()
    sha256 = models.CharField(max_length=64)
    created_at = models.DateTimeField(default=clock.now)


class Chunk(models.Model):
    blob = models.ForeignKey(Blob, models.CASCADE, related_name="chunks", db_index=False)
    number = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["blob", "number"], name="one_chunk_per_number")]


class Version(models.Model):
    source = models.ForeignKey(Source, models.CASCADE, related_name="versions")
    # Null while it is being built.
    number = models.IntegerField(null=True)
    link = models.TextField(blank=True)
    service_account = models.BooleanField(default=False)
    # If the link is a database's URL, which is kept without its password: the SELECT, and that password encrypted.
    sql = models.TextField(blank=True)
    encrypted_password = models.TextField(blank=True)
    sheet = models.CharField(max_length=200, blank=True)
    corrections_json = models.JSONField(default=dict)
    notes_json = models.JSONField(default=list)
    # Rows, pages or events.
    size = models.BigIntegerField(default=0)
    index = models.ForeignKey(Blob, models.RESTRICT, null=True, related_name="+")
    created_at = models.DateTimeField(default=clock.now)
    replaced_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "number"], name="one_source_version_per_number")]

    @property
    def notes(self) -> list[Note]:
        return [Note(**each) for each in self.notes_json]

    @property
    def corrections(self) -> dict[str, Correction]:
        return {key: Correction(**each) for key, each in self.corrections_json.items()}


class Original(models.Model):
    """A file that a version was read from: the first, or one appended to it."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="originals")
    blob = models.ForeignKey(Blob, models.RESTRICT, related_name="+")
    filename = models.CharField(max_length=200)
    key = models.CharField(max_length=250, blank=True)

    class Meta:
        ordering = ["id"]


class Table(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="tables")
    name = models.CharField(max_length=200)
    folded_name = models.CharField(max_length=600, db_index=True)
    sheet = models.CharField(max_length=200, blank=True)
    block = models.IntegerField()
    range = models.CharField(max_length=32)
    header_row = models.IntegerField()
    rows = models.BigIntegerField()
    columns_json = models.JSONField()
    notes_json = models.JSONField()
    excerpt = models.JSONField()
    left_out_json = models.JSONField(default=list)
    more_left_out = models.ForeignKey(Blob, models.RESTRICT, null=True, related_name="+")
    parquet = models.ForeignKey(Blob, models.RESTRICT, related_name="+")

    class Meta:
        ordering = ["id"]

    @property
    def key(self) -> str:
        return f"{self.sheet}#{self.block}"

    @property
    def place(self) -> str:
        return f"{self.sheet}!{self.range}" if self.sheet else self.range

    @property
    def columns(self) -> list[Column]:
        return [Column(**each) for each in self.columns_json]

    @property
    def notes(self) -> list[Note]:
        return [Note(**each) for each in self.notes_json]

    @property
    def left_out(self) -> list[ListedRow]:
        return [ListedRow(**each) for each in self.left_out_json]


class Passage(models.Model):
    version = models.ForeignKey(Version, models.CASCADE, related_name="passages", db_index=False)
    number = models.IntegerField()
    page = models.IntegerField()
    heading = models.CharField(max_length=200, blank=True)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "number"], name="one_passage_per_number")]


class Import(models.Model):
    """A request to make a new version. Whoever creates one has checked the requester's rights."""

    class Mode(models.TextChoices):
        REPLACE = "replace"  # from a file or a link; also a source's first version
        APPEND = "append"
        CORRECT = "correct"  # the same files, read again
        REFRESH = "refresh"  # the same link, fetched again

    public_id = PublicIdField()
    source = models.ForeignKey(Source, models.CASCADE, related_name="imports")
    mode = models.CharField(max_length=16, choices=Mode)
    run = models.OneToOneField("workflows.Run", models.SET_NULL, null=True, related_name="+")
    blob = models.ForeignKey(Blob, models.SET_NULL, null=True, related_name="+")
    filename = models.CharField(max_length=200, blank=True)
    link = models.TextField(blank=True)
    service_account = models.BooleanField(default=False)
    sql = models.TextField(blank=True)
    encrypted_password = models.TextField(blank=True)
    # Null keeps the current version's choice.
    sheet = models.CharField(max_length=200, null=True)  # noqa: DJ001
    key = models.CharField(max_length=250, blank=True)
    corrections_json = models.JSONField(default=dict)
    # Set with the version that it made current, so that a repeated step makes no second one.
    published = models.IntegerField(null=True)
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=~Q(mode="append", key=""), name="appending_needs_a_key"),
        ]


def copy_link(origin: Version | Import, to: Version | Import) -> None:
    """All that it takes to fetch the same thing again."""
    for name in ("link", "service_account", "sql", "encrypted_password"):
        setattr(to, name, getattr(origin, name))


class AllowedHost(models.Model):
    """A host that links may reach although its address is private."""

    host = models.CharField(max_length=253, unique=True)
