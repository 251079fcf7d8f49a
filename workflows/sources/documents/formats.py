"""PDF, DOCX, Markdown and text files, as paragraphs that know their page and heading."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from django.utils.translation import gettext as _

from workflows.sources import archives, limits
from workflows.sources.documents.pages import NUMBERED_HEADING, Page, Paragraph
from workflows.sources.documents.word import read_docx
from workflows.sources.text import clean, decode
from workflows.support.refusals import Invalid


def read_pages(path: Path, filename: str, encoding: str = "") -> Iterator[Page]:
    suffix = Path(filename).suffix.lower()
    reader = {".pdf": _pdf, ".docx": read_docx}.get(suffix)
    pages = reader(path) if reader else _text(path, encoding, markdown=suffix != ".txt")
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

    from workflows.sources.documents.forms import text_with_answers

    try:
        with closing(pdfium.PdfDocument(path)) as document:
            document.init_forms()
            _check_size(len(document), 0)
            bookmarks = {"".join(mark.get_title().split()) for mark in document.get_toc()}
            for index in range(len(document)):
                with closing(document[index]) as page:
                    text = text_with_answers(page)
                # PDFium marks where it joined a word that was hyphenated over two lines.
                yield _lines(clean(re.sub("[\x02\ufffe\xad]", "", text)), bookmarks)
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


def _text(path: Path, encoding: str, *, markdown: bool) -> Iterator[Page]:
    text = decode(path.read_bytes(), encoding)
    _check_size(text.count("\f"), len(text))
    for page in text.rstrip().split("\f"):
        yield _markdown(page) if markdown else _lines(page, set())


def _markdown(text: str) -> Page:
    from markdown_it import MarkdownIt

    paragraphs: Page = []
    # Front matter would otherwise be one long heading, underlined by its closing dashes.
    tokens = MarkdownIt("js-default").parse(re.sub(r"(?s)\A---\s*\n(.*?)\n---", r"\1\n", text))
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
