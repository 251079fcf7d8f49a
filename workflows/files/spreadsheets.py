"""A query's result as a spreadsheet, in which text stays text and the same rows always give the same bytes."""

import csv
import io
import json
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django.utils.translation import gettext as _

from workflows.support.errors import PermanentError

TYPES = {".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", ".csv": "text/csv"}
# A spreadsheet rounds away any digit after these.
EXACT_DIGITS = 15
LONGEST_CELL = 32_767
FIRST_DAY = datetime(1900, 3, 1)  # noqa: DTZ001 (a spreadsheet's days have no zone)


def write(name: str, result: Any) -> bytes:
    if not (isinstance(result, dict) and "columns" in result and "rows" in result):
        raise PermanentError(_("A spreadsheet is made from what query() returned."))
    if result.get("truncated"):
        problem = _("The result was cut at row %(row)s, so the file would lack the rest. Raise the query's max_rows.")
        raise PermanentError(problem % {"row": f"{len(result['rows']):,}"})
    if name.lower().endswith(".csv"):
        return "".join(map(csv_line, [result["columns"], *result["rows"]])).encode("utf-8-sig")
    if name.lower().endswith(".xlsx"):
        return _workbook(result["columns"], result.get("types") or [""] * len(result["columns"]), result["rows"])
    raise PermanentError(_("A spreadsheet's name must end in .xlsx or .csv."))


def csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(_disarmed(_flat(cell)) for cell in cells)
    return line.getvalue()


def _disarmed(cell: Any) -> Any:
    """A spreadsheet would run a cell that starts like a formula."""
    if isinstance(cell, str) and (cell.startswith(("\t", "\r")) or cell.lstrip().startswith(tuple("=+-@＝＋－＠"))):
        return f"'{cell}"
    return cell


def _flat(cell: Any) -> Any:
    return json.dumps(cell, ensure_ascii=False) if isinstance(cell, list | dict) else cell


def _workbook(columns: list[str], types: list[str], rows: list[list[Any]]) -> bytes:
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        book.set_properties({"created": date(2000, 1, 1)})
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        days, moments = (book.add_format({"num_format": f"yyyy-mm-dd{time}"}) for time in ("", " hh:mm:ss"))
        for place, name in enumerate(columns):
            sheet.write_string(0, place, name, bold)
        for number, row in enumerate(rows, 1):
            for place, (cell, kind) in enumerate(zip(row, types, strict=True)):
                match _typed(_flat(cell), kind):
                    case str(text):
                        sheet.write_string(number, place, text)
                    case datetime() as moment:
                        sheet.write_datetime(number, place, moment, days if kind == "DATE" else moments)
                    case value:
                        sheet.write(number, place, value)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return output.getvalue()


def _typed(cell: Any, kind: str) -> Any:
    """As what a workbook can hold without changing it."""
    if isinstance(cell, str) and kind.startswith(("DATE", "TIMESTAMP")):
        with suppress(ValueError, TypeError):
            if (moment := datetime.fromisoformat(cell)) >= FIRST_DAY:
                return moment
    if isinstance(cell, str) and len(cell) > LONGEST_CELL:
        raise PermanentError(_("A cell is longer than a workbook can hold. Use a name that ends in .csv."))
    return str(cell) if isinstance(cell, int) and abs(cell) >= 10**EXACT_DIGITS else cell
