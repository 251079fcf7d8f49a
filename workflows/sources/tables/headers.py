"""Whether the first row is a header, where the numbers and dates below it don't settle that."""

import re
from collections import Counter
from collections.abc import Iterator

from workflows.sources.tables.cells import kind_of
from workflows.sources.tables.names import suggested_by
from workflows.sources.tables.sheets import Row

NAMING_WORDS = re.compile(
    r"(?i)(?<![a-z])(name|title|id|key|code|type|status|category|description|notes?|e-?mail|phone|address|city|country"
    r"|region|team|department|owner|role|item|label|value|question|answer|summary|subject|date|due|day|amount)$"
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
    named = sum(_names(cell, [row[index] for _number, row in body]) for index, cell in enumerate(cells))
    unlike = sum(_usual_style(below) not in (None, _style(cell)) for cell, below in _columns(cells, body))
    recurring = sum(cell in below for cell, below in _columns(cells, body))
    coded = any(
        all(re.search(r"[@\d]", each) for each in below) and not re.search(r"[@\d]", cell)
        for cell, below in _columns(cells, body)
    )
    filled = sum(map(bool, cells))
    return coded or ((named * 2 >= filled or unlike * 2 > filled) and max(named, unlike) > recurring)


def is_unproved(cells: list[str], typed: dict[int, str], body: list[Row]) -> bool:
    """Above the numbers and dates it has no word: at most a mark such as “n/a”, or one amount that could be a year."""
    kinds = [kind_of(cells[index]) for index in typed if cells[index]]
    others = [cell for index, cell in enumerate(cells) if cell and index not in typed]
    if set(kinds) - {"empty", "year"} or kinds.count("year") > 1 or (typed and not (kinds and others)):
        return False
    return not stands_out(["" if index in typed else cell for index, cell in enumerate(cells)], body)


def may_be_record(cells: list[str], typed: dict[int, str], body: list[Row]) -> bool:
    """A record may have a word such as “pending” in place of a date or a number. Its other cells then give it away."""
    if not typed or any(_names(cell, []) == 1 for cell in cells):
        return False
    if any(kind_of(cells[index]) == kind != "year" for index, kind in typed.items()):
        return True
    words = [cells[index] for index in typed if kind_of(cells[index]) == "text"]
    others = ["" if index in typed else cell for index, cell in enumerate(cells)]
    body = [row for row in body if row[1] != cells]
    if not words or not any(others) or stands_out(others, body) or any(map(suggested_by, cells)):
        return False
    recurs = any(cell in below for cell, below in _columns(cells, body))
    lower_case = all(map(str.islower, words)) and all(cell.istitle() for cell in others if cell)
    one_date = list(typed.values()) == ["date"] and all(_is_as_long(*each) for each in _columns(others, body))
    return recurs or lower_case or one_date or is_like_data(others, body)


def _is_as_long(cell: str, below: list[str]) -> bool:
    lengths = [len(each) for each in below]
    return min(lengths) - 2 <= len(cell) <= max(lengths) + 2 and cell.count(" ") in {each.count(" ") for each in below}


def _names(cell: str, below: list[str]) -> float:
    """“Mexico City” only ends in such a word, and so does each of a column of departments."""
    word = NAMING_WORDS.search(cell)
    if not word or not word.start():
        return bool(word)
    return 0 if any(each.endswith(word[0]) for each in below) else 0.5


def _columns(cells: list[str], body: list[Row]) -> Iterator[tuple[str, list[str]]]:
    for index, cell in enumerate(cells):
        if cell and (below := [row[index] for _number, row in body if row[index]]):
            yield cell, below


def _style(cell: str) -> tuple[bool, ...]:
    return "@" in cell, any(map(str.isdigit, cell)), cell[0].islower(), cell[0].isupper()


def _usual_style(cells: list[str]) -> tuple[bool, ...] | None:
    styles = Counter(map(_style, cells))
    return next(iter(styles)) if len(styles) == 1 and len(cells) > 1 else None
