"""Text as terms that can be compared across spellings and across English and Chinese.

No list here needs to be whole. A word that is neither here nor in the evidence is a stranger, and where a stranger
could be naming a row or a column, the sentence is not kept. So a missing word errs towards removing a true sentence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

# Words that say nothing of which row or column is meant.
PLAIN = """
a an the this that these those it its itself they their them we our us you your i he she his her there here s t which
who whose what when where how is are was were be been being has have had having do does did will would can could may
and or but nor so yet while whereas though although however then than as also too just only even still again both each
either neither all any every other others another some such same own not no yes none of in on at by for from to with
without within into onto over under between among amongst across through throughout during since until after before
per via out off up down about around roughly approximately nearly almost exactly precisely respectively altogether
overall together combined total sum whole entire full alone far well now currently today date time period day week
month quarter year monday tuesday wednesday thursday friday saturday sunday weekday weekend daily weekly monthly
yearly annual end start early late next following follow prior latest recent recently ago first second third fourth
fifth last final finally meanwhile similarly likewise instead notably separately plus versus vs against compared
comparison contrast ahead behind above below more less fewer most least fewest many much few several lot high higher
highest low lower lowest large larger largest big bigger biggest small smaller smallest great greater greatest long
longer longest short shorter shortest top bottom peak lead led leader rank place trail beat exceed busiest quietest
common frequent single rise rose risen grow grew grown increase gain climb jump surge fall fell fallen drop decrease
decline shrank slip plunge dip improve improvement better best worse worst slightly sharply closely steadily good news
point figure number count amount value level volume tally result data table row record entry item case thing one ones
evidence source query answer summary according based show shown see saw seen say said report list log note find found
look indicate suggest give gave given get got make made take took taken come came go went stand stood sit sat reach
hit post bring brought hold held put account represent remain stay mean manage achieve contribute generate produce
finish handle team group category type kind department region area market branch store shop office product segment
channel desk ticket issue request please kindly hi hello dear thanks review check let know need attached update fyi
along alongside amid apart aside beside besides beyond despite except excluding including inside like near outside
past regarding toward towards unlike upon whether because if unless once hence thus therefore moreover furthermore
additionally nevertheless nonetheless otherwise rather quite very really actually already always never ever mainly
mostly merely specifically particularly especially namely should must might shall whom why course
卻 者 成為 作為 繼 後 前 上 下 光是 單是 這邊 那邊 邊 吧 呢 嗎 啊 喔 著 會 能 可 要 應 需 讓 使 給 向 往 跟 同樣 一樣
仍 仍然 依然 再 亦 即 便 乃 倒是 反而 反觀 但是 可是 而且 並且 以及 或是 或者 儘管 即使 如果 若 因 因為 由於 關於 對於
針對 除了 之外 此 該 些 這些 那些 哪 什麼 很 非常 相當 特別 尤其 主要 其實 確實 實際 已經 曾 曾經 正在 總 全 整 另 別
左右 上下 之間 為止 如此 的 了 是 為 有 在 於 和 與 及 或 而 但 則 也 都 各 均 皆 共 計 就 才 僅 只 還 又 已 約 近 達
到 至 從 由 以 比 較 之 其 中 內 裡 間 時 這 那 它 們 我 你 個 件 筆 張 次 項 份 名 位 種 類 數 量 多 少 高 低 大 小
最 更 第 不 沒 無 未 並 且 對 占 佔 居 來 得 過 被 把 將 所 每 同 當 年 月 日 週 周 季 天 度 一 二 三 四 五 六 七 八
九 十 兩 升 降 增 減 漲 跌 總共 一共 共計 合計 總計 累計 總數 總和 加總 整體 全部 所有 全體 分別 各自 其中 其他 其餘
另外 此外 同時 同期 至於 方面 目前 現在 截至 期間 月份 年度 當月 大約 大概 將近 正好 剛好 達到 來到 高達 相比 相較
相對 對比 比較 高於 低於 多於 少於 超過 領先 落後 其次 接著 然後 隨後 之後 不過 然而 雖然 因此 所以 也就是 就是 可見
根據 依據 依照 資料 數據 顯示 紀錄 記錄 統計 結果 查詢 表格 報表 數字 數量 數值 來看 來說 而言 看到 可以 得知 名列
排名 居冠 墊底 上升 下降 增加 減少 成長 增長 下滑 提高 降低 上漲 下跌 衰退 攀升 改善 表現 最佳 團隊 部門 小組 組 部
類別 分類 地區 區域 市場 門市 分店 產品 單位 處理 情況 部分 出現 發生 創下 單月 最近 最新 十分 可觀 明顯 略 稍 工單
案件 問題 請 您好 謝謝 查看 確認 以下 如下 尚 最好 最差
"""

# Each line is one thing that a column may measure, under its first word.
CONCEPTS = """
opened open new created raised submitted filed incoming received receive 開立 開啟 新增 新開 新建 建立 開單 開案 受理
    收到 進件 開了 開出
closed close resolved resolve resolution solved fixed completed cleared done finish 結案 關閉 解決 完成 結了 關了
    結掉 已結
pending backlog outstanding unresolved waiting 待處理 未結案 未結 積壓 處理中 未解決 尚未解決 尚未結案
revenue sales sale turnover income takings earned earn sold sell 營收 營業額 銷售額 銷售 業績 收入 賣出 售出 賣
cost spend spent spending expense expenditure 成本 費用 支出 花費
profit 利潤 獲利 盈餘 毛利
price 價格 單價 售價
pay paid salary wage payment 薪資 薪水 付款
money amount fee balance owe 金額 總額 餘額
budget target goal plan planned 預算 目標
refund return returned 退款 退貨
order 訂單
ticket issue request inquiry 工單 案件 問題
unit quantity qty piece pcs 銷量
visit visitor traffic session 造訪 訪客 瀏覽 流量
conversion convert 轉換 轉化
customer client user member subscriber 客戶 顧客 用戶 使用者 會員
people person staff employee employ headcount agent 員工 人數 人員
fault error failure failed fail defect bug incident outage 錯誤 失敗 故障 瑕疵
complaint 客訴 投訴 抱怨
churn 流失
delay overdue 延遲 逾期
satisfaction csat nps rating score 滿意度 評分 分數
average avg mean 平均
median 中位數
max maximum 最大值
min minimum 最小值
share pct percent percentage proportion rate ratio 占比 佔比 比例 比率 百分比 率
change delta diff difference growth 變化 變動 增減 差額 差距 成長率
earlier previous prev prior before last old 上月 上個月 上週 上季 去年 前期 先前 之前
later current curr after this 本月 這個月 本週 本季 今年 本期
hour hr 小時 時數 工時
minute mins 分鐘
second sec 秒
day 天數 日數
"""
MONEY = {"revenue", "cost", "profit", "price", "pay", "money", "budget", "refund"}
# Whether more of it is better. Of anything else, the evidence can't say.
GOOD = dict.fromkeys(["revenue", "profit", "conversion", "satisfaction"], 1)
GOOD |= dict.fromkeys(["cost", "fault", "complaint", "churn", "delay", "pending"], -1)
# A sentence that names one of these can't be speaking of a column that has another of the same set.
STATES = {"opened", "closed", "pending"}
EXCLUSIVE = [{"opened", "closed"}, {"pending", "closed"}, {"revenue", "cost", "profit"}, {"average", "median"}]

# The ways to write each unit. A sign that several currencies share stands under each.
CURRENCIES = {
    "USD": "$ US$ USD dollar 美元 美金",
    "TWD": "$ NT$ TWD NTD dollar 元 塊 新台幣 新臺幣 台幣 臺幣",
    "HKD": "$ HK$ HKD dollar 元 港幣 港元",
    "AUD": "$ A$ AU$ AUD dollar 澳幣",
    "CAD": "$ C$ CA$ CAD dollar 加幣",
    "SGD": "$ S$ SGD dollar 新幣",
    "EUR": "€ EUR euro 歐元",
    "GBP": "£ GBP pound 英鎊",
    "JPY": "¥ JPY yen 円 日圓 日元 日幣",
    "CNY": "¥ CNY RMB yuan 元 人民幣",
    "KRW": "₩ KRW 韓元",
    "INR": "₹ INR rupee",
    "PHP": "₱ PHP peso",
    "THB": "฿ THB baht 泰銖",
    "VND": "₫ VND 越南盾",
    "CHF": "CHF franc",
}
UNITS = CURRENCIES | {
    "second": "second sec 秒",
    "minute": "minute mins 分鐘",
    "hour": "hour hr h 小時 鐘頭 時數 工時",
    "day": "day 天 日數",
    "week": "week 週 星期",
    "month": "month 個月",
    "year": "year age 年 歲",
    "kg": "kg kilo kilogram 公斤",
    "gram": "gram 公克",
    "ton": "ton tonne 噸 公噸",
    "lb": "lb pound 磅",
    "km": "km kilometre kilometer 公里",
    "metre": "metre meter 公尺",
    "mile": "mile 英里",
    "litre": "litre liter 公升",
    "GB": "GB",
    "MB": "MB",
    "kWh": "kWh",
    "people": "people person 人",
}


def _stem(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word.lower())
    word = re.sub(r"(?<=\w{3})(?:ing|ed)$|(?<=\w[^s])s$", "", word)
    return re.sub(r"(?<=\w\w)e$|(?<=([bgmnpt]))\1$", "", word)


_PLAIN = set(map(_stem, PLAIN.split()))
_CONCEPT = {_stem(word): line.split()[0] for line in re.split(r"\n(?! )", CONCEPTS) for word in line.split()}
_CHINESE = sorted((word for word in {*_PLAIN, *_CONCEPT} if not word.isascii()), key=len, reverse=True)
# Chinese has no spaces, so what is not a known word is taken a character at a time.
_TERM = re.compile(
    rf"{'|'.join(_CHINESE)}|[\u3400-\u9fff]|[A-Z]+(?![a-z])|[^\W\d_\u3400-\u9fff][^\W\d_A-Z\u3400-\u9fff]*"
)


def _spelled(spelling: str) -> str:
    if spelling.isascii() and spelling[0].isalpha():
        return rf"(?<![a-z]){re.escape(spelling)}" + ("s?(?![a-z])" if spelling.isalpha() else "")
    return re.escape(spelling)


_SPELLINGS = {spelling.lower() for spellings in UNITS.values() for spelling in spellings.split()}
UNIT = "|".join(map(_spelled, sorted(_SPELLINGS, key=len, reverse=True)))
CURRENCY = "|".join(
    map(_spelled, sorted({each for row in CURRENCIES.values() for each in row.split()}, key=len, reverse=True))
)


@dataclass(frozen=True)
class Term:
    start: int
    end: int
    text: str
    key: str
    is_plain: bool


def terms(text: str) -> Iterator[Term]:
    for found in _TERM.finditer(text):
        stem = _stem(found[0])
        yield Term(*found.span(), found[0], _CONCEPT.get(stem, stem), stem in _PLAIN)


def keys(text: str) -> set[str]:
    return {term.key for term in terms(text)}


def units_in(text: str) -> frozenset[str]:
    """Every unit that the text may be naming."""
    found = {each.lower() for each in re.findall(UNIT, text, re.IGNORECASE)}
    found |= {each.removesuffix("s") for each in found}
    return frozenset(unit for unit, spellings in UNITS.items() if found & set(spellings.lower().split()))
