import json
import logging
import re
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any

from django.contrib.auth import get_user_model

from workflows.sources import access, catalog, library, limits
from workflows.sources.imports import import_run
from workflows.sources.lookups.agenda import find_events
from workflows.sources.lookups.descriptions import describe_source
from workflows.sources.lookups.queries import run_query
from workflows.sources.lookups.searches import run_search
from workflows.sources.models import AllowedHost, Source
from workflows.sources.tables.corrections import WHOLE_FILE
from workflows.sources.tables.schema import READINGS
from workflows.sources.text import shorten
from workflows.support.commands import PlainCommand
from workflows.support.refusals import Invalid, Refused


class Command(PlainCommand):
    help = "Add, query and search tables, documents and calendars."

    def add_arguments(self, parser: ArgumentParser) -> None:
        verbs = parser.add_subparsers(dest="verb", required=True)

        def verb(name: str, summary: str) -> ArgumentParser:
            added = verbs.add_parser(name, help=summary, description=summary)
            added.add_argument("--json", action="store_true", dest="as_json", help="print JSON alone")
            return added

        add = verb("add", "Add or replace a table, document or calendar.")
        add.add_argument("file", help="a file, a link, or a postgres://, mysql:// or sqlite:/// URL")
        add.add_argument("--select", default="", metavar="SQL", help="for a database, what to read from it")
        add.add_argument("--name", help="a table's name in SQL (default: from the file's)")
        add.add_argument("--sheet", default="", help="read only this sheet of a workbook")
        add.add_argument("--append", metavar="KEY", help="add to the table, replacing rows that match on this column")
        add.add_argument("--header-row", type=int, metavar="N", help="0 if there is no header")
        add.add_argument("--range", help="such as A3:F20, or A3:F to the table's end")
        add.add_argument("--type", action="append", metavar="COLUMN=TYPE", help=", ".join(READINGS))
        add.add_argument("--totals", choices=["keep", "drop"], help="what to do with total rows")
        add.add_argument("--keep-row", action="append", type=int, dest="keep_rows", metavar="N", help="put a row back")
        add.add_argument("--drop-row", action="append", type=int, dest="drop_rows", metavar="N", help="leave a row out")
        add.add_argument("--missing-cell", action="append", metavar="CELL", help="such as C7, if row 7 lacks that cell")
        add.add_argument("--joined", action=BooleanOptionalAction, help="tables with the same header are one")
        add.add_argument("--encoding", help="such as Big5 or Windows-1250, if the letters come out wrong")
        add.add_argument("--separator", metavar="MARK", help="what stands between the cells, such as @")
        add.add_argument("--hidden-sheets", action=BooleanOptionalAction, help="read a workbook's hidden sheets too")
        add.add_argument("--private", action="append", metavar="COLUMN", help="never send this column to Claude")
        add.add_argument("--owner", metavar="USER", help="a new source is then theirs alone, not everyone's")
        add.add_argument(
            "--max-age", type=int, metavar="MINUTES", help="fetch a link or a database again after this long"
        )
        add.add_argument("--service-account", action="store_true", help="read a Google Sheet as the service account")

        query = verb("query", "Run one SELECT.")
        query.add_argument("sql")
        query.add_argument("--params", type=json.loads, metavar="JSON", help='["a", 1] for ?, or {"x": 1} for $x')

        search = verb("search", "Search the documents, once for each text.")
        search.add_argument("texts", nargs="+", metavar="text")
        search.add_argument("--source", action="append", default=[], metavar="NAME", help="only this document")
        search.add_argument("--limit", type=int, default=5)

        events = verb("events", "List a calendar's events on one day.")
        events.add_argument("name")
        events.add_argument("--date", type=date.fromisoformat, help="YYYY-MM-DD (default: today)")
        events.add_argument("--tz", default="UTC", metavar="ZONE")

        verb("list", "List the sources.")
        remove = verb("remove", "Delete a source.")
        remove.add_argument("name")
        remove.add_argument("--owner", metavar="USER", help="whose, if several people have a source of that name")
        verb("allow-host", "Let links reach a host that has a private address.").add_argument("host")

    def handle(self, *args: Any, verb: str, as_json: bool, **options: Any) -> None:
        self.as_json = as_json
        try:
            getattr(self, f"_{verb.replace('-', '_')}")(options)
        except TimeoutError as error:
            raise Invalid(str(error)) from error

    def _say(self, data: object, lines: list[str]) -> None:
        encoding = sys.stdout.encoding or "utf-8"
        if self.as_json:
            self.stdout.write(json.dumps(data, ensure_ascii=encoding.lower() != "utf-8"))
        else:
            self.stdout.write("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))

    def _warn(self, message: str) -> None:
        self.stderr.write(message, style_func=self.style.WARNING)

    def _add(self, options: dict[str, Any]) -> None:
        given, correction = options["file"], _correction(options)
        is_link = "://" in given or bool(options["select"])
        if is_link and not options["name"]:
            raise Invalid("Name the source with --name.")
        name = options["name"] or catalog.sql_name(Path(given).stem)
        with ExitStack() as stack:
            # A failure is told below, in a sentence. The engine would log it first.
            engine_log = logging.getLogger("workflows.engine")
            stack.callback(engine_log.setLevel, engine_log.level)
            engine_log.setLevel(logging.ERROR)
            origin = (
                library.link_of(given, options["service_account"], options["select"])
                if is_link
                else _open(Path(given), stack)
            )
            owner = _user(options["owner"]) if options["owner"] else None
            source = _existing(name, owner)
            appending = bool(
                source and options["append"]
            )  # The first export of a series has nothing to be appended to.
            source = source or library.create(owner, name, origin, everyone=owner is None)
            try:
                if options["private"]:
                    library.add_private(None, source, options["private"])
                if options["max_age"] is not None:
                    library.set_max_age(None, source, options["max_age"])
                if not appending:
                    request = library.replace(None, source, origin, sheet=options["sheet"], correction=correction)
                elif isinstance(origin, library.Upload):
                    request = library.append(None, source, origin, options["append"], correction=correction)
                else:
                    raise Invalid("Only a file can be appended. Download it first.")
                source = import_run.run_now(request)
            except Refused:
                if Source.objects.filter(pk=source.pk, current=None).exists():
                    library.delete(None, source)
                raise
        assert source.current
        for warning in import_run.warnings(source.current):
            self._warn(warning)
        described = describe_source(source)
        self._say(described, _summary(described))

    def _query(self, options: dict[str, Any]) -> None:
        warnings: list[str] = []
        evidence = run_query(
            None, options["sql"], options["params"], warn=warnings.append, max_rows=limits.MOST_RESULT_ROWS
        )
        columns, rows = evidence.result["columns"], evidence.result["rows"]
        data = {"columns": columns, "rows": rows} | ({"warnings": warnings} if warnings else {})
        for warning in warnings:
            self._warn(warning)
        if evidence.result["truncated"]:
            data["truncated"] = True
            self._warn(f"The result was cut at row {len(rows):,}.")
        self._say(data, ["\t".join("" if cell is None else str(cell) for cell in row) for row in [columns, *rows]])

    def _search(self, options: dict[str, Any]) -> None:
        for text in options["texts"]:
            result = run_search(None, text, warn=self._warn, sources=options["source"], limit=options["limit"]).result
            lines = [
                f"{hit['source']}, page {hit['page']}: {shorten(' '.join(hit['text'].split()), 300)}"
                for hit in result["hits"]
            ]
            self._say(result, lines or [f"Nothing matches “{text}”."])

    def _events(self, options: dict[str, Any]) -> None:
        found = find_events(None, options["name"], options["date"], options["tz"], warn=self._warn).result["events"]
        events = [{key: event[key] for key in ("summary", "start", "end", "all_day")} for event in found]
        lines = [f"{event['start']}\t{event['end']}\t{event['summary']}" for event in events]
        self._say({"events": events}, lines or ["No events."])

    def _list(self, options: dict[str, Any]) -> None:
        sources = [describe_source(source) for source in access.usable_by(None).exclude(current=None).order_by("name")]
        self._say({"sources": sources}, [line for each in sources for line in _summary(each)] or ["No sources yet."])

    def _remove(self, options: dict[str, Any]) -> None:
        source = _existing(options["name"], _user(options["owner"]) if options["owner"] else None)
        source = source or catalog.named(None, options["name"])
        library.delete(None, source)
        self._say({"removed": source.name}, [f"Removed {source.name}."])

    def _allow_host(self, options: dict[str, Any]) -> None:
        hosts = AllowedHost.objects.order_by("host").values_list("host", flat=True)
        library.allow_hosts(None, [*hosts, options["host"]])
        self._say({"hosts": list(hosts.all())}, [f"Links may now reach {options['host']}."])


def _open(path: Path, stack: ExitStack) -> library.Upload:
    try:
        return library.Upload(stack.enter_context(path.open("rb")), path.name, path.stat().st_size)
    except OSError as error:
        raise Invalid(f"{path} can't be read: {error.strerror}.") from error


def _existing(name: str, owner: Any) -> Source | None:
    sources = list(Source.objects.filter(folded_name=catalog.folded(name), current__isnull=False))
    if len(sources) > 1 and not (sources := [each for each in sources if each.owner == owner]):
        raise Invalid(f"Several people have a source called {name}. Say whose with --owner.")
    return next(iter(sources), None)


def _user(name: str) -> Any:
    if user := get_user_model().objects.filter(username=name).first():
        return user
    raise Invalid(f"There is no user called {name}.")


def _correction(options: dict[str, Any]) -> dict[str, Any]:
    fields = ("header_row", "range", "totals", "keep_rows", "drop_rows", "joined", *WHOLE_FILE)
    correction = {field: options[field] for field in fields if options[field] is not None}
    for cell in options["missing_cell"] or []:
        if not (place := re.fullmatch(r"([A-Za-z]+)(\d+)", cell)):
            raise Invalid("Write --missing-cell as a column's letter and a row's number, such as C7.")
        correction.setdefault("missing_cells", {})[int(place[2])] = place[1]
    if pairs := options["type"]:
        if not all("=" in pair for pair in pairs):
            raise Invalid("Write --type as COLUMN=TYPE, such as --type opened=date-dmy.")
        correction["types"] = dict(pair.rsplit("=", 1) for pair in pairs)
    return correction


def _summary(source: dict[str, Any]) -> list[str]:
    unit = {"table": "rows", "document": "pages", "calendar": "events"}[source["kind"]]
    lines = [f"{source['name']}: {source['kind']}, version {source['version']}, {unit}: {source['size']:,}"]
    for table in source["tables"]:
        columns = ", ".join(f"{column['name']} {column['type']}" for column in table["columns"])
        lines.append(f"  {table['name']} ({table['sheet'] + ' ' if table['sheet'] else ''}{table['range']}): {columns}")
    return lines
