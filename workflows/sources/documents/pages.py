"""What every kind of document is read into."""

import re
from dataclasses import dataclass

NUMBERED_HEADING = re.compile(
    r"第\s*[一二三四五六七八九十百零〇\d\s-]+\s*[編章節條](之\S+)?(\s+[^，。；]{1,30})?"
    r"|(?i:chapter|section|article|part|appendix) [\dIVXA-Z][\d.IVX]*([:.–—-]? [A-Z][^.,;]{1,60})?"
    r"|\d{1,2}(\.\d{1,2})+\.? [A-Z\u4e00-\u9fff][^.,;，。；]{1,60}"
)
CLAUSE_NUMBER = re.compile(
    r"第\s*[一二三四五六七八九十百零〇\d]+\s*[編章節條](?=\s)"
    r"|(?:(?i:chapter|section|article|part) \d+(?:\.\d+)*|\d{1,2}(?:\.\d{1,2})+)(?=[.:]?\s+[A-Z“\"\u4e00-\u9fff])"
)


def next_clause(heading: str, text: str) -> str:
    """The number that the text opens with, if it ends the clause that the heading names: 2.2 ends “2.1 Fees”."""
    before, found = CLAUSE_NUMBER.match(f"{heading} A"), CLAUSE_NUMBER.match(text)
    if not (before and found):
        return ""
    kinds = {re.sub(r"[一二三四五六七八九十百零〇\d\s]", "", each[0]).casefold() for each in (before, found)}
    return found[0] if len(kinds) == 1 and before[0] != found[0] else ""


@dataclass
class Paragraph:
    text: str
    heading: bool = False
    # A page's header or footer, which is under no heading.
    in_margin: bool = False
    # The file itself says that a paragraph begins here, so a number at its start is not from a wrapped line.
    may_open_a_clause: bool = False


Page = list[Paragraph]
