"""A look at an XLSX sheet's own XML, for what the workbook library would lose or choke on.

It reads errors and formulas without a result as empty cells, and it reserves memory for the whole
rectangle in use, so one stray value in a far corner would end the process. Nor does it know the
formats in which 7 is shown as 007 or 7 Dr, which rows are hidden, or from which day a date without a format counts.
"""

import re
import zipfile
import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from django.utils.translation import gettext as _

from workflows.sources import archives, limits
from workflows.sources.tables.number_formats import PLAIN, Format, formats_in
from workflows.sources.tables.schema import column_index
from workflows.sources.tables.sheets import EPOCH_1904, Sheet
from workflows.support.refusals import Invalid

FROM_1904 = re.compile(rb'date1904="(1|true)"|null-date [^>]*date-value="1904')
# The record that chooses the date system, and the start of the one that follows it.
XLS_1904 = bytes.fromhex("2200 0200 0100 0e00 0200")
ERROR = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)?<v>([^<]*)')
UNSAVED = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*>(?:<f[^>]*/>|<f[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# The rest of the tag of a cell that holds a number.
OF_A_NUMBER = rb'(?![^>]* t="[^n])[^>]*(?<!/)><[vf]'
HIDDEN_ROW = re.compile(rb'<row (?=[^>]*\bhidden="(?:1|true)")[^>]*?\br="(\d{1,9})"')
STYLES = "xl/styles.xml"
FILLED_COLUMN = re.compile(rb'<c r="([A-Z]+)\d+"[^>]*(?<!/)>')
FILLED_ROW = re.compile(rb'(?s:.*)<c r="[A-Z]+(\d+)"[^>]*(?<!/)>')


def inspect_sheet(path: Path, name: str) -> Sheet:
    """The sheet, as yet without its rows."""
    sheet = Sheet(name, [])
    if _counts_from_1904(path):
        sheet.epoch = EPOCH_1904
    width = height = 0
    for xml, formats in _pieces(path, name):
        if formats:
            _read_formats(sheet, xml, formats)
        for letters, row, shown in ERROR.findall(xml) if b't="e"' in xml else []:
            sheet.lose("error_cells", column_index(letters.decode()), int(row), shown.decode())
        for letters, row in UNSAVED.findall(xml) if b"<f" in xml else []:
            sheet.lose("unsaved_formulas", column_index(letters.decode()), int(row))
        sheet.hidden_rows.extend(map(int, HIDDEN_ROW.findall(xml) if b"hidden=" in xml else []))
        if last := FILLED_ROW.match(xml):
            height = max(height, int(last[1]))
            width = max(width, *(column_index(letters.decode()) + 1 for letters in set(FILLED_COLUMN.findall(xml))))
        if width * height > limits.WORKBOOK_CELLS:
            raise Invalid(
                _("The sheet “%(sheet)s” spans more than %(limit)s cells. Delete stray cells, or save it as CSV.")
                % {"sheet": name, "limit": f"{limits.WORKBOOK_CELLS:,}"}
            )
    return sheet


def _counts_from_1904(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return XLS_1904 in path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        for member in {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
            with archive.open(member) as file:
                return bool(FROM_1904.search(file.read(limits.MEGABYTE)))
    return False


def _pieces(path: Path, name: str) -> Iterator[tuple[bytes, dict[int, Format]]]:
    """The sheet's XML, in pieces that end between rows, each with the workbook's formats."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return
            formats = formats_in(archive.read(STYLES)) if STYLES in archive.namelist() else {}
            with archive.open(_member(archive, name)) as file:
                rest = b""
                while piece := file.read(4 * limits.MEGABYTE):
                    whole, _end, rest = (rest + piece).rpartition(b"</row>")
                    yield whole, formats
    except (zipfile.BadZipFile, zlib.error, KeyError, ElementTree.ParseError) as error:
        raise archives.broken(error) from error


def _read_formats(sheet: Sheet, xml: bytes, formats: dict[int, Format]) -> None:
    """Only the columns that have a telling format are gone through cell by cell."""
    found = set(re.findall(rb'<c r="([A-Z]+)\d+" s="(\d{1,9})"' + OF_A_NUMBER, xml))
    for letters in {letters for letters, style in found if int(style) in formats}:
        column = column_index(letters.decode())
        units = sheet.units.setdefault(column, defaultdict(lambda: array("i")))
        for row, style in re.findall(rb'<c r="%s(\d{1,9})"(?: s="(\d{1,9})")?' % letters + OF_A_NUMBER, xml):
            shown = formats.get(int(style or 0), PLAIN)
            units[shown.unit].append(int(row))
            if shown.digits:
                sheet.digits[column] = shown.digits
            if shown.side:
                sheet.sides.setdefault(int(row), {})[column] = shown.side


def _member(archive: zipfile.ZipFile, name: str) -> str:
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheets = {sheet.get("name"): sheet for sheet in workbook.iterfind(".//{*}sheet")}
    link = next(value for key, value in sheets[name].attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return target[1:] if target.startswith("/") else f"xl/{target}"
