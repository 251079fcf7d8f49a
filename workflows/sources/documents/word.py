"""DOCX files, page by page."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise, takewhile
from operator import is_not
from pathlib import Path
from typing import Any

from workflows.sources import archives, limits
from workflows.sources.documents.pages import NUMBERED_HEADING, Page, Paragraph
from workflows.sources.documents.word_numbers import Numbering, W
from workflows.sources.text import clean

ID, BOX = f"{W}id", f"{W}txbxContent"
# Not part of the paragraph that holds them: removed text, a second copy, a text box, a character's phonetics.
APART = ("del", "moveFrom", "Fallback", "txbxContent", "rt")
IN_A_FORMULA = {"num": " %s/", "den": "%s ", "sup": "^%s", "sub": "_%s"}
# Boxes, marks and signs, by font and code.
SYMBOLS = {
    "Wingdings": {"6F": "☐", "71": "☐", "72": "☐", "A8": "☐", "FE": "☑", "FD": "☒", "78": "☒", "FC": "✓", "FB": "✗"},
    "Wingdings 2": {"A3": "☐", "52": "☑", "53": "☒", "54": "☒", "50": "✓", "4F": "✗"},
    "Symbol": {"2D": "−", "B1": "±", "A3": "≤", "B3": "≥", "B4": "×", "B0": "°", "6D": "μ"},
}
PAGE_NUMBER = re.compile(r"\W*\d{0,3}\W*")
# No page holds more lines than this, of so many bytes each.
MOST_LINES, LINE_BYTES = 65, 120
RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
AFTER = {"lastRenderedPageBreak": "\f", "noBreakHyphen": "-", "p": " ", "tc": "| "}
AFTER |= {"br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t"}


def read_docx(path: Path) -> Iterator[Page]:
    import docx

    archives.check_office_file(path, limits.FILE_BYTES)
    try:
        document = docx.Document(str(path))
        notes = _notes(document)
        numbering = Numbering(
            next(iter(_parts(document, "numbering")), document.styles.element), document.styles.element
        )
    except Exception as error:  # The library passes on whatever the zip or XML reader raised.
        raise archives.broken(type(error).__name__) from error
    # Word records where its pages began. A file from elsewhere has only the breaks that were typed.
    rendered = bool(document.element.body.xpath("(.//w:lastRenderedPageBreak)[1]"))
    pages = list(_pages(document, notes, numbering, rendered))
    if not rendered and any(map(_overflows, pages)):  # Then they are not all the breaks, and would give wrong pages.
        pages = [[paragraph for page in pages for paragraph in page]]
    return iter(pages)


def _overflows(page: Page) -> bool:
    return sum(len(each.text.encode()) // LINE_BYTES + 1 for each in page if not each.in_margin) > MOST_LINES


def _pages(document: Any, notes: dict[tuple[str, str], str], numbering: Numbering, rendered: bool) -> Iterator[Page]:
    body = document.element.body
    section_ends = [] if rendered else _sections_before_a_new_page(body)
    page: Page = []
    margins = Margins(document)
    for block in _blocks(body):
        heading = _tag(block) == "p" and _is_heading(numbering.formats(block))
        for index, text in enumerate(_words(block, rendered, numbering).split("\f")):
            if index:
                yield page
                page = []
            if text := clean(text).strip(" |\n\t"):
                is_heading = heading or bool(NUMBERED_HEADING.fullmatch(text))
                page.append(Paragraph(text, is_heading, may_open_a_clause=True))
        for mark in block.iter("{*}footnoteReference", "{*}endnoteReference"):
            if text := notes.get((_tag(mark).removesuffix("Reference"), mark.get(ID)), ""):
                page.append(Paragraph(text))
        page += margins.of(block.find(f"{W}pPr/{W}sectPr"))
        if block in section_ends:
            yield page
            page = []
    yield page + margins.of(body.sectPr)


class Margins:
    """The headers and footers that readers see. Each text is given once, however many pages repeat it."""

    def __init__(self, document: Any) -> None:
        self.document = document
        self.seen: set[str] = set()
        self.inherited: dict[tuple[str, str], str] = {}

    def of(self, section: Any) -> Page:
        if section is None:
            return []
        for link in section.iterchildren(f"{W}headerReference", f"{W}footerReference"):
            self.inherited[_tag(link), link.get(f"{W}type")] = link.rId
        unused = {"first": not section.titlePg_val, "even": not self.document.settings.odd_and_even_pages_header_footer}
        links = [self.document.part.rels.get(name) for (_, use), name in self.inherited.items() if not unused.get(use)]
        blocks = (block for link in links if link for block in _blocks(link.target_part.element))
        texts = dict.fromkeys(clean(_words(block, rendered=True).replace("\f", "")).strip(" |\n\t") for block in blocks)
        new = [text for text in texts if text not in self.seen and not PAGE_NUMBER.fullmatch(text)]
        self.seen.update(new)
        return [Paragraph(text, in_margin=True) for text in new]


def _is_heading(formats: Iterator[Any]) -> bool:
    """As in Word's own outline, where level 9 is body text. The nearest format that says anything decides."""
    for each in formats:
        if (level := each.find(f"{W}pPr/{W}outlineLvl")) is not None:
            return bool(level.get(f"{W}val") != "9")
        if (name := each.find(f"{W}name")) is not None and re.match("(?i)heading|title", name.get(f"{W}val", "")):
            return True
    return False


def _notes(document: Any) -> dict[tuple[str, str], str]:
    """The text of each footnote and endnote."""
    return {
        (_tag(each), each.get(ID)): clean(_words(each, rendered=True).replace("\f", "")).strip()
        for part in _parts(document, "footnotes", "endnotes")
        for each in part
    }


def _parts(document: Any, *kinds: str) -> list[Any]:
    from docx.oxml import parse_xml

    return [parse_xml(link.target_part.blob) for link in document.part.rels.values() if link.reltype.endswith(kinds)]


def _sections_before_a_new_page(body: Any) -> list[Any]:
    """The last paragraph of each. It is the following section that says how it starts."""
    sections = body.xpath("./w:p/w:pPr/w:sectPr | ./w:sectPr")
    return [
        section.getparent().getparent()
        for section, following in pairwise(sections)
        if not following.xpath("w:type[@w:val='continuous' or @w:val='nextColumn']")
    ]


def _blocks(element: Any) -> Iterator[Any]:
    """Paragraphs and table rows. A text box's follow the one that it is anchored to."""
    for child in filter(len, element):
        if _tag(child) in ("p", "tr"):
            yield child
            for box in child.iter(BOX):
                between = takewhile(partial(is_not, child), box.iterancestors())
                if not any(_tag(each) in APART for each in between):
                    yield from _blocks(box)
        else:
            yield from _blocks(child)


def _words(element: Any, rendered: bool, numbering: Numbering | None = None) -> str:
    """The text of a paragraph or table row with tracked changes accepted, and a form feed where a page begins."""
    tag = _tag(element)
    if tag == "t":
        return element.text or ""
    if tag == "br" and "page" in element.attrib.values():
        return "\n" if rendered else "\f"
    if tag in (*APART, "pPr"):
        return "\f" if element.tag == f"{W}pPr" and not rendered and element.pageBreakBefore_val else ""
    if tag == "sym":
        return SYMBOLS.get(element.get(f"{W}font"), {}).get(element.get(f"{W}char", "")[-2:].upper(), " ")
    if tag == "ffData":
        return _chosen(element)
    number = numbering.next(element) if numbering and tag == "p" else ""
    inner = "".join(_words(child, rendered, numbering) for child in element)
    if number and (words := inner.lstrip()):  # After any break that puts it on a new page.
        inner = f"{inner.removesuffix(words)}{number} {words}"
    elif number and _tag(element.getparent()) == "tc":  # A column of row numbers has nothing else in it.
        inner += number
    if tag in IN_A_FORMULA:
        inner = IN_A_FORMULA[tag] % (inner if inner.isalnum() else f"({inner})") if inner else ""
    if tag == "r":
        inner = _as_shown(element, inner)
    if tag == "tr" and "\f" in inner:  # Word marks the new page in every cell of the row.
        return "\f" + inner.replace("\f", "")
    return inner + AFTER.get(tag, "")


def _chosen(field: Any) -> str:
    """What a form's check box or drop-down list shows. A typed answer is ordinary text."""
    for kind in field.iterchildren(f"{W}checkBox", f"{W}ddList"):
        states = (kind.find(f"{W}{name}") for name in ("checked", "result", "default"))
        state = next((each.get(f"{W}val", "1") for each in states if each is not None), "0")
        if _tag(kind) == "checkBox":
            return "☐" if state in ("0", "false", "off") else "☑"
        return {str(at): each.get(f"{W}val", "") for at, each in enumerate(kind.iter(f"{W}listEntry"))}.get(state, "")
    return ""


def _as_shown(run: Any, text: str) -> str:
    """Hidden text is left out, and a raised digit does not join the number before it."""
    hidden = run.find(f"{W}rPr/{W}vanish")
    if hidden is not None and hidden.get(f"{W}val") not in ("0", "false", "off"):
        return "\f" * text.count("\f")
    is_raised = run.find(f"{W}rPr/{W}vertAlign[@{W}val='superscript']") is not None
    return text.translate(RAISED) if is_raised else text


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
