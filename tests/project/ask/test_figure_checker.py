"""What may stand in an answer, given its evidence."""

import random
from decimal import ROUND_HALF_UP, Decimal

import pytest

from project.flows.ask.checker.facts import gather
from project.flows.ask.checker.figure_check import trace
from project.flows.ask.records import Calculation, Finding, Part
from workflows import Evidence

TYPES = {int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}


def table(columns, *rows, sql="FROM t"):
    result = {
        "columns": columns.split(),
        "types": [TYPES[type(cell)] for cell in rows[0]],
        "rows": list(map(list, rows)),
    }
    evidence = Evidence(query=sql, source="t", url="/rows", result={**result, "truncated": False, "tables": {"t": []}})
    return Finding(Part(id="p", question="?", needs="data"), "verified", evidence=evidence)


def passage(text):
    hit = {"source": "terms", "page": 7, "heading": "", "text": text, "url": "/page"}
    return Finding(Part(id="d", question="?", needs="documents"), "verified", evidence=Evidence(result={"hits": [hit]}))


def untraced(text, *findings, calculations=(), asked=""):
    return trace(text, gather(findings, [Calculation(**each) for each in calculations], asked)).untraced


def rounded(value, places):
    return Decimal(str(value)).quantize(Decimal(10) ** -places, ROUND_HALF_UP)


def spelled(number):
    """In Chinese numerals, up to 9999 9999."""
    if number >= 10_000:
        rest = number % 10_000
        return spelled(number // 10_000) + "萬" + ("零" if 0 < rest < 1000 else "") + (spelled(rest) if rest else "")
    digits = zip(f"{number:04}", ["千", "百", "十", ""], strict=True)
    text = "".join("零" if digit == "0" else "零一二三四五六七八九"[int(digit)] + unit for digit, unit in digits)
    return text.strip("零").replace("零零", "零")


FULL_WIDTH = str.maketrans("0123456789,", "０１２３４５６７８９，")
# Each writes a value, and gives the worth of the last digit that it writes.
AMOUNTS = [
    lambda n: (f"{n}", 1),
    lambda n: (f"{n:,}", 1),
    lambda n: (f"NT${n:,}.00", 1),
    lambda n: (f"{n:,}".translate(FULL_WIDTH), 1),
    lambda n: (f"{rounded(n / 1000, 1)}k", 100),
    lambda n: (f"{rounded(n / 10**6, 3)} million", 1000),
    lambda n: (f"{rounded(n / 10**4, 2):,}萬", 100),
    lambda n: (f"{rounded(n / 10**8, 5)} 億", 1000),
    lambda n: (f"{n // 10**4}萬{n % 10**4:04}", 1),
    lambda n: (f"{spelled(n)}元", 1),
]
SHARES = [
    lambda r: (f"{rounded(r * 100, 0)}%", 0.01),
    lambda r: (f"{rounded(r * 100, 1)} percent", 0.001),
    lambda r: (f"{rounded(r * 100, 2)}％", 0.0001),
    lambda r: (f"百分之{rounded(r * 100, 1)}", 0.001),
    lambda r: (f"{rounded(r, 3)}", 0.001),
]
SENTENCES = ["It came to {}.", "總計為{}。", "{} in all", "- Total: {} (final)", "Good news! We reached {}, at last."]


@pytest.mark.parametrize("seed", range(3))
def test_a_true_figure_passes_however_it_is_written_and_one_that_is_off_never_does(seed):
    chance = random.Random(seed)
    for _ in range(300):
        truth, write = chance.choice(
            [
                (chance.randrange(20_000, 10 ** chance.randint(5, 7)), chance.choice(AMOUNTS)),
                (round(chance.uniform(0.1, 0.9), 6), chance.choice(SHARES)),
            ]
        )
        text, step = write(truth)
        wrong, _step = write(truth + chance.choice([-1, 1]) * chance.randint(2, 6) * step)
        sentence, evidence = chance.choice(SENTENCES), table("value_twd", [truth])

        kept, dropped = (trace(sentence.format(each), gather([evidence])) for each in (text, wrong))

        assert kept.text == sentence.format(text), (truth, kept.untraced)
        assert [span.row for line in kept.lines for span in line if span.url] == [0]
        assert dropped.untraced, (truth, wrong)
        assert wrong not in dropped.text


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_text_no_digit_stands_without_a_link(seed):
    chance = random.Random(seed)
    pieces = [
        *"0123456789",
        *",.-+%$ \n“”\"「」'萬億點十百千兩零成月年第頁。",
        "May ",
        "page ",
        "k",
        "about ",
        "two ",
        "T-",
        "@a.b",
    ]
    facts = gather([table("name n", ["Billing", 31], ["Login", 12]), passage("Refunds take 14 days.")])
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 12)))
        for span in (span for line in trace(text, facts).lines for span in line):
            assert span.url or not any(character.isascii() and character.isdigit() for character in span.text), text


MONTHS = table("month n change_pct", ["2015-04", 900, 0.5], ["2015-05", 505, -43.888889])
CATEGORIES = table(
    "category n", ["Billing 帳務", 1405], ["Login 登入", 44], ["9盞以下路燈", 87], ["Windows 11", 125_030_000]
)
MARKETS = table(
    "month market hours", ["2026-10", "Macau", 2.91], ["2026-11", "Macau", 2.55], ["2026-10", "Taiwan", 3.42]
)
TERMS = passage("A refund is paid within 14 days,\nless a fee of 2.5%. It’s final. 退貨期限為到貨後三十天內。")


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("It fell 44% in May 2015.", MONTHS),
        ("In May there were 505, down from 900.", MONTHS),
        ("2015年4月有900件，5月有505件，下降了43.9%，約四成四。", MONTHS),
        ("April and May had 900 and 505, over the two months.", MONTHS),
        ("Billing has about 1,400 and Login has forty-four.", CATEGORIES),
        ("帳務有一千四百零五件，十分可觀，是其中之一。", CATEGORIES),
        ("9盞以下路燈有 87 件。Windows 11 made 1.25億, or 1億2,503萬, or 125M.", CATEGORIES),
        ("1. Billing: 1405\n2. Login: 44", CATEGORIES),
        ("Page 7 says “a refund is paid within 14 days, less a fee … It's final.” The fee is 2.5%.", TERMS),
        ("規定是「退貨期限為到貨後三十天內」，也就是 30 天。", TERMS),
        ("It was a 44% fall, from 900 to 505. 有 44% 的降幅。", MONTHS),
        ("Macau fell from 2.91 in Oct to 2.55 in Nov. In November it was 2.55, down from 2.91.", MARKETS),
        ("Billing has 1,405, ahead of Login's 44.", CATEGORIES),
        ("Nov 3 had 41. 民國115年11月3日有 41 件。", table("day n", ["2026-11-03", 41])),
        ("It is 12.3%.", table("pct", [12.3], sql="SELECT round(100.0 * a / b, 1) AS pct FROM t")),
        ("T-1042 came at 09:30 on 3 March 2026.", table("id at", ["T-1042", "2026-03-03T09:30:00"])),
    ],
)
def test_these_stand(text, evidence):
    assert untraced(text, evidence) == []


@pytest.mark.parametrize(
    ("text", "evidence", "faults"),
    [
        ("It rose 44%.", MONTHS, ["44%"]),
        ("It was a 44% increase.", MONTHS, ["44%"]),
        ("It is 44% higher.", MONTHS, ["44%"]),
        ("有 44% 的成長。", MONTHS, ["44%"]),
        ("It rose from 900 to 505.", MONTHS, ["505"]),
        ("從 505 件降到 900 件。", MONTHS, ["900"]),
        ("Macau fell from 3.42 to 2.55.", MARKETS, ["3.42"]),
        ("In Nov, Macau was at 2.91.", MARKETS, ["2.91"]),
        ("十一月是 2.91。", MARKETS, ["2.91"]),
        ("Taiwan is at 342%.", MARKETS, ["342%"]),
        ("Billing (44) is ahead of Login (1,405).", CATEGORIES, ["44", "1,405"]),
        ("See www.other.example for more.", TERMS, ["www.other.example"]),
        ("It fell 0.5%.", MONTHS, ["0.5%"]),
        ("The change was 50%.", MONTHS, ["50%"]),
        ("May had 900.", MONTHS, ["900"]),
        ("In June 2015 there were 505.", MONTHS, ["June 2015", "505"]),
        ("It fell by 395.", MONTHS, ["395"]),
        ("Login has 1,405.", CATEGORIES, ["1,405"]),
        ("Billing has 44 and Login has 1405.", CATEGORIES, ["44", "1405"]),
        ("Billing has 1,400.", CATEGORIES, ["1,400"]),
        ("Billing has about 1,000.", CATEGORIES, ["1,000"]),
        ("Login has 44%.", CATEGORIES, ["44%"]),
        ("Login has -44.", CATEGORIES, ["-44"]),
        ("Login has fifty, and it doubled.", CATEGORIES, ["fifty", "doubled"]),
        ("登入有五十件，占三成。", CATEGORIES, ["五十", "三成"]),
        ("It says “a refund is paid within 4 days”.", TERMS, ["“a refund is paid within 4 days”"]),
        ("It says “It's final … a refund”.", TERMS, ["“It's final … a refund”"]),
        ("See page 8, or write to help@evil.example.", TERMS, ["page 8", "help@evil.example"]),
        ("The fee is 14%.", TERMS, ["14%"]),
        ("The goal is 99.", table("n goal", [5, 99], sql="SELECT count(*) AS n, 99 AS goal FROM t"), ["99"]),
        (
            "It says “every refund takes 90 days to pay”.",
            table(
                "n note",
                [5, "every refund takes 90 days to pay"],
                sql="SELECT n, 'every refund takes 90 days to pay' note",
            ),
            ["“every refund takes 90 days to pay”"],
        ),
    ],
)
def test_these_do_not(text, evidence, faults):
    assert untraced(text, evidence) == faults


@pytest.mark.parametrize(
    ("text", "faults"),
    [
        ("Login has 14 tickets.", ["14"]),
        ("Login: 14", ["14"]),
        ("Login has 4 tickets.", ["4"]),
        ("登入有 30 件。", ["30"]),
        ("登入有 4 件。", ["4"]),
        ("Billing refunds take 14 working days, less a 2.5% fee.", []),
        ("帳務的退款要 14 天。", []),
        ("Billing is the second of 4 categories.", []),
        ("There are 4 categories, and Login has 44.", []),
        ("登入是 4 個類別中最少的。", []),
    ],
)
def test_a_rows_figure_cannot_rest_on_an_equal_number_that_counts_something_else(text, faults):
    assert untraced(text, CATEGORIES, TERMS) == faults


@pytest.mark.parametrize(
    ("selected", "faults"),
    [
        ("round((505 - 900) * 100.0 / 900, 1)", ["43.9"]),
        ("CAST(43.9 AS DOUBLE)", ["43.9"]),
        ("max(43.9)", ["43.9"]),
        ("round(avg(hours), 1)", []),
        ("count(1) / (2 * 5)", []),
        ("count (1)", []),
    ],
)
def test_a_number_typed_into_the_query_is_no_evidence_however_it_is_wrapped(selected, faults):
    assert untraced("It is 43.9.", table("n x", [5, 43.9], sql=f"SELECT n, {selected} AS x FROM t")) == faults


def cells(*rows):
    return [{"part": "p", "row": row, "column": "n"} for row in rows]


@pytest.mark.parametrize(
    ("operation", "of", "true", "false"),
    [
        ("sum", cells(1, 2), "1,405", "1,406"),
        ("mean", cells(1, 2), "702.5", "705"),
        ("difference", cells(1, 2), "fell by 395", "fell by 359"),
        ("ratio", cells(2, 1), "56.1%", "65.1%"),
        ("percent_change", cells(1, 2), "fell 43.9%", "rose 43.9%"),
    ],
)
def test_a_derived_figure_is_computed_by_code_from_the_cells_named(operation, of, true, false):
    months, calculations = table("n", [900], [505]), [{"operation": operation, "of": of}]

    assert untraced(true, months, calculations=calculations) == []
    assert untraced(true, months)
    assert untraced(false, months, calculations=calculations)


@pytest.mark.parametrize(("operation", "of"), [("sum", cells(1, 1)), ("sum", cells(1, 9)), ("ratio", cells(1, 2))])
def test_a_calculation_that_cannot_be_made_supports_nothing(operation, of):
    assert untraced("1,800", table("n", [900], [0]), calculations=[{"operation": operation, "of": of}]) == ["1,800"]


def test_the_askers_figure_stands_only_as_a_limit_of_the_query():
    evidence = table("n", [7], sql="SELECT count(*) AS n FROM t WHERE hours > 48")
    asked = "How many took over 48 hours? Was it 50?"

    assert untraced("7 took over 48 hours. Yes, it was 50.", evidence, asked=asked) == ["50"]


def test_only_the_sentence_with_the_fault_is_removed():
    text = "Billing has 1,405. Login has 45. 登入有44件。帳務有2件。\n\n- Login: 3\n- Login: 44"

    assert trace(text, gather([CATEGORIES])).text == "Billing has 1,405. 登入有44件。\n\n- Login: 44"
