"""What separates the cells of a text file, judged by its first lines."""

import csv
import re
from collections import Counter

from workflows.sources.tables.cells import kind_of
from workflows.sources.text import HAN

# On a tie the earlier one wins: commas also turn up inside numbers and sentences.
SEPARATORS = "\t;|,"

# Any other mark may be a separator too, except those that stand inside names, numbers and dates.
OTHER_SEPARATOR = re.compile(r"[^\w\s\"'’.,;/@+()\[\]（）%$€£¥<>&?-]+|[\x1c-\x1f]")

# Each of these is one value, whatever marks it has in it.
ADDRESS_OR_TIME = re.compile(
    r"""([^@<>]*<)?[^@\s]+@[\w.-]+\.[^\W\d_]{2,}>?                 # an email address
    | (\w+://|www\.|[a-z0-9.-]+\.[a-z]{2,}/).*                     # a link
    | ([~.]*/|[A-Za-z]:\\|\\\\).* | [^@]+[/\\].*\.[A-Za-z]\w{0,4}  # a path
    | \d\d?(:\d\d){1,2}""",
    re.VERBOSE,
)
SEPARATING_LETTERS = "þÿ丨"
MARK = re.compile(r"[^\w\s\"]|_")


def separator_of(head: list[str], chosen: str) -> str:
    """A `chosen` one outlives the file that it was chosen for, so it gives way to one that more lines have."""
    found = _likeliest(head)
    with_chosen, with_found = (sum(mark in line for line in head) for mark in (chosen, found))
    return chosen if chosen and with_chosen >= max(with_found, 1) else found


def doubtful_mark(head: list[str], separator: str) -> str:
    """A mark that often stands inside values, but here runs through a header of one cell and the lines below it."""
    lines = [line.strip() for line in head if line.strip()]
    for at, header in enumerate(lines[:-1][:10]):
        if separator in header or kind_of(header) != "text" or ADDRESS_OR_TIME.fullmatch(header.strip('"')):
            break
        # A few names may each have one é.
        letters = [each for each in _odd_letters(lines[at:]) if each in SEPARATING_LETTERS or header.count(each) > 1]
        for mark in [*letters, *dict(Counter(MARK.findall(header)).most_common())]:
            if _could_split(mark, header, lines[at + 1 :], separator, under_title=at > 0):
                return mark
    return ""


def _could_split(mark: str, header: str, rows: list[str], separator: str, under_title: bool) -> bool:
    if sum(any(map(str.isalnum, name)) for name in header.split(mark)) < 2:
        return False
    if any(separator in row and mark not in row for row in rows):  # That is the real header, and this one a title.
        return False
    times = header.count(mark)
    # A row has more of the mark where its dates have it too.
    split = [row for row in rows if row.count(mark) == times or (row.count(mark) > times and kind_of(row) == "text")]
    if under_title:  # Only the figures below it tell such a header from the first value of one column.
        figures = [row for row in split if {*map(kind_of, row.split(mark))} - {"text", "empty"}]
        split = figures if _is_names(header) else []
    return len(split) >= len(rows) * 0.6


def _is_names(line: str) -> bool:
    return not (re.search(r"\d", line) or ADDRESS_OR_TIME.fullmatch(line))


def _likeliest(head: list[str]) -> str:
    """The one that splits the most lines into the same number of cells."""
    # Where the comma is the decimal mark, a table of one column is saved with no semicolon and no quotation marks.
    name, *values = [line.strip() for line in head if line.strip()] or [""]
    if not set(name) & set(SEPARATORS) and "," in "".join(values) and {*map(kind_of, values)} == {"number"}:
        return ";"
    scores = {}
    others = _other_separators([name, *values])
    others += [letter for letter in _odd_letters([name, *values]) if not others and _parts_figures(letter, values)]
    for separator in [*(each for each in others if len(each) > 1), *SEPARATORS, *others]:
        lines = [line.replace(separator, "\x1f") for line in head[:50]]
        widths = [len(row) for row in csv.reader(lines, delimiter="\x1f", skipinitialspace=True) if row]
        split = Counter(width for width in widths if width > 1)
        if split and split.total() * 4 >= len(widths):
            scores[separator] = max(split.values()) + split.total()
    return max(scores, key=scores.__getitem__) if scores else "\t"


def _other_separators(lines: list[str]) -> list[str]:
    """The marks that most lines have equally often, among them a line of names."""
    runs = [[unit for run in OTHER_SEPARATOR.findall(line) for unit in _repeats(run)] for line in lines]
    found = Counter(pair for each in runs for pair in {*Counter(each).items(), *Counter("".join(each)).items()})
    return [
        mark
        for (mark, times), count in sorted(found.items())
        if count >= max(2, len(lines) * 0.6)
        and (mark in ("~", "^") or any(line.count(mark) == times and _is_names(line) for line in lines))
        and (mark not in (":", "：", "、", "，", "!") or lines[0].count(mark) == times)
    ]


def _odd_letters(lines: list[str]) -> list[str]:
    """Letters such as þ, which are chosen because the text lacks them: nearly every line has one equally often."""
    found = []
    for letter, times in Counter(each for each in lines[0] if each.isalpha() and not each.isascii()).items():
        rest = "".join(lines).replace(letter, "")
        is_foreign = len(rest.encode("ascii", "ignore")) >= len(rest) * 0.8 and not re.match(f"[{HAN}]", letter)
        if (is_foreign or letter in SEPARATING_LETTERS) and sum(each.count(letter) == times for each in lines) >= len(
            lines
        ) * 0.8:
            found.append(letter)
    return found


def _parts_figures(letter: str, rows: list[str]) -> bool:
    figures = [row for row in rows if letter in row and {*map(kind_of, row.split(letter))} - {"text", "empty"}]
    return len(figures) >= max(len(rows) * 0.6, 2) and all(kind_of(row) == "text" for row in figures)


def quote_of(header: str, separator: str) -> str:
    """A letter such as þ may stand round every cell in place of quotation marks."""
    mark, cells = header[:1], header.strip().split(separator)
    wraps = len(cells) > 1 and all(len(cell) > 1 and cell[0] == cell[-1] == mark for cell in cells)
    return mark if wraps and not mark.isascii() else '"'


def _repeats(run: str) -> list[str]:
    """Around an empty cell, a separator stands twice in a row."""
    unit = run[: (run + run).index(run, 1)]
    return [unit] * (len(run) // len(unit))
