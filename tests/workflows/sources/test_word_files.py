"""What Word shows that is not in the text of its paragraphs."""

import io

import docx
import pytest
from docx.oxml import ns, parse_xml

from tests.support.sources import hits
from workflows.sources.documents.word import read_docx
from workflows.sources.documents.word_numbers import write
from workflows.sources.lookups.searches import run_search

W = ns.nsdecls("w")
CLAUSES = [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerLetter", "(%3)")]


def with_scheme(levels, extra=""):
    """A document whose lists 50 and 51 share a scheme. List 52 does too, and starts again."""
    document = docx.Document()
    written = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/>'
        f"{extra if at == 1 else ''}</w:lvl>"
        for at, (style, text) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.append(parse_xml(f'<w:abstractNum {W} w:abstractNumId="50">{written}</w:abstractNum>'))
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride>'
    for number, more in ((50, ""), (51, ""), (52, again)):
        numbering.append(parse_xml(f'<w:num {W} w:numId="{number}"><w:abstractNumId w:val="50"/>{more}</w:num>'))
    return document


def number(holder, level=0, list_id=50):
    element = holder.element if hasattr(holder, "element") else holder._p
    numbered = f'<w:numPr {W}><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    element.get_or_add_pPr().append(parse_xml(numbered))
    return holder


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(document):
        document.save(path := tmp_path / "a.docx")
        return [[paragraph.text for paragraph in page] for page in read_docx(path)]

    return read


def test_levels_count_on_and_start_again_as_in_word(read):
    document = with_scheme(CLAUSES)
    for level, list_id in [(0, 50), (1, 50), (2, 50), (2, 50), (1, 50), (2, 50), (0, 51), (1, 50), (0, 52), (0, 52)]:
        number(document.add_paragraph("x"), level, list_id)
    number(document.add_table(1, 1).cell(0, 0).add_paragraph("x"), 1, 52)
    number(document.add_paragraph("x"), 0, 0)
    document.add_paragraph("x", "List Bullet")

    numbers = ["1.", "1.1", "(a)", "(b)", "1.2", "(a)", "2.", "2.1", "1.", "2.", "2.1", "", ""]
    assert read(document) == [[f"{each} x".strip() for each in numbers]]


@pytest.mark.parametrize(
    ("extra", "last"), [("", "II.1 x"), ("<w:isLgl/>", "2.1 x"), ('<w:lvlRestart w:val="0"/>', "II.2 x")]
)
def test_a_level_follows_its_own_rules(read, extra, last):
    document = with_scheme([("upperRoman", "%1"), ("decimal", "%1.%2")], extra)
    for level in (0, 1, 0, 1):
        number(document.add_paragraph("x"), level)

    assert read(document)[0][-1] == last


def test_a_style_numbers_its_paragraphs_and_a_deleted_one_is_not_counted(read):
    document = with_scheme([("taiwaneseCountingThousand", "第%1條")])
    house = document.styles.add_style("House", 1)
    house.base_style = number(document.styles["Heading 1"])
    document.add_paragraph("總則", "Heading 1")
    document.add_paragraph("", house)._p.pPr.append(parse_xml(f'<w:rPr {W}><w:del w:id="1"/></w:rPr>'))
    document.add_paragraph("請假", house).paragraph_format.page_break_before = True

    assert read(document) == [["第一條 總則"], ["第二條 請假"]]


def test_each_style_of_number_is_written_as_word_writes_it():
    for style, written in {
        "taiwaneseCountingThousand": {10: "十", 13: "十三", 20: "二十", 105: "一百零五", 110: "一百一十"},
        "ideographLegalTraditional": {3: "參"},
        "ideographTraditional": {2: "乙"},
        "lowerRoman": {4: "iv", 49: "xlix", 1988: "mcmlxxxviii"},
        "upperLetter": {26: "Z", 28: "BB"},
        "ordinal": {2: "2nd", 12: "12th"},
        "decimalZero": {7: "07"},
        "unheardOf": {7: "7"},
    }.items():
        assert {each: write(each, style) for each in written} == written


def test_a_clause_is_found_by_its_number_among_many(add_source):
    document = with_scheme(CLAUSES)
    for part in range(1, 13):
        number(document.add_heading("Terms", 1))
        for clause in range(1, 13):
            number(document.add_paragraph(f"This clause, mark{part}x{clause}, " + "binds both parties. " * 16), 1)
    add_source("contract.docx", saved(document))

    for asked, mark in {
        "clause 2.2": "mark2x2,",
        "what does clause 11.3 say?": "mark11x3,",
        "3.11": "mark3x11,",
    }.items():
        assert mark in hits(asked)[0]["text"]


def test_headers_and_footers_that_show_are_read_once(read):
    document = docx.Document()
    document.add_paragraph("One")
    first = document.sections[0]
    first.header.add_paragraph("Policy HR-1")
    first.footer.add_paragraph("- 1 -")
    first.first_page_header.add_paragraph("Switched off")
    second = document.add_section()
    second.footer.is_linked_to_previous = False
    second.footer.add_paragraph("Annex, confidential")
    document.add_paragraph("Two")

    assert read(document) == [["One", "Policy HR-1"], ["Two", "Annex, confidential"]]


def test_a_file_with_no_stored_page_break_is_cited_by_heading(add_source, requester, client_for):
    document = docx.Document()
    document.sections[0].footer.add_paragraph("Effective in March")
    document.add_heading("Travel", 1)
    document.add_paragraph("Book trains early.")
    add_source("policy.docx", saved(document))
    evidence, client = run_search(requester, "trains", warn=pytest.fail), client_for(requester)

    assert (evidence.place, evidence.result["hits"][0]["page"]) == ("Travel", None)
    assert hits("effective")[0]["heading"] == ""
    for page in (client.get(evidence.url).text, client.get("/sources/search/", {"q": "trains"}).text):
        assert "trains" in page
        assert "page 1" not in page.lower()


def test_a_heading_is_whatever_is_in_words_outline(tmp_path):
    document = docx.Document()
    own, child, grandchild = (document.styles.add_style(name, 1) for name in ("Clause", "Child", "Grandchild"))
    child.base_style, grandchild.base_style = document.styles["Heading 1"], child
    direct, body = document.add_paragraph("Leave"), document.add_paragraph("Body", "Heading 1")
    for element, level in ((own.element, 1), (direct._p, 0), (body._p, 9)):
        element.get_or_add_pPr().append(parse_xml(f'<w:outlineLvl {W} w:val="{level}"/>'))
    for text, style in (("Pay", own), ("Travel", grandchild), ("Plain", None)):
        document.add_paragraph(text, style)
    document.save(path := tmp_path / "a.docx")

    assert [each.text for page in read_docx(path) for each in page if each.heading] == ["Leave", "Pay", "Travel"]


def test_figures_that_word_shows_apart_stay_apart_and_hidden_text_is_left_out(read):
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is $500")
    paragraph.add_run("1").font.superscript = True
    paragraph.add_run(" (we would take $300)").font.hidden = True
    footer = document.sections[0].footer.paragraphs[0]
    footer._p.append(parse_xml(f"<w:r {W}><w:t>HR-1</w:t><w:ptab/><w:t>2026</w:t><w:cr/><w:t>5 May</w:t></w:r>"))

    assert [text.split() for text in read(document)[0]] == [["The", "fee", "is", "$500¹"], ["HR-1", "2026", "5", "May"]]


def test_a_tables_cell_may_hold_only_its_automatic_number(read):
    document = with_scheme(CLAUSES)
    first, second = document.add_table(1, 2).rows[0].cells
    number(first.paragraphs[0])
    second.text = "Scope"

    assert read(document) == [["1. | Scope"]]


def with_xml(*paragraphs):
    document = with_scheme(CLAUSES)
    spaces = f'{ns.nsdecls("w", "m", "a")} xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006"'
    for each in paragraphs:
        document.element.body.sectPr.addprevious(parse_xml(f"<w:p {spaces}>{each}</w:p>"))
    return document


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def test_a_text_box_is_read_once_and_does_not_break_into_its_paragraph(read):
    box = f"<w:txbxContent><w:p>{run('30 days')}</w:p></w:txbxContent>"
    both = f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    document = with_xml(f"{run('Pay $500')}{both}</mc:AlternateContent></w:r>{run(' now')}")

    assert read(document) == [["Pay $500 now", "30 days"]]


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "☑5"),
        ('<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>', "−5"),
        ('<w:ffData><w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox></w:ffData>', "☑5"),
        ('<w:ffData><w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox></w:ffData>', "☐5"),
        (
            '<w:ffData><w:ddList><w:result w:val="1"/><w:listEntry w:val="£"/><w:listEntry w:val="€"/>'
            "</w:ddList></w:ffData>",
            "€5",
        ),
        ("<m:f><m:num><m:t>1</m:t></m:num><m:den><m:t>2</m:t></m:den></m:f>", "1/2 5"),
        (f"<w:r><w:ruby><w:rt>{run('ㄌㄧㄣ')}</w:rt><w:rubyBase>{run('林')}</w:rubyBase></w:ruby></w:r>", "林5"),
        ("<w:r><a:pPr/></w:r>", "5"),
    ],
)
def test_ticks_choices_signs_and_fractions_are_read_as_shown(read, written, shown):
    assert read(with_xml(written + run("5"))) == [[shown]]


def test_a_clause_that_was_moved_is_counted_only_where_it_went(read):
    numbered = '<w:numPr><w:numId w:val="50"/></w:numPr>'
    moved = f"<w:pPr>{numbered}<w:rPr><w:moveFrom/></w:rPr></w:pPr><w:moveFrom>{run('Old')}</w:moveFrom>"

    assert read(with_xml(moved, f"<w:pPr>{numbered}</w:pPr>{run('Fees')}")) == [["1. Fees"]]


@pytest.mark.parametrize(
    ("levels", "texts", "cited"),
    [
        ([("taiwaneseCountingThousand", "第%1條")], ["目的", "請假，應先申請。", "加班，應給 overtime。"], "第三條"),
        ([("decimal", "2.%1")], ["Definitions", "Fees are due monthly.", "We pay overtime, if agreed."], "2.3"),
    ],
)
def test_a_clause_is_not_cited_under_the_title_of_the_one_before(add_source, levels, texts, cited):
    document = with_scheme(levels)
    for text in texts:
        number(document.add_paragraph(text))
    add_source("rules.docx", saved(document))

    assert hits("overtime")[0]["heading"] == cited


@pytest.mark.parametrize(("clauses", "pages"), [(20, 2), (200, 1)])
def test_typed_page_breaks_give_pages_only_if_they_can_be_all_the_breaks(read, clauses, pages):
    document = docx.Document()
    document.sections[0].header.add_paragraph("2027")
    for _ in range(clauses):
        document.add_paragraph("The supplier shall deliver on time.")
    document.add_page_break()
    document.add_paragraph("Annex")

    found = read(document)

    assert (len(found), found[-1][-2:]) == (pages, ["Annex", "2027"])
