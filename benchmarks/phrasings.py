"""The tables and phrasings that Ask's figure check is measured on. A language model wrote them.

In a phrasing, `a` and `b` are labels, `t` is a period and `u` the one before, and `m` and `n` name the two columns.
`x` is the cell at a, t and m; `xb`, `xu` and `xn` are the cells that differ from it in that one way.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Language:
    """A calendar is cells with how each is said. The last is left out of the table. A pair is (false, true)."""

    calendars: list[list[tuple[str, str]]]
    amount: str
    units: list[str]
    most: tuple[str, str]
    highest: tuple[str, str]
    more: tuple[str, str]
    rose: tuple[str, str]
    best: str
    improved: str


@dataclass(frozen=True)
class Topic:
    """`words` are the ways to name each of the last two columns. If it `is_neutral`, more is not better or worse."""

    language: str
    table: str
    columns: list[str]
    labels: list[str]
    words: tuple[list[str], list[str]]
    things: str
    counted: str = ""
    is_neutral: bool = True


def _calendar(cells: str, said: str) -> list[tuple[str, str]]:
    return list(zip(cells.split(), said.split(","), strict=True))


LANGUAGES = {
    "English": Language(
        calendars=[
            _calendar("2026-03 2026-04 2026-06", "March,April,June"),
            _calendar("2026-09-01 2026-10-01 2026-11-01 2026-07-01", "Sep 2026,Oct 2026,Nov 2026,Jul 2026"),
            _calendar("October November January", "October,November,January"),
            _calendar("2026-Q3 2026-Q4 2026-Q1", "Q3,Q4,Q1"),
            _calendar("2026-07-01 2026-10-01 2026-04-01", "Q3 2026,Q4 2026,Q2 2026"),
            _calendar("2026-11-02 2026-11-03 2026-11-09", "11/2,11/3,11/9"),
            _calendar("2024 2025 2021", "2024,2025,2021"),
        ],
        amount="{0:,}",
        units=["${:,}", "€{:,}", "NT${:,}", "{:,}%", "{:,} hours", "{:,} kg", "{:,} USD"],
        most=("fewest", "most"),
        highest=("lowest", "highest"),
        more=("fewer", "more"),
        rose=("fell", "rose"),
        best="best",
        improved="improved",
    ),
    "Chinese": Language(
        calendars=[
            _calendar("2026-03 2026-04 2026-06", "三月,四月,六月"),
            _calendar("2026-10-01 2026-11-01 2026-07-01", "2026年10月,2026年11月,2026年7月"),
            _calendar("10月 11月 1月", "10 月,11 月,1 月"),
            _calendar("2026-Q3 2026-Q4 2026-Q1", "第三季,第四季,第一季"),
            _calendar("Q3 Q4 Q2", " Q3 , Q4 , Q2 "),
            _calendar("2026-11-02 2026-11-03 2026-11-09", " 11/2 , 11/3 , 11/9 "),
            _calendar("2026-11-02 2026-11-03 2026-11-09", "11月2日,11月3日,11月9日"),
        ],
        amount=" {0:,} {1}",
        units=[" {:,} 元", " NT${:,}", " {:,}%", " {:,} 小時", " {:,} 美元", " {:,} 公斤"],
        most=("最少", "最多"),
        highest=("最低", "最高"),
        more=("少", "多"),
        rose=("減少", "增加"),
        best="最佳",
        improved="改善",
    ),
}

TEAMS = ["Billing", "Login", "Shipping", "Onboarding", "Tech Support"]
CHINESE_TEAMS = ["帳務", "登入", "物流", "技術支援", "行銷"]
TICKETS = ["team", "period", "opened", "closed"]
TOPICS = [
    Topic("English", "tickets", TICKETS, TEAMS, (["opened", "received"], ["closed", "resolved"]), "tickets"),
    Topic(
        "English",
        "parcels",
        ["depot", "period", "parcels_shipped", "parcels_damaged"],
        ["north", "south", "east", "harbour"],
        (["shipped"], ["damaged"]),
        "parcels",
    ),
    Topic(
        "Chinese",
        "工單",
        ["團隊", "期間", "開立數", "結案數"],
        CHINESE_TEAMS,
        (["開立", "新增"], ["結案", "解決"]),
        "工單",
        "件",
    ),
    Topic("Chinese", "tickets", TICKETS, TEAMS, (["開立", "新增"], ["結案", "關閉"]), "工單", "件"),
    Topic(
        "Chinese",
        "庫存",
        ["倉庫", "期間", "進貨", "出貨"],
        ["台北", "台中", "高雄", "花蓮"],
        (["進貨"], ["出貨"]),
        "貨品",
        "箱",
    ),
    Topic(
        "English",
        "loans",
        ["office", "period", "approved", "rejected"],
        ["Leeds", "New York", "Porto", "Osaka", "San Jose"],
        (["approved"], ["rejected"]),
        "loans",
    ),
    Topic(
        "English",
        "books",
        ["library", "period", "n_borrowed", "n_renewed"],
        ["Central", "Riverside", "Hilltop", "Old Town"],
        (["borrowed"], ["renewed"]),
        "books",
    ),
    Topic(
        "Chinese",
        "申請",
        ["分行", "期間", "核准件數", "駁回件數"],
        ["信義", "板橋", "新竹", "嘉義", "左營"],
        (["核准"], ["駁回"]),
        "申請",
        "件",
    ),
    Topic(
        "Chinese",
        "圖書",
        ["分館", "期間", "借出", "續借"],
        ["總館", "東湖館", "天母館", "景美館"],
        (["借出"], ["續借"]),
        "圖書",
        "本",
    ),
    Topic("Chinese", "tickets", TICKETS, CHINESE_TEAMS, (["開啟", "受理"], ["結案", "完成"]), "案件", "件"),
]

DEVELOPMENT = {
    "English": [
        "{a} {m} {x}.",
        "{a} {m} {x} {things} in {t}.",
        "In {t}, {a} {m} {x} {things}.",
        "{a} {m} {x} and {n} {xn} in {t}.",
        "In {t}, {a} {m} {x}, while {b} {m} {xb}.",
        "{a} and {b} {m} {x} and {xb} respectively in {t}.",
        "{a} {m} {xu} in {u} and {x} in {t}.",
        "{x} {things} were {m} by {a} in {t}.",
        "{a} {m} the {most} {things} in {t}, with {x}.",
        "{a} {m} the {most}.",
        "{a} had the {highest} number of {things} {m} in {t} ({x}).",
        "{a} {m} {more} {things} than {b} in {t}.",
        "In {t}, {a} {m} {x}, {more} than {b}'s {xb}.",
        "{things} {m} by {a} {rose} from {xu} in {u} to {x} in {t}.",
        "{a}'s {m} {things} {rose} to {x} in {t}.",
        "{a} {m} {x} in {t}, compared with {xu} in {u}.",
        "{a} ({t}): {x} {m}, {xn} {n}.",
        "For {a}, {t} saw {x} {things} {m}.",
        "{a} {m} {x} {things}. It {n} {xn}.",
        "The {a} team {m} a total of {x} {things} during {t}.",
        "Looking at {t}, {a} {m} {x} {things}.",
        "The number of {things} {m} by {a} in {t} was {x}.",
        "{a} finished {t} with {x} {things} {m}.",
        "{t}: {a} {m} {x}; {b} {m} {xb}.",
        "With {x} {things} {m}, {a} had the {highest} count in {t}.",
        "{a} {m} {x} in {t} (versus {xu} in {u}).",
        "After {xu} in {u}, {a} {m} {x} in {t}.",
        "There were {x} {m} {things} for {a} in {t}, and {xb} for {b}.",
        "{a} recorded {x} {m} and {xn} {n} {things} in {t}.",
        "Compared with {b}, which {m} {xb}, {a} {m} {x}.",
        "Between {u} and {t}, the {things} {m} at {a} {rose} from {xu} to {x}.",
        "{a} {m} {x} {things} but {n} {xn}.",
        "No one {m} as many as {x} except {a}.",
        "It was {a} that {m} the {most} in {t}, at {x}.",
        "{b} {m} {xb} {things}, and {a} {m} {more}, at {x}.",
        "In {t} the figure for {things} {m} stood at {x} for {a}.",
        "{a} ended up with {x} {m} {things} in {t}, alongside {xn} {n}.",
        "{things} {m}: {a} {x}, {b} {xb}.",
        "Over {t}, {a}'s {m} total came to {x}, having been {xu} in {u}.",
        "At {a}, {m} {things} {rose} in {t}, reaching {x}.",
        "{a} ({x}) {m} {more} {things} than {b} ({xb}).",
        "The data puts {a} at {x} {things} {m} for {t}.",
    ],
    "Chinese": [
        "{a}{m}{x}。",
        "{a}在{t}{m}了{x}{things}。",
        "{t}，{a}共{m}{x}。",
        "{a}{t}{m}{x}、{n}{xn}。",
        "{t}{a}{m}{x}，而{b}{m}{xb}。",
        "{a}與{b}在{t}分別{m}{x}和{xb}。",
        "{a}{u}{m}{xu}，{t}{m}{x}。",
        "{a}在{t}有{x}{things}{m}。",
        "{t}{a}{m}{most}，共{x}。",
        "{m}{most}的是{a}。",
        "{a}在{t}的{m}數{highest}，達{x}。",
        "{t}{a}的{m}數比{b}{more}。",
        "{t}{a}{m}{x}，比{b}的{xb}{more}。",
        "{a}的{m}數從{u}的{xu}{rose}到{t}的{x}。",
        "{a}的{m}數在{t}{rose}到{x}。",
        "{a}（{t}）：{m}{x}，{n}{xn}。",
        "根據資料，{a}{t}的{m}數為{x}。",
        "{a}{m}{x}。該團隊{n}{xn}。",
        "以{t}來看，{a}一共{m}了{x}。",
        "{a}於{t}{m}的{things}有{x}。",
        "{t}期間，{a}{m}{x}；{b}則{m}{xb}。",
        "{a}以{x}的{m}量，成為{t}{highest}者。",
        "{a}{t}{m}{x}（{u}為{xu}）。",
        "繼{u}{m}{xu}後，{a}在{t}又{m}{x}。",
        "{m}方面，{a}為{x}，{b}為{xb}。",
        "{a}雖然{m}{x}，卻也{n}{xn}。",
        "相較於{b}的{xb}，{a}{m}了{x}。",
        "{u}到{t}，{a}的{m}量由{xu}{rose}至{x}。",
        "{t}{m}{most}的單位是{a}，計{x}。",
        "{a}{m}的{things}較{b}{more}，分別是{x}與{xb}。",
        "{a}的{things}在{t}共有{x}獲得{m}。",
        "{t}的{m}數字：{a}{x}、{b}{xb}。",
        "統計顯示{a}{t}{m}{x}，另外{n}{xn}。",
        "{a}這邊{m}了{x}。",
        "到了{t}，{a}的{m}量{rose}，來到{x}。",
        "{a}（{x}）的{m}數比{b}（{xb}）{more}。",
        "光是{t}，{a}就{m}了{x}{things}。",
        "{t}由{a}{m}者合計{x}。",
    ],
}

SETS = {"development": (DEVELOPMENT, TOPICS)}
