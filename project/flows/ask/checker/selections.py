"""What a query's text says of its result: how each column was made, and which rows were picked."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta

from project.flows.ask.checker import figures
from project.flows.ask.checker.figures import Day
from workflows import Evidence

BRACKETED_CONSTANT = re.compile(
    r"(?:\b(?:round|cast|abs|max|min|avg)\s?|(?<=[-+*/(,\s])(?<!count )(?<!sum ))\([-+*/\d\s.,']+(?:as\s+\w+\s*)?\)",
    re.IGNORECASE,
)
LIMIT = re.compile(r"(?i)(?:[<>=]|\b(?:limit|interval|between|and))\s*'?(\d+(?:\.\d+)?)")


def typed_columns(evidence: Evidence) -> set[str]:
    """Columns whose number was written into the SQL, as in `SELECT 42 AS total`, and so was read from nowhere."""
    constant = r"(?:\bselect\s|,)[-+\s']*\d[-+*/\d\s.']*(?:::\w+\s*)?"
    sql, replaced = evidence.query, 1
    while replaced:
        sql, replaced = BRACKETED_CONSTANT.subn(" 0 ", sql)

    def is_typed(name: str) -> bool:
        named = rf'{constant}(?<![\d.])(?:as\s+)?"?{re.escape(name)}(?!\w)'
        bare = rf"(?:\bselect\s|,)\s*{re.escape(name)}\s*(?:,|from\b)"
        return bool(re.search(bare if re.fullmatch(r"-?[\d.]+", name) else named, sql, re.IGNORECASE))

    return set(filter(is_typed, evidence.result["columns"]))


def expression(sql: str, column: str, depth: int = 3) -> str:
    """The SQL that the column stands for, followed by that of the other names in it. Empty for a table's own."""
    found = ""
    for alias in re.finditer(rf'(?i)(?:\bas\s+|(?<=\))\s*)"?{re.escape(column)}(?!\w)', sql):
        start, nesting = alias.start(), 0
        while start and not (nesting == 0 and re.search(r"(?i)(?:[,(]|\bselect)$", sql[max(start - 7, 0) : start])):
            start -= 1
            nesting += {")": 1, "(": -1}.get(sql[start], 0)
        found += f" {sql[start : alias.start()]}"
    others = set(re.findall(r"\w+", found)) - {column} if depth else set()
    others = {name for name in others if name.lower() not in ("filter", "over")}  # These follow a bracket as names do.
    return "".join([found, *(expression(sql, name, depth - 1) for name in sorted(others))])


def filters(sql: str) -> dict[str, str]:
    """The columns that the whole query holds to one text, with that text."""
    clauses = " ".join(re.findall(r"(?is)(?<!\()(?<!\( )\bwhere\b(.*?)(?=\b(?:select|group|order)\b|$)", sql))
    pairs = set(re.findall(r"""(?i)(\w+)"?\)?\s*(?:=|i?like)\s*'%?([^'%]+)%?'""", clauses))
    counts = Counter(column for column, _text in pairs)
    return {column: text for column, text in sorted(pairs) if counts[column] == 1 and not figures.whole_day(text)}


def wording(sql: str) -> str:
    """Without what it leaves out, in whose place is "not", and without keywords that are also words for things."""
    sql = re.sub(r"(?i)\border\s+by\b|\bnot\s+null\b|\bnulls\b|\blimit\b", " ", sql)
    return re.sub(r"(?i)(?:<>|!=|\bdistinct\s+from|\bnot\s+(?:i?like|in\s*\())(?:[\s,]*'[^']*')+", " not ", sql)


def days(sql: str) -> list[Day]:
    """The dates that it picks. "Before the first of April" ends in March."""
    found = []
    for bound, text in re.findall(r"(?i)(<\s*(?:date|timestamp)?\s*)?'([^']*)'", sql):
        with suppress(ValueError, OverflowError):
            text = str(date.fromisoformat(text[:10]) - timedelta(days=1)) if bound else text
        found += [each.value for each in figures.read(text)[1] if isinstance(each.value, Day)]
    found += [Day(int(year)) for year in LIMIT.findall(sql) if re.fullmatch(r"(19|20)\d\d", year)]
    for part, numbers in re.findall(
        r"(?i)(month|quarter)[^=,']{0,30}?(?:=|\bin\s*\(|between)((?:[\s,]|and|\d\d?\b)+)", sql
    ):
        for number in map(int, re.findall(r"\d+", numbers)):
            found.append(Day.of(None, number) if part.lower() == "month" else Day(quarter=number))
    return found


def ranking(sql: str, columns: list[str]) -> tuple[str, int]:
    """The column that its last ORDER BY sorts by first, if it is one, and 1 if the greatest come first, or else -1."""
    orders = re.findall(r"(?is)\border\s+by\s+(.+?)(\s+desc)?(?:\s+asc)?\s*(?:,|\bnulls\b|\blimit\b|;|$)", sql)
    key, falling = orders[-1] if orders else ("", "")
    key = key.strip('" ').casefold()
    for place, column in enumerate(columns, 1):
        if key and key in (str(place), column.casefold(), expression(sql, column, 0).strip('" ').casefold()):
            return column, 1 if falling else -1
    return "", (1 if falling else -1) if key else 0


def is_limited(sql: str, rows: int) -> bool:
    return any(int(limit) <= rows for limit in re.findall(r"(?i)\blimit\s+(\d{1,9})", sql))


def is_bounded(sql: str, column: str, way: int) -> bool:
    """Whether it leaves out the column's greatest values, for 1, or its least, for -1."""
    return bool(re.search(rf'(?i)\b{re.escape(column)}"?\s*{"<" if way > 0 else ">"}=?\s*\d', sql))
