"""CSV and TSV files."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources import limits
from workflows.sources.notes import Note, encoding_notes, note
from workflows.sources.tables.cells import kind_of
from workflows.sources.tables.schema import Correction
from workflows.sources.tables.separators import doubtful_mark, quote_of, separator_of
from workflows.sources.tables.sheets import Row, Sheet
from workflows.sources.text import encoding_of, not_text
from workflows.support.refusals import Invalid

# It starts with markup, as a mail archive does, or with a title and then a table.
WEB_PAGE = re.compile(
    r"\s*(?=<).*?(<(!doctype|\?xml|html|head|meta|style|script|table)\b|</\w+>\s*<)|\s*mime-version:"
    r'|([^,;\t]*|[^"]*\n\s*)<table\b[^>]*>\s*<',
    re.I | re.S,
)
# Formats that are text, and are often given a table's suffix.
OTHER_FORMATS = {
    "SYLK": re.compile(r"ID;P.*\n(?:[A-Z]{1,2};.*\n)*?(?:P;P(?:General|0)|[BCF];(?:.*;)?[XY]\d+;)"),
    "DIF": re.compile(r'TABLE\s*\n0,1\s*\n"'),
    "JSON": re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[\s*["\d]'),
    "RTF": re.compile(r"\{\\rtf"),
    "PDF": re.compile(r"%PDF-\d"),
}


def read_delimited(path: Path, correction: Correction) -> Sheet:
    csv.field_size_limit(limits.CELL_CHARACTERS)
    encoding, notes = _encoding(path, correction.encoding)
    head = [line[:20_000] for line in islice(_lines(path, encoding), 200)]
    declared = re.fullmatch(r'"?sep=(.)"?[\r\n]*', head[0]) if head else None
    separator = declared[1] if declared else separator_of(head, correction.separator)
    _check_is_table(head, separator)
    if not declared and separator != correction.separator and (mark := doubtful_mark(head, separator)):
        notes.append(note("which_separator", mark=mark))
    lines = _lines(path, encoding)
    if len(separator) > 1:
        lines = (line.replace(separator, "\x1f") for line in lines)
    quote = quote_of("".join(head[:1]), separator)
    rows = _rows(lines, separator if len(separator) == 1 else "\x1f", quote, skip=1 if declared else 0)
    return Sheet("", rows, separator, notes=notes)


def _encoding(path: Path, chosen: str) -> tuple[str, list[Note]]:
    data = path.read_bytes()
    encoding = encoding_of(data, chosen)
    return encoding, encoding_notes(data, encoding, chosen=bool(chosen))


def _check_is_table(head: list[str], separator: str) -> None:
    start = "".join(head)[:4000]
    if name := next((name for name, pattern in OTHER_FORMATS.items() if pattern.match(start)), ""):
        raise Invalid(
            _("This file is in %(format)s format, which can't be read as a table. Save it as CSV or XLSX.")
            % {"format": name}
        )
    if re.search("[\x01-\x08]", start.replace(separator, "")):
        raise Invalid(_("This file is not text. Save it as CSV or XLSX and try again."))
    if WEB_PAGE.match(start):
        raise Invalid(
            _("This is a web page (HTML or XML), not a table. Open it in a spreadsheet program and save it as XLSX.")
        )
    lines = [line.strip() for line in head if line.strip()]
    if len(lines) > 2 and sum(separator in line for line in lines) * 2 <= len(lines) and _is_spaced(lines):
        raise Invalid(
            _("This file has spaces as separators, so its cells can't be told apart. Save it as CSV or XLSX.")
        )


def _is_spaced(lines: list[str]) -> bool:
    if sum("  " in line for line in lines) >= len(lines) * 0.9:
        return True
    names, *rows = [line.split() for line in lines]
    figures = all(len(row) == len(names) and kind_of(row[-1]) == "number" for row in rows)
    return len(names) > 2 and figures and not names[-1].isdigit()


def _lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            yield file.readline().removeprefix("\ufeff")
            yield from file
    except UnicodeError as error:
        raise not_text() from error


def _rows(lines: Iterator[str], separator: str, quote: str, skip: int) -> Iterator[Row]:
    last = ""

    def remembering() -> Iterator[str]:
        nonlocal last
        for line in lines:
            last = line
            yield line

    # Strict, because a lenient reader lets one stray quotation mark swallow the rows after it.
    reader = csv.reader(remembering(), delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True)
    number = 0
    while True:
        number += 1
        first_line = reader.line_num + 1
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if reader.line_num > first_line or "expected after" not in str(error):
                raise _unreadable(first_line) from error
            cells = next(csv.reader([last], delimiter=separator, quotechar=quote, skipinitialspace=True))
        if '="' in last:  # Exports write ="007" to stop Excel from dropping the zeros.
            cells = [re.sub(r'^="(.*)"$', r"\1", cell) for cell in cells]
        if number > skip and not (len(cells) == 1 and cells[0].startswith("```")):
            yield number, cells


def _unreadable(line: int) -> Invalid:
    return Invalid(
        _(
            "Line %(line)s opens a quotation mark that is never closed, or has a cell of more than %(limit)s "
            "characters. Mend that line and try again."
        )
        % {"line": line, "limit": f"{limits.CELL_CHARACTERS:,}"}
    )
