import re

import pytest

from workflows.sources.documents.formats import read_pages


def form(path, labels, fields, turned=False):
    """One page. A label is (x, y, text), and a field is (x, y, width, its entries)."""
    stream = "0 1 -1 0 792 0 cm " * turned
    stream += " ".join(f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in labels)
    place = "{3} {0} {1} {2}" if turned else "{0} {1} {2} {3}"
    up = (lambda y: 792 - y) if turned else int
    marks = " ".join(f"{6 + index} 0 R" for index in range(len(fields)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[{marks}]>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1/MediaBox[0 0 792 792]" + "/Rotate 90" * turned + ">>",
        f"<</Type/Page/Parent 2 0 R/Resources<</Font<</F1 4 0 R>>>>/Contents 5 0 R/Annots[{marks}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        *(
            f"<</Type/Annot/Rect[{place.format(x, up(y - 3), x + width, up(y + 11))}]{entries}>>"
            for x, y, width, entries in fields
        ),
    ]
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    path.write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    [page] = read_pages(path, "form.pdf")
    return [" ".join(line.split()) for paragraph in page for line in paragraph.text.splitlines()]


def text(name, value, more=""):
    return f"/Subtype/Widget/FT/Tx/T({name})/V{value}{more}"


def tick(name, state):
    return f"/Subtype/Widget/FT/Btn/T({name})/V/{state}/AS/{state}/AP<</N<</Yes 5 0 R>>>>"


@pytest.mark.parametrize("turned", [False, True])
def test_each_answer_stands_beside_its_label(tmp_path, turned):
    labels = [
        *[(40, 700, "Name:"), (300, 700, "Amount:")],
        (40, 670, "Reason"),
        *[(60, 620, "Paid"), (160, 620, "Unpaid")],
        (40, 590, "Team:"),
        (40, 560, "Signed:"),
    ]
    fields = [
        (350, 700, 100, text("b", "(1,284.60)")),
        (150, 700, 100, text("a", "<FEFF67975B89>")),
        (40, 652, 300, text("c", "(Train to Leeds)")),
        *[(44, 620, 12, tick("d", "Off")), (144, 620, 12, tick("e", "Yes"))],
        (90, 590, 100, "/Subtype/Widget/FT/Ch/Ff 131072/T(f)/Opt[[(1)(Sales)][(2)(Billing)]]/V(2)"),
        (90, 560, 100, "/Subtype/FreeText/Contents(3 March)"),
    ]

    assert form(tmp_path / "a.pdf", labels, fields, turned) == [
        "Name: 林安 Amount: 1,284.60",
        "Reason Train to Leeds",
        "☐ Paid ☑ Unpaid",
        "Team: Billing",
        "Signed: 3 March",
    ]


def test_what_a_viewer_hides_is_left_out_and_a_scanned_form_keeps_its_answers(tmp_path):
    fields = [
        (40, 700, 100, text("pin", "(1234)", "/Ff 8192")),
        (40, 680, 100, text("internal", "(x9)", "/F 2")),
        (40, 660, 100, text("city", "(Leeds)")),
    ]

    assert form(tmp_path / "a.pdf", [], fields) == ["city: Leeds"]


def test_an_answer_goes_with_the_caption_under_its_line(tmp_path):
    labels = [(40, 686, "Name"), (300, 686, "Date"), (40, 646, "Employer"), (300, 646, "Salary")]
    answers = [(40, 700, "Ann"), (300, 700, "3 May"), (40, 660, "Acme"), (300, 660, "500")]
    fields = [(x, y, 150, text(value, f"({value})")) for x, y, value in answers]

    assert form(tmp_path / "a.pdf", labels, fields) == ["Name Ann Date 3 May", "Employer Acme Salary 500"]


def test_an_answer_in_the_middle_of_a_printed_line_stays_there(tmp_path):
    labels = [
        *[(40, 700, "[  ] Yes"), (78, 700, "[  ] No")],
        *[(40, 670, "I"), (46, 670, "." * 20), (104, 670, "owe"), (126, 670, "." * 20), (184, 670, "dollars")],
        *[(50, 640, "Car"), (78, 640, "Bus")],
    ]
    fields = [
        *[(40, 700, 12, tick("a", "Off")), (78, 700, 12, tick("b", "Yes"))],
        *[(46, 670, 56, text("c", "(Ann)")), (126, 670, 56, text("d", "(500)"))],
        *[(41, 640, 8, tick("e", "Off")), (69, 640, 8, tick("f", "Yes"))],
    ]

    lines = [" ".join(re.sub(r"[][.]", "", line).split()) for line in form(tmp_path / "a.pdf", labels, fields)]

    assert lines == ["☐ Yes ☑ No", "I Ann owe 500 dollars", "☐ Car ☑ Bus"]


def test_a_blank_keeps_an_answer_in_its_column_and_a_box_may_be_ticked_by_its_value_alone(tmp_path):
    labels = [(150, 700, "Debit"), (260, 700, "Credit"), (40, 680, "Rent"), (40, 660, "Sales"), (60, 630, "Insured")]
    cells = [(150, 680, "500"), (260, 680, ""), (150, 660, ""), (260, 660, "900")]
    fields = [(x, y, 100, text(f"{x}-{y}", f"({value})")) for x, y, value in cells]
    fields.append((44, 630, 12, tick("i", "Yes").replace("/AS/Yes", "")))

    assert form(tmp_path / "a.pdf", labels, fields) == ["Debit Credit", "Rent 500", "Sales ___ 900", "☑ Insured"]
