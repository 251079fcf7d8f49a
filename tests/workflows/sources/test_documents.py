import io

import docx
import pytest
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import ns, parse_xml

from tests.support.sources import hits, pdf
from workflows import Step, Workflow, search, testing
from workflows.definitions.evidence import reread
from workflows.sources import limits
from workflows.sources.documents.passages import LONGEST
from workflows.sources.imports import import_run
from workflows.sources.lookups.searches import run_search

HANDBOOK = """# Handbook

## Annual leave

Employees receive **ten** days of paid leave. Unused days expire in March.

## Refunds

| Kind | Days |
|---|---|
| Card payments | five |

## 請假

員工請假應於三日前提出，經主管
核准後生效。臺北辦公室另有規定。
"""
W = ns.nsdecls("w")
# Asks for a password that is not the empty one.
LOCKED = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(" + b"o" * 32 + b")/U(" + b"u" * 32 + b")>>/ID[(a)(a)]"


def places(text, **options):
    return [(hit["source"], hit["page"], hit["heading"]) for hit in hits(text, **options)]


def test_a_question_in_either_language_finds_its_section(add_source):
    add_source("handbook.md", HANDBOOK)
    for question, heading in {
        "When does an unused day of leave expire?": "Annual leave",
        "refunding a card": "Refunds",
        "請假": "請假",
        "主管核准": "請假",
        "台北辦公室的規定是什麼？": "請假",
    }.items():
        assert places(question)[0] == ("handbook", 1, heading), question
    assert hits("zebra") == hits("?!") == []


def test_a_hit_opens_its_page_with_the_passage_marked(add_source, requester, client_for):
    add_source(
        "terms.pdf", pdf("Welcome.", "Section 2 Notice\nGive <b>thirty</b> days of\nnotice.\nSection 3 Other\nNone.")
    )
    trial = testing.run(Workflow("w", [Step("s", lambda s: s.set("e", search(s, "days of notice")))]), user=requester)

    evidence = trial.state["e"]
    assert (evidence.source, evidence.version, evidence.place) == ("terms", "1", "page 2, Section 2 Notice")
    marked = client_for(requester).get(evidence.url).text.partition('<mark id="passage">')[2].partition("</mark>")[0]
    assert marked == "Section 2 Notice\n\nGive &lt;b&gt;thirty&lt;/b&gt; days of\nnotice."

    add_source("terms.pdf", pdf("Shorter now."))
    page = client_for(requester).get(evidence.url).text
    assert "has been replaced" in page
    assert "<mark" not in page


def test_an_exact_phrase_beats_pages_that_only_repeat_its_words(add_source):
    add_source(
        "play.txt", "\f".join(["not be, or be not to, to be"] * 25 + ["Long words here. " * 9 + "To be or not to be."])
    )
    assert hits("to be or not to be")[0]["page"] == 26


def test_punctuation_tells_two_quotations_apart(add_source):
    add_source("notice.txt", "Contact Ian.\fFor anything else that is not listed above, contact: Ian.")
    assert hits("contact: Ian")[0]["page"] == 2


def test_a_phrase_is_found_across_the_cut_between_passages(add_source):
    add_source(
        "long.txt", "Filler words go here. " * 20 + "The gate opens.\n\nVisitors sign in. " + "More filler. " * 30
    )
    assert "The gate opens.\n\nVisitors sign in" in hits("gate opens. Visitors sign")[0]["text"]


def test_text_without_any_break_is_cut_and_none_is_lost(add_source):
    text = "員工請假應於三日前提出經主管核准後生效" * 500
    pieces = list(add_source("wall.txt", text.encode("cp950")).current.passages.values_list("text", flat=True))
    assert "".join(pieces) == text
    assert max(len(piece.encode()) for piece in pieces) <= LONGEST


def test_a_word_file_keeps_its_pages_headings_and_tables(add_source):
    document = docx.Document()
    document.add_heading("Travel", 1)
    document.add_paragraph("Book trains early.")
    document.add_page_break()
    document.add_heading("Allowances", 2)
    first, second = document.add_table(1, 2).rows[0].cells
    first.text, second.text = "Hotel", "NT$3,000"
    document.save(file := io.BytesIO())
    add_source("policy.docx", file.getvalue())

    assert places("trains") == [("policy", 1, "Travel")]
    assert places("hotel") == [("policy", 2, "Allowances")]
    assert "Hotel | NT$3,000" in hits("hotel")[0]["text"]


def test_scanned_pages_are_reported(add_source):
    source = add_source("mixed.pdf", pdf("Cover", "", "3", "Index", ""))
    assert "can't be searched: 2–3, 5." in import_run.warnings(source.current)[0]
    add_source("scan.pdf", pdf(""))
    assert places("cover") == [("mixed", 1, "")]


def test_a_locked_broken_or_endless_file_is_refused_with_its_cause(add_source):
    for name, content, cause in [
        ("locked.pdf", pdf("x", trailer=LOCKED), "password"),
        ("cut.pdf", pdf("x")[:60], "damaged"),
        ("wrong.docx", "plain text", "damaged"),
        ("long.pdf", pdf(*"a" * (limits.PAGES + 1)), "may have 10,000 pages"),
        ("blank.txt", " \n", "no text"),
    ]:
        with pytest.raises(AssertionError, match=cause):
            add_source(name, content)


def test_search_covers_only_what_the_user_may_see(add_source, requester, outsider):
    add_source("mine.md", "The merger closes in May.", owner=requester)
    assert len(hits("merger", requester)) == 1
    assert hits("merger", outsider) == []
    with pytest.raises(PermissionError):
        hits("merger", outsider, sources=["mine"])


def test_a_rereading_differs_only_when_a_found_passage_changed(add_source, requester):
    add_source("handbook.md", HANDBOOK)
    evidence = run_search(requester, "paid leave", warn=pytest.fail)
    add_source("news.md", "Paid leave, paid leave, paid leave.")
    add_source("handbook.md", HANDBOOK.replace("five", "six"))
    assert reread(requester, evidence).result == evidence.result

    add_source("handbook.md", HANDBOOK.replace("ten", "twelve"))
    assert "twelve" in reread(requester, evidence).result["hits"][0]["text"]


def test_a_word_file_keeps_its_sections_own_heading_styles_and_footnotes(add_source):
    document = docx.Document()
    document.add_paragraph("Cover")
    document.add_section()
    style = document.styles.add_style("House", 1)
    style.base_style = document.styles["Heading 1"]
    document.add_paragraph("Travel", style)
    document.add_paragraph("Book early.").runs[0].element.append(parse_xml(f'<w:footnoteReference {W} w:id="2"/>'))
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>Except ferries.</w:t></w:r></w:p></w:footnote>'
    notes = f"<w:footnotes {W}>{note}</w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, notes.encode(), document.part.package)
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(file := io.BytesIO())
    add_source("policy.docx", file.getvalue())
    assert places("ferries") == [("policy", 2, "Travel")]
