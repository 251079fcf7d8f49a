"""Whether the first row is a header, in a table that has no numbers or dates to tell by."""

import re
from collections import Counter
from collections.abc import Iterator

from workflows.sources.tables.sheets import Row

NAMING_WORDS = re.compile(
    r"(?i)(?<![a-z])(name|title|id|key|code|type|status|category|description|notes?|e-?mail|phone|address|city|country"
    r"|region|team|department|owner|role|item|label|value|question|answer|summary|subject|date|amount)$"
    r"|(名稱|名称|姓名|標題|編號|類別|狀態|說明|備註|地址|電話|部門|地區|項目|日期|金額)$"
)


def is_like_data(cells: list[str], body: list[Row]) -> bool:
    """One of its cells comes again below it, or is written like the addresses or codes there."""
    others = [row for row in body if row[1] != cells]
    return not stands_out(cells, others) and any(
        cell in below or (re.search(r"[@\d]", cell) and _style(cell) == _usual_style(below))
        for cell, below in _columns(cells, others)
    )


def stands_out(cells: list[str], body: list[Row]) -> bool:
    named = sum(bool(NAMING_WORDS.search(cell)) for cell in cells)
    unlike = sum(_usual_style(below) not in (None, _style(cell)) for cell, below in _columns(cells, body))
    recurring = sum(cell in below for cell, below in _columns(cells, body))
    coded = any(
        all(re.search(r"[@\d]", each) for each in below) and not re.search(r"[@\d]", cell)
        for cell, below in _columns(cells, body)
    )
    return coded or (max(named, unlike) * 2 >= sum(map(bool, cells)) and max(named, unlike) > recurring)


def _columns(cells: list[str], body: list[Row]) -> Iterator[tuple[str, list[str]]]:
    for index, cell in enumerate(cells):
        if cell and (below := [row[index] for _number, row in body if row[index]]):
            yield cell, below


def _style(cell: str) -> tuple[bool, ...]:
    return "@" in cell, any(map(str.isdigit, cell)), cell[0].islower(), cell[0].isupper()


def _usual_style(cells: list[str]) -> tuple[bool, ...] | None:
    styles = Counter(map(_style, cells))
    return next(iter(styles)) if len(styles) == 1 and len(cells) > 1 else None
