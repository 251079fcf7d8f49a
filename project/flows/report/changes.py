"""A result beside the last one that was sent. Rows are the same row when all but their amounts are the same."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from project.flows.ask.tables import is_measure
from project.flows.cells import Style, written
from project.flows.phrases import number, shortened
from project.flows.report.terms import A_LINK

MOST_LINES, MOST_FIGURES, LONGEST_LABEL = 15, 3, 40

Result = dict[str, Any]


@dataclass
class Comparison:
    now: Result
    before: Result | None
    styles: dict[str, Style]

    def __post_init__(self) -> None:
        self.columns = self.now["columns"]
        if self.before and self.before["columns"] != self.columns:
            self.before = None
        self.measures = [place for place in range(len(self.columns)) if self._is_amount(place)]
        self.labels = [place for place in range(len(self.columns)) if place not in self.measures]
        results = filter(None, [self.now, self.before])
        # Rows that can't be told apart can't be paired, and are only counted.
        self.is_paired = bool(self.before) and all(len(self._by_key(each)) == len(each["rows"]) for each in results)
        self.earlier = self._by_key(self.before) if self.before and self.is_paired else {}

    def _is_amount(self, place: int) -> bool:
        name = self.columns[place]
        if not all(is_measure(name, each["types"][place]) for each in filter(None, [self.now, self.before])):
            return False
        # In a list of several columns, a plain whole number at the front is what each row is known by.
        return place > 0 or self.styles[name]["is_amount"] or len(self.now["rows"]) < 2 or len(self.columns) == 1

    def _key(self, row: list[Any]) -> str:
        return repr([row[place] for place in self.labels])

    def _by_key(self, result: Result) -> dict[str, list[Any]]:
        return {self._key(row): row for row in result["rows"]}

    def _was(self, row: list[Any], place: int) -> Any:
        earlier = self.earlier.get(self._key(row))
        return earlier[place] if earlier else None

    def _change(self, row: list[Any], place: int) -> Decimal | None:
        was = self._was(row, place)
        return None if was is None or row[place] is None else Decimal(str(row[place])) - Decimal(str(was))

    def table(self) -> Result:
        """The result, followed by what each amount was last time and by its change."""
        compared = self.measures if self.is_paired else []
        headings = [_("%(column)s, last time"), _("%(column)s, change")]
        added = [heading % {"column": self.columns[place]} for place in compared for heading in headings]

        def beside(row: list[Any], place: int) -> list[Any]:
            change = self._change(row, place)
            return [self._was(row, place), None if change is None else float(change)]

        return {
            "columns": [*self.columns, *added],
            "types": [*self.now["types"], *["DOUBLE"] * len(added)],
            "rows": [[*row, *(cell for place in compared for cell in beside(row, place))] for row in self.now["rows"]],
        }

    def lines(self) -> list[str]:
        """Every row of a short result. Of a long one, what is new or gone and then what changed most."""
        rows, present = self.now["rows"], self._by_key(self.now)
        gone = [row for key, row in self.earlier.items() if key not in present]
        lost = [_("%(row)s: no longer there") % {"row": self._label(row)} for row in gone]
        if len(rows) + len(gone) <= MOST_LINES:
            lines = [*map(self._line, rows), *lost]
        else:
            new = [row for row in rows if self.is_paired and self._key(row) not in self.earlier]
            others = sorted((row for row in rows if not new or self._key(row) in self.earlier), key=self._stir)
            lines = shortened([*map(self._line, new), *lost, *map(self._line, others)], MOST_LINES)
        is_one_figure = len(rows) == 1 and not self.labels
        return [*([] if is_one_figure else [self._count()]), *(f"- {line}" for line in lines)]

    def _stir(self, row: list[Any]) -> list[Decimal]:
        return [-abs(self._change(row, place) or Decimal()) for place in self.measures]

    def _count(self) -> str:
        count = f"{len(self.now['rows']):,}"
        if not self.before:
            return _("Rows: %(count)s.") % {"count": count}
        now, before = (Counter(map(self._key, each["rows"])) for each in (self.now, self.before))
        sizes = {"count": count, "new": f"{(now - before).total():,}", "gone": f"{(before - now).total():,}"}
        return _("Rows: %(count)s. New: %(new)s. Gone: %(gone)s.") % sizes

    def _label(self, row: list[Any]) -> str:
        texts = (written(row[place], self.styles[self.columns[place]]) or "—" for place in self.labels[:2])
        return " · ".join(map(_short, texts))

    def _line(self, row: list[Any]) -> str:
        figures = "; ".join(self._figure(row, place) for place in self.measures[:MOST_FIGURES])
        line = ": ".join(filter(None, [self._label(row), figures]))
        is_new = self.is_paired and self._key(row) not in self.earlier
        return _("%(row)s (new)") % {"row": line} if is_new else line

    def _figure(self, row: list[Any], place: int) -> str:
        style = self.styles[self.columns[place]].copy()
        style["is_amount"] = True
        figure = f"{_short(self.columns[place])} {written(row[place], style) or '—'}"
        change, was = self._change(row, place), self._was(row, place)
        if change is None:
            return figure
        if not change:
            return _("%(figure)s (no change)") % {"figure": figure}
        sign = "+" if change > 0 else "-"
        if style["unit"] == "%":
            size = _("%(points)s points") % {"points": sign + number(abs(change) * 100)}
        else:
            share = f", {sign}{abs(change) / Decimal(str(was)):,.1%}" if was > 0 else ""
            size = sign + written(abs(change), style) + share
        return _("%(figure)s (was %(was)s: %(change)s)") % {
            "figure": figure,
            "was": written(was, style),
            "change": size,
        }


def _short(text: str) -> str:
    return Truncator(" ".join(A_LINK.sub("…", text).split())).chars(LONGEST_LABEL)
