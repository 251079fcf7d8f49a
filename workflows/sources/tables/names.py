"""What a column's name suggests. It counts only where the values could be read in two ways."""

import re

# The first that fits wins: "Amount due" is a quantity, and "Sales date" a date.
SUGGESTIONS = [
    ("quantity", r"\w+ (?:to|per|by) date", r"迄今"),
    ("date", r"date|dt|dob|datum|fecha|ymd|yyyymmdd|birthday|deadline", r"日期|年月日|日付"),
    ("version", r"version|ver", r"版本$|年月$|月份$|^month$"),
    (
        "quantity",
        r"amounts?|price|salary|cost|total|qty|quantity|revenue|sales|balance|count|units|budget|income|fees?|no of",
        r"[金總餘]額|金额|薪|價|价|數量|数量|費用|收入",
    ),
    # In "Code coverage" and "No shows" the word only says what kind of thing is measured.
    ("code", r"(?:id|no|code|sku|ref|zip|postcode|phone)(?: (?:number|num|no))?$", r"[號碼号码]$"),
    # "Due" and "Day" by themselves may as well head amounts.
    ("date", r"due (?:on|by)", r"(?<![每単單])日$|時間"),
]


def suggested_by(name: str) -> str:
    """One of date, version, quantity and code, or nothing."""
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
    words = re.sub(r"(?<=\w{3})(?<!candi)(?<!vali)(?<!consoli)date\b", " date", words)
    for kind, whole_words, parts in SUGGESTIONS:
        if re.search(rf"(?<![a-z])({whole_words})(?![a-z])|{parts}", words):
            return kind
    return ""
