"""Text as terms that can be compared across spellings and across English and Chinese.

No list here needs to be whole. A word that is neither plain nor in the evidence takes its sentence out of the answer,
so a missing word errs towards removing a true sentence. Call a word inert only if it can't make a true sentence false.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

Sort = Literal["inert", "courtesy", "qualifier"]

# What rows are commonly rows of. They say nothing of which row is meant, but may be a row's own name.
KIND_WORDS = """
team group category type kind department region area market branch store shop office product segment channel desk site
location line service support staff data account 團隊 部門 小組 類別 分類 地區 區域 市場 門市 分店 產品 商品 單位 據點
"""
# Grammar, and ways to bring in a figure. Wherever one is put, a true sentence stays true.
INERT = """
a an the this that these those it its itself they their them we our us you your i me my he she his her there here s ve
re m d which who whose whom what when where how why is am are was were be been being has have had having do does did
and or but while whilst whereas though although however then than as also too just even of in on at by for from with
within into between among amongst across during per about around alongside regarding moreover furthermore additionally
nevertheless nonetheless meanwhile versus vs against compare comparison contrast really actually merely mere
specifically namely notably separately roughly approximately exactly precisely respectively altogether overall total
sum indeed simply period goods worth figure number count amount value level volume load workload tally result table
record entry item case thing evidence source query answer summary snapshot breakdown detail information system term
according based show shown see saw seen say said report list log register note find found look turn indicate give gave
given get got gotten make made take took taken come came go went gone stand stood sit sat reach hit post bring brought
hold held put represent manage achieve contribute generate produce performance finish handle deal dealt process receive
attract draw drew pull rack clock notch carry run ran work round interesting interestingly importantly ticket issue
request range span cover consist comprise constitute equivalent involve relate associate observe measure track land
settle welcome host boast experience exist appear happen occur calculate correspond translate mark respective interest
highlight takeaway insight brief basis dataset meantime actual exact grand complete status concern move edge tick inch
point date very quite 不等 很 非常 先 十分 可觀 一共 幾 可見 一口氣 受 進度 收到 卻 者 成為 作為 光是 單是 這邊 邊 吧
呢 嗎 啊 喔 囉 著 給 向 跟 亦 即 便 乃 倒是 反而 反觀 並且 以及 關於 針對 此 該 些 這些 哪 什麼 其實 確實 實際 正 總
左右 之間 介於 的 了 是 為 有 在 於 和 與 及 或 而 但 則 也 共 計 就 約 達 到 至 從 由 自 以 之 其 中 內 裡 間 時 這 那
它 他 她 們 我 你 您 個 件 筆 張 次 項 份 名 位 種 類 數 量 並 且 對 占 佔 來 得 被 把 所 總共 合計 總計 總數 總和 加總
整體 分別 其中 另外 此外 同時 方面 期間 這段 月份 大概 剛好 來到 相比 相較 相對 對比 比較 比起 起來 接著 然後 不過 不僅
然而 雖然 根據 依據 依照 據 資料 數據 顯示 紀錄 記錄 統計 結果 查詢 表 表格 報表 系統 數字 數量 數值 來看 來說 而言 看
論 得知 表現 組 部 處理 情況 狀況 部分 出現 發生 創造 帶來 貢獻 吸引 獲得 取得 擁有 持有 進行 完成 繳出 拿下 錄得 變成
幅 貨品 物品 項目 值得 注意 一提 具體 總體 工單 案件 問題 相關 有關 屬於 涉及 足足 數目 人次 水準 規模 成績 換句話說
簡單 總之 綜合 觀察 發現 指出 換算 計算 接待 迎來 交出 寫下 說 經
"""
# These are harmless in a letter to someone, and mean something else of a table: "947 tickets waiting for a reply".
COURTESIES = """
yes please kindly hi hello dear thank review check confirm let know need attach update fyi good news happy glad pleased
delighted sorry afraid apologise apologize apology unfortunately appreciate understand patience wait question help
assist reply contact touch email message feel free hesitate hope enjoy assure sure want wish remind reminder ask
reference quick quickly choose regard mention friendly gentle sincerely warm shortly promptly duly eye forward progress
tell told like course way moment place done able successful specific well much via onto off upon 請 親愛 先生 小姐 女士
謝謝 感謝 抱歉 不好意思 久等 耐心 等候 等待 放心 安心 留意 參考 見諒 查 確認 通知 告知 提醒 說明 回覆 來信 聯繫 聯絡
歡迎 隨時 任何 疑問 協助 幫 替 高興 好消息 支持 麻煩 以下 如下 好 完畢 祝 愉快 敬請 打擾 這裡 稍候 方便 成功
"""
# Each of these says something of the figure. `qualifiers` has where one may stand.
QUALIFIERS = """
add out nearly almost will would can could may should must might shall ll nor so yet only still again already both each
either all any anything else every other another some such same own over under through throughout since until after
before up down along amid aside beside besides beyond despite including inside near past toward towards unlike whether
because if unless once hence thus therefore otherwise similarly likewise instead plus rather particularly especially
notable noticeably together combined whole entire full alone far clearly now current currently present presently today
yesterday day week month quarter year daily weekly monthly quarterly yearly annual end early earlier later next follow
prior previous latest recent recently ago first second third fourth fifth sixth seventh eighth ninth tenth last final
finally ahead behind above below more less fewer most least many few several lot high higher low lower large larger big
bigger small smaller great greater long longer short shorter top bottom lead led rank busy quiet heavy light common
frequent popular single fall fell fallen better best slight slightly sharp sharply closely steadily modest modestly
marginally narrowly significant significantly substantial substantially considerably comfortably strong strongly solid
healthy impressive clear wide gap pack rest runner suggest reflect remain stay mean perform performer equal distant
narrow main contributor position spot seem relatively fairly somewhat consistently easily barely key subsequently keep
kept to one row time successfully 所有 上月 上個月 上週 上季 去年 前期 先前 之前 本月 這個月 本週 本季 今年 本期 順利
以來 其次 偏 繼 後 前 上 下 會 能 可 要 應 需 讓 使 往 同樣 一樣 仍 仍然 依然 再 儘管 即使 如果 如 若 因 除了 相當 特別
尤其 主要 已經 曾 全 整 另 別 為止 都 各 均 皆 才 僅 只 還 又 已 近 比 較 多 少 高 低 大 小 最 更 第 居 過 將 每 同 當
本 年 月 日 週 周 季 天 度 一 二 三 四 五 六 七 八 九 十 兩 累計 累積 全體 其餘 目前 現在 現有 今天 截至 年度 接近 超過
隨後 之後 不少 不錯 所以 依序 可以 名列 排 創下 締造 維持 保持 單月 最近 最新 明顯 顯著 小幅 略 稍 微 亮眼 尚 位列 緊追
緊接 遠 持續 繼續 期 初 底 末 進一步 代表 意味 等於 站上 突破 逾 不到 不足 未達 差不多 唯一 逐
"""

# Each line is one thing that a column may measure, under its first word.
CONCEPTS = """
not never nothing neither without except excluding null 不 沒 沒有 無 未 尚未 並非 之外 以外
opened open new created raised submitted filed incoming received receive 開立 開啟 新增 新開 新建 建立 開單 開案 受理
    收到 進件 開了 開出
closed close resolved resolve resolution solved fixed completed cleared done finish 結案 關閉 解決 完成 結了 關了
    結掉 已結
pending backlog unresolved waiting 待處理 未結案 未結 積壓 處理中 未解決 尚未解決 尚未結案
revenue sales sale turnover income takings earned earn sold sell 營收 營業額 銷售額 銷售 業績 收入 賣出 售出 賣
cost spend spent spending expense expenditure fee charge 花 費 成本 費用 支出 花費
profit 利潤 獲利 盈餘 毛利
price 價格 單價 售價
pay paid salary wage payment 薪資 薪水 付款 支付 繳納 繳交 繳清 繳費 匯款 已繳 已付
money amount 金額 總額 總價 款項
owe balance due outstanding unpaid payable arrears remainder 餘額 欠款 未付 應付 未繳 應繳 尚欠
stock inventory hand available hold held left 剩 剩下 剩餘 庫存 存貨 現貨 現有 持有
budget target goal plan planned 預算 目標
refund return returned 退款 退貨
order purchase buy bought 訂單 訂購 下單 購買
ship dispatch send sent 出貨 寄出 發貨 寄送
ticket issue request inquiry 工單 案件 問題
unit quantity qty piece pcs 銷量
visit visitor traffic session 來客 造訪 訪客 瀏覽 流量
conversion convert 轉換 轉化
customer client user member subscriber 客戶 顧客 用戶 使用者 會員
people person staff employee employ headcount agent 員工 人數 人員
fault error failure failed fail defect bug incident outage 錯誤 失敗 故障 瑕疵
complaint 客訴 投訴 抱怨
churn 流失
punctual 準時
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
usage use used consume consumption 用量 使用 消耗
box carton 箱 盒
"""
WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
CONCEPTS += "".join(f"{day} 週{n} 周{n} 星期{n} 禮拜{n}\n" for day, n in zip(WEEKDAYS, "一二三四五六日", strict=True))
MONEY = {"revenue", "cost", "profit", "price", "pay", "money", "budget", "refund", "owe"}
# Words that go without saying, given the first.
IMPLIED = {"price": {"cost"}, "cost": {"price"}, "revenue": {"money"}, "stock": {"unit"}, "not": {"no"}}
PEOPLE = {"people", "customer", "visit", "patient", "student", "guest", "passenger", *"人客員生者患民家戶"}
# Whether more of it is better. Of anything else, the evidence can't say.
GOOD = dict.fromkeys(["revenue", "profit", "conversion", "satisfaction"], 1)
GOOD |= dict.fromkeys(["cost", "fault", "complaint", "churn", "delay", "pending"], -1)
# A sentence that names one of these can't be speaking of a column that has another of the same set.
STATES = {"opened", "closed", "pending"}
EXCLUSIVE = [{"opened", "closed"}, {"pending", "closed"}, {"revenue", "cost", "profit"}, {"average", "median"}]

# The ways to write each unit. A sign that several currencies share stands under each.
_CURRENCIES = """USD $ US$ dollar 美元 美金, TWD $ NT$ NTD dollar 元 塊 新台幣 新臺幣 台幣 臺幣, EUR € euro 歐元,
HKD $ HK$ dollar 元 港幣 港元, AUD $ A$ AU$ dollar 澳幣, CAD $ C$ CA$ dollar 加幣, SGD $ S$ dollar 新幣, CHF franc,
GBP £ pound 英鎊, JPY ¥ yen 円 日圓 日元 日幣, CNY ¥ RMB yuan 元 人民幣, KRW ₩ 韓元, INR ₹ rupee, PHP ₱ peso,
THB ฿ baht 泰銖, VND ₫ 越南盾"""
_OTHERS = """second sec 秒, minute mins 分鐘, hour hr h 小時 鐘頭 時數 工時, day 天 日數, week 週 星期, month 個月,
year age 年 歲, kg kilo kilogram 公斤, gram 公克, ton tonne 噸 公噸, lb pound 磅, km kilometre kilometer 公里,
metre meter 公尺, mile 英里, litre liter 公升, GB, MB, kWh, people person 人"""
CURRENCIES = {each.split()[0]: each for each in _CURRENCIES.split(",")}
UNITS = CURRENCIES | {each.split()[0]: each for each in _OTHERS.split(",")}


@lru_cache(4096)
def _stem(word: str) -> str:
    word = re.sub(r"^on.time$", "punctual", word.lower())
    word = re.sub(r"^(?:not|cannot|\w+n['’]t)$", "never", word.lower())  # Or "not" would be the stem of "notes".
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", re.sub("lves$", "lf", word))
    word = re.sub(r"(?<=\w{3})(?:ing|ed)$|(?<=\w[^s])s$", "", word)
    return re.sub(r"(?<=\w\w)e$|(?<=([bglmnpt]))\1$", "", word)


@lru_cache(4096)
def _root(word: str) -> str:
    """The same for "cancelled" and "cancellations", or "shipped" and "shipment"."""
    word = re.sub(r"(?<=\w{4})(?:at|ation|ion|ment|al|l?y)$", "", _stem(word))
    return re.sub(r"(?<=\w{3})(?:e|(?<=([bglmnpt]))\1)$", "", word)


_SORTS: dict[Sort, str] = {"inert": INERT + KIND_WORDS, "courtesy": COURTESIES, "qualifier": QUALIFIERS}
_SPELLED = {word: sort for sort, words in _SORTS.items() for word in words.split()}
_PLAIN = {_stem(word): sort for word, sort in _SPELLED.items()}
_CONCEPT = {_root(word): line.split()[0] for line in re.split(r"\n(?! )", CONCEPTS) for word in line.split()}
_CHINESE = sorted((word for word in {*_PLAIN, *_CONCEPT} if not word.isascii()), key=len, reverse=True)
# Chinese has no spaces, so what is not a known word is taken a character at a time.
_TERM = re.compile(
    rf"{'|'.join(_CHINESE)}|\b[Oo]n[ _-][Tt]ime|[A-Za-z]+n['’]t|"
    r"[\u3400-\u9fff]|[A-Z]{2,}[a-z]\b|[A-Z]+(?![a-z])|[^\W\d_\u3400-\u9fff][^\W\d_A-Z\u3400-\u9fff]*"
)
# What someone is asked to pay is what they owe, and not what they have paid.
_DEMAND = re.compile(
    r"(?i)(?:\b(?:please|kindly|to|must|could you)(?: arrange| make(?: a| the)?)? |(?:請|麻煩)[^，。已]*)$"
)


def _spelled(spelling: str) -> str:
    if spelling.isascii() and spelling[0].isalpha():
        return rf"(?<![a-z]){re.escape(spelling)}" + ("s?(?![a-z])" if spelling.isalpha() else "")
    return re.escape(spelling)


def _any_of(units: dict[str, str]) -> str:
    return "|".join(map(_spelled, sorted(set(" ".join(units.values()).lower().split()), key=len, reverse=True)))


UNIT, CURRENCY = _any_of(UNITS), _any_of(CURRENCIES)


@dataclass(frozen=True)
class Term:
    start: int
    end: int
    text: str
    root: str
    key: str
    sort: Sort | None

    @property
    def is_plain(self) -> bool:
        """Whether it says nothing of which row or column is meant."""
        return self.sort is not None


def terms(text: str) -> Iterator[Term]:
    for found in _TERM.finditer(text):
        root = _root(found[0])
        key = _CONCEPT.get(root, root)
        is_demanded = (key == "pay" or found[0] in ("settle", "remit")) and _DEMAND.search(text, 0, found.start())
        sort = _SPELLED.get(found[0].lower()) or _PLAIN.get(_stem(found[0]))
        yield Term(*found.span(), found[0], root, "owe" if is_demanded else key, sort)


def keys(text: str) -> set[str]:
    return {term.key for term in terms(text)}


KINDS = keys(KIND_WORDS)
AHEAD = keys("budget due forecast projected expected estimate scheduled 預 期限")
PERIODS = keys("day week month quarter year daily weekly monthly annual yesterday ago 年 月 週 季 天")
ANY_ROW = keys("item case record entry row thing ticket result time point query")
SIZES = keys("large big small high low long short heavy light top good great early recent quick key main significant")


def units_in(text: str) -> frozenset[str]:
    """Every unit that the text may be naming."""
    found = {each.lower() for each in re.findall(UNIT, text, re.IGNORECASE)}
    found |= {each.removesuffix("s") for each in found}
    return frozenset(unit for unit, spellings in UNITS.items() if found & set(spellings.lower().split()))
