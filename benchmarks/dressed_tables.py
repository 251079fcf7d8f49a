"""Tables with known contents, dressed as people dress them. The same seed always gives the same file."""

import csv
import io
import random
from dataclasses import dataclass, field
from datetime import date, timedelta
from decimal import Decimal
from typing import Any


@dataclass
class Language:
    encoding: str
    # Date, reference, group, item, quantity, price and amount.
    names: list[str]
    groups: list[str]
    items: list[str]
    # Some of these are on no list of words, so that only arithmetic can find their rows.
    totals: list[str]
    subtotals: list[str]
    titles: list[str]
    remarks: list[str]


def _language(encoding: str, *lists: str) -> Language:
    return Language(encoding, *(each.split("|") for each in lists))


LANGUAGES = [
    _language(
        "cp1252",
        "Date|Invoice|Region|Item|Qty|Price|Amount",
        "North|South|East|West|Zürich|São Paulo",
        "Tea|Café crème|Rice, long grain|Oil|Wrong invoice total|Total Fitness pass|Crêpes|Paper",
        "Total|TOTAL:|Grand total|Sum|All regions|Altogether|Company|Net sales",
        "Subtotal|{} total|Total {}|{} together|Sub-total",
        "Sales report|Q4 2026, by region|Prepared by Finance",
        "Source: the ledger|Figures are provisional and may be revised at the end of the quarter|* before tax",
    ),
    _language(
        "cp950",
        "日期|單號|地區|品項|數量|單價|金額",
        "臺北|新北|臺中|高雄|花蓮|恆春",
        "烏龍茶|咖啡|白米|橄欖油|設計|紙張|會計軟體",
        "合計|總計|總金額|全公司|本期累積",
        "小計|{}小計|{}合計|{}加起來",
        "銷售報表|115年第四季|製表：財務部",
        "備註：以上為暫定數|資料來源：總帳",
    ),
    _language(
        "cp1250",
        "Datum|Doklad|Kraj|Položka|Počet|Cena|Částka",
        "Plzeň|Brno|Třebíč|České Budějovice|Děčín|Přerov",
        "Čaj|Káva|Rýže|Řízek|Pečivo|Květiny",
        "Celkem|Součet|Úhrnem",
        "Mezisoučet|{} celkem",
        "Přehled prodeje|Čtvrté čtvrtletí",
        "Údaje jsou předběžné a mohou se do konce čtvrtletí změnit",
    ),
    _language(
        "cp1251",
        "Дата|Счёт|Город|Товар|Штук|Цена|Стоимость",
        "Москва|Казань|Самара|Омск|Тверь|Пермь",
        "Чай|Кофе|Рис|Масло|Бумага|Цветы",
        "Итого|Всего|В целом",
        "Итого {}|Подытог",
        "Отчёт о продажах|Четвёртый квартал",
        "Данные предварительные и могут быть уточнены позднее",
    ),
    _language(
        "gb18030",
        "日期|单号|地区|商品|数量|单价|金额",
        "北京|上海|广州|深圳|成都|沈阳",
        "绿茶|咖啡|大米|食用油|纸张",
        "合计|总计|总额|汇总",
        "小计|{} 汇总",
        "销售报表|第四季度",
        "注：以上为暂定数",
    ),
    _language(
        "cp932",
        "日付|伝票|地域|商品|数量|単価|金額",
        "東京|大阪|札幌|福岡|名古屋|さいたま",
        "お茶|コーヒー|お米|りんご|コピー用紙",
        "合計|総計|全社",
        "小計|{} 集計",
        "売上レポート|第四四半期",
        "※ 暫定値です",
    ),
]
DATE, REFERENCE, GROUP, ITEM, QUANTITY, PRICE, AMOUNT = range(7)
DATE_STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%Y%m%d"]
MONEY_STYLES = ["{}", "{}", "{}", "${}", "NT${}", "{} EUR", "NGN {}", "Rs. {}", "₦{}", "{} ₴"]


@dataclass
class Dressed:
    filename: str
    content: bytes
    # The true records, by column.
    columns: dict[str, list[Any]] = field(default_factory=dict)


def dressed(seed: int) -> Dressed:
    chance = random.Random(seed)
    language = chance.choices(LANGUAGES, [8, 5, 1, 1, 1, 1])[0]
    shares = {DATE: 0.7, REFERENCE: 0.4, GROUP: 0.7, ITEM: 0.7, QUANTITY: 0.5, PRICE: 0.3, AMOUNT: 1}
    shown = [column for column, share in shares.items() if chance.random() < share]
    shown = shown if {GROUP, ITEM} & set(shown) else sorted([*shown, ITEM])
    if chance.random() < 0.15:
        chance.shuffle(shown)
    groups = _groups(chance, language)
    rows = [[language.names[column] for column in shown], *_with_totals(chance, language, groups, shown)]
    rows = _with_surroundings(chance, language, rows)
    records = [record for group in groups for record in group]
    truth = {language.names[column]: [record[column] for record in records] for column in shown}
    if chance.random() < 0.35:
        return Dressed("report.xlsx", _as_workbook(chance, rows), truth)
    return Dressed("report.csv", _as_csv(chance, language, rows), truth)


def _groups(chance: random.Random, language: Language) -> list[list[list[Any]]]:
    longest = chance.choices([3, 8, 30, 300], [3, 5, 2, 0.4])[0]
    most, step = chance.choice([(60, "1"), (5000, "1"), (300, "100"), (10**4, "0.01"), (10**7, "0.01")])
    refunds, gaps = chance.choice([0, 0, 0.15]), chance.choice([0, 0, 0, 0.1])
    day, number, groups = date(2026, 1, 1) + timedelta(chance.randrange(300)), chance.randrange(9000), []
    for name in chance.sample(language.groups, chance.randint(2, 6)):
        records = []
        for _ in range(chance.randint(1, longest)):
            day, number = day + timedelta(chance.randrange(5)), number + 1
            quantity, price = chance.randint(1, 9), chance.randint(1, most) * Decimal(step)
            quantity *= -1 if chance.random() < refunds else 1
            item = None if chance.random() < gaps else chance.choice(language.items)
            records.append([day, f"A-{number}", name, item, quantity, price, quantity * price])
        groups.append(records)
    return groups


def _with_totals(chance: random.Random, language: Language, groups: list, shown: list[int]) -> list[list[Any]]:
    summed = [column for column in shown if column == AMOUNT or (column == QUANTITY and chance.random() < 0.6)]
    place = chance.choice([column for column in shown if column not in summed])

    def total(records: list[list[Any]], label: str | None) -> list[Any]:
        cells = {place: label} | {column: sum(record[column] for record in records) for column in summed}
        return [cells.get(column) for column in shown]

    subtotals = chance.choices(["", "below", "above"], [6, 3, 1])[0]
    wording, spaced, rows = chance.choice([*language.subtotals, ""]), chance.random() < 0.25, []
    for group in groups:
        subtotal = [total(group, wording.format(group[0][GROUP]) or None)]
        records = [[record[column] for column in shown] for record in group]
        rows += subtotal * (subtotals == "above") + records + subtotal * (subtotals == "below") + [[]] * spaced
    grand = [total([record for group in groups for record in group], chance.choice([*language.totals, None, None]))]
    where = chance.choices(["", "last", "apart", "first"], [3, 5, 1, 1])[0]
    return grand * (where == "first") + rows + [[]] * (where == "apart") + grand * (where in ("last", "apart"))


def _with_surroundings(chance: random.Random, language: Language, rows: list[list[Any]]) -> list[list[Any]]:
    if len(rows) > 12 and chance.random() < 0.1:
        rows.insert(chance.randrange(6, len(rows) - 3), rows[0])
    titles = [[each] for each in language.titles[: chance.choice([0, 0, 1, 2, 3])]]
    remarks = [[each] for each in chance.sample(language.remarks, chance.choice([0, 0, 1]))]
    rows = titles + [[]] * (bool(titles) and chance.random() < 0.7) + rows
    rows += [[]] * (chance.random() < 0.7) + remarks
    margin = [None] * (chance.random() < 0.1)
    return [margin + row for row in rows]


def _as_workbook(chance: random.Random, rows: list[list[Any]]) -> bytes:
    import openpyxl
    from openpyxl.utils.datetime import CALENDAR_MAC_1904, to_excel

    book = openpyxl.Workbook()
    if chance.random() < 0.2:
        book.epoch = CALENDAR_MAC_1904
    unformatted = chance.random() < 0.15
    for row in rows:
        book.active.append(
            [to_excel(cell, book.epoch) if unformatted and isinstance(cell, date) else cell for cell in row]
        )
    if chance.random() < 0.1:
        old = book.create_sheet("Old", 0)
        for row in (["Item", "Amount"], ["Old", 1]):
            old.append(row)
        old.sheet_state, book.active = "hidden", 1
    book.save(file := io.BytesIO())
    return file.getvalue()


def _as_csv(chance: random.Random, language: Language, rows: list[list[Any]]) -> bytes:
    encoding = chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", language.encoding, language.encoding])
    separator = chance.choices([",", ";", "\t", "|", "~"], [10, 4, 2, 1, 1])[0]
    marks = chance.choice([",.", ",.", ".", "."] if separator != ";" else [".,", ",", " ,"])
    money = chance.choice([each for each in MONEY_STYLES if each.isascii() or encoding.startswith("utf")])
    negative = chance.choice(["-{}", "-{}", "({})", "{}-", "{} Dr"])
    dates = chance.choice(DATE_STYLES + ["roc"] * 4 * (language.encoding == "cp950"))

    def written(cell: Any) -> str:
        if isinstance(cell, date):
            return f"{cell.year - 1911}/{cell:%m/%d}" if dates == "roc" else cell.strftime(dates)
        if not isinstance(cell, Decimal):
            return "" if cell is None else str(cell)
        text = money.format(f"{abs(cell):,}".translate({44: marks[:-1], 46: marks[-1]}))
        return negative.format(text) if cell < 0 else text + " Cr" * (negative == "{} Dr")

    width = max(map(len, rows)) * (chance.random() < 0.6)
    writer = csv.writer(file := io.StringIO(), delimiter=separator, lineterminator=chance.choice(["\n", "\r\n"]))
    writer.writerows([*map(written, row), *[""] * (width - len(row))] for row in rows)
    return file.getvalue().encode(encoding)
