"""PDF, DOCX, Markdown and text files, as paragraphs that know their page and heading."""

import re
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from workflows.refusals import Invalid
from workflows.sources import archives, limits
from workflows.sources.text import clean, decode

# PDFium keeps global state: two threads inside it at once crash the process.
_pdfium = threading.Lock()

NUMBERED_HEADING = re.compile(
    r"第\s*[一二三四五六七八九十百零〇\d\s-]+\s*[編章節條](之\S+)?(\s+[^，。；]{1,30})?"
    r"|(?i:chapter|section|article|part|appendix) [\dIVXA-Z][\d.IVX]*([:.–—-]? [A-Z][^.,;]{1,60})?"
    r"|\d{1,2}(\.\d{1,2})+\.? [A-Z\u4e00-\u9fff][^.,;，。；]{1,60}"
)


@dataclass
class Paragraph:
    text: str
    heading: bool = False


Page = list[Paragraph]


def read_pages(path: Path, filename: str) -> Iterator[Page]:
    suffix = Path(filename).suffix.lower()
    pages = _pdf(path) if suffix == ".pdf" else _docx(path) if suffix == ".docx" else _text(path, suffix != ".txt")
    characters = 0
    for number, page in enumerate(pages, 1):
        characters += sum(len(paragraph.text) for paragraph in page)
        _check_size(number, characters)
        yield page


def _check_size(pages: int, characters: int) -> None:
    if pages > limits.PAGES or characters > limits.DOCUMENT_CHARACTERS:
        raise Invalid(
            _("A document may have %(pages)s pages and %(characters)s characters. Split this one.")
            % {"pages": f"{limits.PAGES:,}", "characters": f"{limits.DOCUMENT_CHARACTERS:,}"}
        )


def _pdf(path: Path) -> Iterator[Page]:
    import pypdfium2 as pdfium

    try:
        with _pdfium:
            document = pdfium.PdfDocument(path)
        try:
            with _pdfium:
                count = len(document)
                _check_size(count, 0)
                bookmarks = {"".join(mark.get_title().split()) for mark in document.get_toc()}
            for index in range(count):
                with _pdfium:
                    page = document[index]
                    text = page.get_textpage().get_text_range()
                    page.close()
                # PDFium marks where it joined a word that was hyphenated over two lines.
                yield _lines(clean(re.sub("[\x02\ufffe\xad]", "", text)), bookmarks)
        finally:
            with _pdfium:
                document.close()
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise archives.password_protected() from error
        raise archives.broken(error) from error


def _lines(text: str, bookmarks: set[str]) -> Page:
    """Paragraphs from lines: a blank line or a heading ends one."""
    paragraphs: Page = []
    lines: list[str] = []
    for line in [*map(str.strip, text.splitlines()), ""]:
        heading = 0 < len(line) < 120 and bool("".join(line.split()) in bookmarks or NUMBERED_HEADING.fullmatch(line))
        if lines and (heading or not line):
            paragraphs.append(Paragraph("\n".join(lines)))
            lines = []
        if heading:
            paragraphs.append(Paragraph(line, heading=True))
        elif line:
            lines.append(line)
    return paragraphs


def _text(path: Path, markdown: bool) -> Iterator[Page]:
    text = decode(path.read_bytes())
    _check_size(text.count("\f"), len(text))
    for page in text.rstrip().split("\f"):
        yield _markdown(page) if markdown else _lines(page, set())


def _markdown(text: str) -> Page:
    from markdown_it import MarkdownIt

    paragraphs: Page = []
    tokens = MarkdownIt("js-default").parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        opened = before.type if before else ""
        if token.type == "tr_open":
            paragraphs.append(Paragraph(""))
        elif token.type in ("fence", "code_block"):
            paragraphs.append(Paragraph(token.content.strip()))
        elif token.type == "inline":
            words = "".join("\n" if each.type.endswith("break") else each.content for each in token.children or [])
            if opened in ("th_open", "td_open"):
                paragraphs[-1].text += f" | {words}" if paragraphs[-1].text else words
            else:
                paragraphs.append(Paragraph(clean(words).strip(), heading=opened == "heading_open"))
    return [paragraph for paragraph in paragraphs if paragraph.text]


def _docx(path: Path) -> Iterator[Page]:
    import docx

    archives.check_office_file(path, limits.FILE_BYTES)
    try:
        document = docx.Document(str(path))
    except Exception as error:  # The library passes on whatever the zip or XML reader raised.
        raise archives.broken(type(error).__name__) from error
    headings = {style.style_id for style in document.styles if re.match("(?i)heading|title", style.name or "")}
    body = document.element.body
    # Word records where its pages began. A file from elsewhere has only the breaks that were typed.
    rendered = bool(body.xpath("(.//w:lastRenderedPageBreak)[1]"))
    page: Page = []
    for block in _blocks(body):
        heading = _tag(block) == "p" and block.style in headings
        for index, text in enumerate(_words(block, rendered).split("\f")):
            if index:
                yield page
                page = []
            if text := clean(text).strip(" |\n\t"):
                page.append(Paragraph(text, heading))
    yield page


def _blocks(element: Any) -> Iterator[Any]:
    for child in element:
        if _tag(child) in ("p", "tr"):
            yield child
        else:
            yield from _blocks(child)


def _words(element: Any, rendered: bool) -> str:
    """The text of a paragraph or table row with tracked changes accepted, and a form feed where a page begins."""
    tag = _tag(element)
    if tag == "t":
        return element.text or ""
    if tag == "br" and "page" in element.attrib.values():
        return "\n" if rendered else "\f"
    if tag in ("del", "moveFrom", "Fallback", "pPr"):
        return "\f" if tag == "pPr" and not rendered and element.pageBreakBefore_val else ""
    inner = "".join(_words(child, rendered) for child in element)
    if tag == "tr" and "\f" in inner:  # Word marks the new page in every cell of the row.
        return "\f" + inner.replace("\f", "")
    after = {"lastRenderedPageBreak": "\f", "br": "\n", "tab": "\t", "noBreakHyphen": "-", "p": " ", "tc": "| "}
    return inner + after.get(tag, "")


def _tag(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]
