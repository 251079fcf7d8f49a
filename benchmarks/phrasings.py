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
        "件",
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
    Topic(
        "English",
        "calls",
        ["centre", "period", "calls_answered", "calls_missed"],
        ["Dublin", "Manila", "Cape Town", "Lima", "Perth"],
        (["answered"], ["missed"]),
        "calls",
    ),
    Topic(
        "English",
        "claims",
        ["agent", "period", "accepted", "disputed"],
        ["Alpha", "Bravo", "Delta Two", "Echo"],
        (["accepted"], ["disputed"]),
        "claims",
    ),
    Topic(
        "Chinese",
        "來電",
        ["據點", "期間", "接聽數", "漏接數"],
        ["桃園", "台南", "宜蘭", "屏東", "基隆"],
        (["接聽"], ["漏接"]),
        "來電",
        "通",
    ),
    Topic(
        "Chinese",
        "車輛",
        ["車廠", "期間", "維修", "報廢"],
        ["北廠", "中廠", "南廠", "東廠"],
        (["維修"], ["報廢"]),
        "車輛",
        "台",
    ),
    Topic("Chinese", "tickets", TICKETS, CHINESE_TEAMS, (["建立", "收到"], ["結案", "解決"]), "工單", "張"),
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
        "During {t}, {x} {things} were {m} at {a}.",
        "{a}'s tally of {m} {things} for {t} is {x}.",
        "{a} {m} {x} {things} over the course of {t}.",
        "As for {a}, it {m} {x} in {t}.",
        "In {t}, {a} topped out at {x} {m}.",
        "{a} had {x} {things} {m} in {t}, against {xb} for {b}.",
        "{a} {m} {xu} in {u}, then {x} in {t}.",
        "{a} went from {xu} {m} {things} in {u} to {x} in {t}.",
        "The {highest} number {m} in {t} was {a}'s {x}.",
        "Among all of them, {a} {m} the {most} {things} ({x}).",
        "In {t} {a} {n} {xn} {things} and {m} {x}.",
        "{a} {m} {x}, whereas {b} {m} {xb}.",
        "{a}, with {x}, {m} {more} than {b}, with {xb}.",
        "The count of {things} {m} for {a} {rose} between {u} and {t}.",
        "{a} saw its {m} {things} reach {x} in {t}.",
        "For {t}: {a} {m} {x} {things}, and {b} {xb}.",
        "Overall, {a} {m} {x} {things}, as well as having {n} {xn}.",
        "{t} brought {x} {m} {things} for {a}.",
        "The table shows {x} {m} for {a} and {xb} {m} for {b}.",
        "{a} {m} {x} in {t} after {xu} in {u}.",
        "{a} - {x} {m}, {xn} {n}.",
        "In {t}, {m} {things} at {a} {rose}, to {x} from {xu}.",
        "Staff at {a} {m} {x} {things} in {t}.",
        "{a} successfully {m} {x} {things}.",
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
        "{a}整個{t}總計{m}{x}。",
        "{t}{a}{m}的數量是{x}。",
        "就{a}而言，{t}{m}了{x}。",
        "{a}{m}{x}，{b}{m}{xb}。",
        "{t}的{things}中，{a}{m}了{x}。",
        "{a}先在{u}{m}{xu}，接著在{t}{m}{x}。",
        "{a}{t}的{m}數為{x}，{n}數則是{xn}。",
        "{m}數{highest}的是{a}，有{x}。",
        "在所有單位裡，{a}於{t}{m}得{most}（{x}）。",
        "{a}比{b}{m}得{more}。",
        "{t}，{a}與{b}的{m}數各為{x}及{xb}。",
        "與{u}的{xu}相比，{a}{t}{m}了{x}。",
        "{a}的{m}件數{rose}，由{u}的{xu}變成{t}的{x}。",
        "{t}{a}的{m}數較{u}{rose}。",
        "報表上{a}{m}{x}、{n}{xn}。",
        "{a}：{t}{m}{x}。",
        "{t}共有{x}{things}是{a}{m}的。",
        "{a}除了{m}{x}，還{n}了{xn}。",
        "{b}{m}{xb}，{a}則有{x}。",
        "值得注意的是，{a}在{t}{m}了{x}。",
        "{a}順利{m}{x}{things}。",
        "截至目前，{a}已{m}{x}。",
    ],
}

# These were written after the checker, which is not tuned on them. One that it is changed for belongs above.
HELD_OUT_TOPICS = [
    Topic("English", "tickets", TICKETS, TEAMS, (["opened", "raised"], ["closed", "completed"]), "tickets"),
    Topic(
        "English",
        "visas",
        ["post", "period", "granted", "refused"],
        ["Accra", "Hanoi", "La Paz", "Oslo", "Tunis"],
        (["granted"], ["refused"]),
        "visas",
    ),
    Topic(
        "English",
        "devices",
        ["site", "period", "devices_installed", "devices_repaired"],
        ["Plant A", "Plant B", "Main Depot", "Annex"],
        (["installed"], ["repaired"]),
        "devices",
    ),
    Topic(
        "Chinese",
        "訂房",
        ["飯店", "期間", "預訂數", "取消數"],
        ["墾丁", "礁溪", "北投", "日月潭", "阿里山"],
        (["預訂"], ["取消"]),
        "訂房",
        "筆",
    ),
    Topic(
        "Chinese",
        "稿件",
        ["版面", "期間", "刊登", "退稿"],
        ["財經版", "體育版", "娛樂版", "國際版"],
        (["刊登"], ["退稿"]),
        "稿件",
        "篇",
    ),
    Topic("Chinese", "tickets", TICKETS, TEAMS, (["新建", "開立"], ["結案", "關閉"]), "工單", "件"),
]

HELD_OUT = {
    "English": [
        "By the end of {t}, {a} had {m} {x} {things}.",
        "{a} is shown as having {m} {x} {things} in {t}.",
        "In total, {x} {things} were {m} for {a}.",
        "{t} was a period in which {a} {m} {x} {things}.",
        "{a} {m} some {x} {things} in {t}; the figure for {b} was {xb}.",
        "For {a}, the number {m} was {x} and the number {n} was {xn}.",
        "While {b} {m} {xb} {things} in {t}, {a} {m} {x}.",
        "{a} {m} {x} in {t}, having {m} {xu} in {u}.",
        "{a} came out with the {highest} total, {x} {things} {m}.",
        "Of all the rows for {t}, {a} {m} the {most}.",
        "{a} {m} {more} {things} in {t} than {b} did.",
        "From {xu} in {u}, the {things} {m} by {a} {rose} to {x} in {t}.",
        "The number that {a} {m} {rose} in {t} compared with {u}.",
        "{a} in {t}: {x} {things} {m} and {xn} {n}.",
        "We can see that {a} {m} {x} {things} in {t}.",
        "{x} {things} got {m} by {a}, and {xb} by {b}.",
        "{a} logged {x} {m} {things} for {t}.",
        "In {u}, {a} {m} {xu}; in {t}, {x}.",
        "Notably, {a} {m} {x} {things}, even though it {n} {xn}.",
        "{a} accounted for {x} of the {things} {m} in {t}.",
        "Turning to {a}, {x} {things} were {m} in {t}.",
        "{a} has so far {m} {x} {things}.",
        "{things} {m} in {t} numbered {x} at {a} and {xb} at {b}.",
        "{a} {m} exactly {x} {things} in {t}, according to the table.",
    ],
    "Chinese": [
        "在{t}，{a}總共有{x}{m}。",
        "{a}的{m}總數是{x}。",
        "{t}{a}{m}{x}，至於{b}則是{xb}。",
        "從表中可見，{a}於{t}{m}{x}。",
        "{a}在{u}與{t}分別{m}{xu}與{x}。",
        "{a}{m}了{x}，同時{n}了{xn}。",
        "論{m}，{a}{most}，達{x}。",
        "{t}{m}數{highest}者為{a}。",
        "{a}{t}{m}{x}，比{b}{more}。",
        "{a}的{m}數，{u}是{xu}，{t}{rose}為{x}。",
        "和{u}比起來，{a}在{t}的{m}數{rose}了。",
        "{a}（{m}{x}）與{b}（{m}{xb}）。",
        "{t}：{a}{m}{x}；{b}{m}{xb}。",
        "{a}當期{m}的{things}共計{x}。",
        "{a}在{t}一口氣{m}了{x}。",
        "{m}的部分，{a}在{t}有{x}。",
        "若只看{t}，{a}的{m}數是{x}。",
        "{a}的{n}數為{xn}，而{m}數為{x}。",
        "有{x}{things}由{a}{m}。",
        "目前{a}累計{m}{x}。",
        "{t}這段期間{a}{m}了{x}之多。",
        "整體而言，{a}{m}{x}，{b}{xb}。",
    ],
}

SETS = {"development": (DEVELOPMENT, TOPICS), "held out": (HELD_OUT, HELD_OUT_TOPICS)}
