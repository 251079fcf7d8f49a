"""A file in an older encoding keeps its letters, or asks which reading is right."""

from collections import Counter

import pytest

from benchmarks.tiny_files import LANGUAGES, judge, words
from tests.support.sources import carry_out, hits, rows
from tests.support.tables import read
from workflows.sources import library
from workflows.sources.text import fits, likely_encodings
from workflows.support.refusals import Invalid
from workflows.testing import drain

SHORT = [
    ("cp1252", "Windows-1252", ["Café crème", "Größe"]),
    ("cp1252", "Windows-1252", ["Può", "Lunedì", "perchè"]),
    ("cp1250", "Windows-1250", ["Třebíč", "České Budějovice", "Přerov"]),
    ("cp949", "EUC-KR", ["서울특별시", "부산광역시", "대한민국"]),
    ("mac-roman", "Mac Roman", ["Zürich", "Genève"]),
    ("cp1251", "Windows-1251", ["Казань", "Самара"]),
    ("cp1251", "Windows-1251", ["я", "звязок"]),
    ("gbk", "GBK", ["张三", "广州"]),
    ("cp932", "Shift-JIS", ["さいたま", "東京"]),
    ("cp950", "Big5", ["宏碁～臺北", "恆春"]),
    ("cp1253", "Windows-1253", ["Αθήνα", "Πάτρα"]),
    ("cp1254", "Windows-1254", ["İstanbul", "Şişli", "Ağrı"]),
    ("cp1255", "Windows-1255", ["ירושלים", "חיפה"]),
    ("cp874", "Windows-874", ["กรุงเทพ", "เชียงใหม่"]),
    ("big5hkscs", "Big5-HKSCS", ["深水埗", "鰂魚涌", "陳大文"]),
]


def listing(words):
    return "name,n\n" + "".join(f"{word},1\n" for word in words)


@pytest.mark.parametrize(("encoding", "name", "words"), SHORT, ids=[each[0] for each in SHORT])
def test_a_short_file_keeps_its_letters_and_quotes_a_word(encoding, name, words):
    table = read(listing(words).encode(encoding))

    assert [row[0] for row in table.rows] == words
    assert f"read as {name}" in table.warnings[0]
    assert f"“{words[0]}”" in table.warnings[0]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        *(("cp950", word) for word in ["男", "是", "林", "陳", "台北", "退貨", "黃珮瑄"]),
        *(("cp1252", word) for word in ["Genève", "Åsa", "25°C (hot)", "São Paulo", "it´s", "Peña", "£5 off"]),
    ],
)
def test_one_word_among_much_english_is_enough(encoding, word):
    assert read(listing([word, *["Smith and partners"] * 50]).encode(encoding)).rows[0][0] == word


def test_no_generated_tiny_file_is_silently_misread_and_most_need_no_question():
    outcomes = Counter(map(judge, range(1000)))
    assert (outcomes["silently misread"], outcomes["read right"] > 500) == (0, True)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["florin arubański"]),
        ("cp1252", ["GUÈZE", "SUMÉRIEN", "JUDÉO-PERSAN"]),
        ("cp1251", ["ЛОМБАРДСКИ", "КАРИБСКИ ГУЛДЕН"]),
        ("cp1255", ["גאנדה"]),
        ("gbk", ["莫桑", "莫斯"]),
        ("gbk", ["A 3元", "B 12元", "C 40元", "D 5元", "E 8元", "F 9元"]),
        ("gbk", ["3楼"]),
        ("gbk", ["巴格达", "拉巴", "克里", "巴", "阿"]),
        ("cp950", ["A羅"]),
        ("cp1250", ["BANGLADÉŠ"]),
        ("cp1251", ["ХІТІТІ"]),
    ],
)
def test_few_letters_or_capitals_settle_nothing_and_the_answer_is_heeded(encoding, words):
    file = listing(words).encode(encoding)
    assert read(file).doubts == ["which_encoding"]
    chosen = read(file, encoding={"gbk": "gb18030"}.get(encoding, encoding))
    assert ([row[0] for row in chosen.rows], chosen.doubts) == (words, [])


def test_korean_is_always_among_the_readings_that_are_asked_about():
    files = [listing([word]).encode("cp949") for word in words("ko", "euc_kr")]
    assert len(files) > 500
    assert [data for data in files if "cp949" not in likely_encodings(data)] == []


def test_no_word_whose_bytes_are_also_utf8_is_read_as_that_without_a_question():
    twins = {
        (part, encoding)
        for encoding, languages in LANGUAGES.items()
        for language in languages.split()
        for word in words(language, encoding)
        for part in (word, word.upper(), word[:1], word[:2], f"12{word[:1]}", f"A{word[:1]}")
        if not (data := part.encode(encoding, "ignore")).isascii() and data.decode(encoding) == part
        if fits(data, "utf-8") and not data.decode().endswith(tuple("½°£©®§"))
    }
    files = [(listing([word]), listing([word]).encode(encoding)) for word, encoding in twins]
    assert len(files) > 200
    assert [text for text, data in files if text not in map(data.decode, likely_encodings(data))] == []


@pytest.mark.parametrize(
    "word",
    [
        *["Café", "Mureș", "Bắc", "på", "à la carte", "女", "台北", "Москва", "T恤"],
        *["£5 off", "Price (£)", "£", "¥", "about 10 лв", "1\xa0200 in all", "25°C (hot)", "10 m²", "5 μg each"],
        *["×", "✓", "Ø12", "A · B", "«Tea»"],
    ],
)
def test_one_word_in_utf8_raises_no_question(word):
    table = read(listing([word]))
    assert (table.rows[0][0], table.warnings) == (word.replace("\xa0", " "), [])


def test_the_question_quotes_the_word_that_differs_however_long_its_cell():
    table = read(listing(["A remark that goes on for a good while before it comes to Gdańsk"]).encode("cp1250"))
    assert "“Gdańsk” (Windows-1250)" in table.warnings[0]


def test_an_accent_inside_a_word_raises_no_question_of_chinese():
    table = read(listing(["Müller", "García"]).encode("cp1252"))
    assert (table.rows[0][0], table.doubts) == ("Müller", [])


@pytest.mark.parametrize("words", [["ｶﾞｽ"], ["ｵｵｻｶ", "ﾌﾘｺﾐ"], ["ﾔﾏﾀﾞ ﾀﾛｳ", "ｽｽﾞｷ ｲﾁﾛｳ", "ｻﾄｳ ﾊﾅｺ", "ｶ)ﾐｽﾞﾎ", "ﾃｽｳﾘｮｳ"]])
def test_half_width_katakana_is_offered_although_the_library_gives_it_no_score(words):
    table = read(listing(words).encode("cp932"))
    assert table.doubts == ["which_encoding"]
    assert any(f"“{word}” (Shift-JIS)" in table.warnings[0] for word in words)


def test_the_settings_order_decides_between_encodings_that_are_about_as_likely(settings):
    file = listing(["Genève"]).encode("cp1252")
    settings.COUNTERSIGN_ENCODINGS = ["utf-8", "cp1250", "cp1252"]
    assert (read(file).rows[0][0], read(file).doubts) == ("Genčve", ["which_encoding"])


def test_a_file_that_could_be_either_asks_until_its_encoding_is_chosen():
    file = listing(["Győr"]).encode("cp1250")
    assert read(file).doubts == ["which_encoding"]
    assert "“Győr”" in read(file).warnings[0]

    chosen = read(file, encoding="cp1250")
    assert (chosen.rows, chosen.doubts) == ([["Győr", 1]], [])


def test_a_chosen_encoding_carries_over_but_never_garbles_unicode(add_source):
    source = add_source("towns.csv", listing(["Αθήνα"]).encode("cp1253"))
    carry_out(library.correct(None, source, "", {"encoding": "Windows-1253"}))
    assert rows("SELECT name FROM towns") == [["Αθήνα"]]
    for encoding in ("cp1253", "utf-8"):
        add_source("towns.csv", listing(["Πάτρα"]).encode(encoding))
        assert rows("SELECT name FROM towns") == [["Πάτρα"]]


@pytest.mark.parametrize("name", ["klingon", "base64", "\x00"])
def test_what_is_not_an_encoding_is_refused(add_source, name):
    with pytest.raises(Invalid, match="is not an encoding"):
        library.correct(None, add_source("towns.csv", listing(["a"])), "", {"encoding": name})


def test_the_page_corrects_a_documents_encoding(add_source, client_for, requester):
    url = add_source("guide.txt", "Offices: Győr".encode("cp1250"), owner=requester).get_absolute_url()
    assert 'name="encoding"' in client_for(requester).get(url).text

    client_for(requester).post(f"{url}correct/", {"encoding": "cp1250"})
    drain()
    assert hits("offices")[0]["text"] == "Offices: Győr"
