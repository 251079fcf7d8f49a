"""Telling a reply that only announces a plan from an answer, by its wording in English or Chinese.

A wrong guess costs one more turn, in which Claude is asked to act or to give its answer.
"""

import re

# Anything longer has something to say, whatever it promises at the end.
LONGEST_PLAN = 600
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？\n]")
INTENT = re.compile(
    r"\b(?:I['’]ll|I (?:will|shall|plan to|need to)|I(?:['’]m| am) (?:now )?(?:going|about) to|let(?:['’]s| me)"
    r"|my plan)\b(?! (?:know|not|be)\b)"
    r"|(?:我|我們)(?:現在|接下來|這就|馬上)?(?:將|會|要|先|來|去|打算|需要)|讓我(?!知道)|(?:接下來|首先|然後)[，,]?我",
    re.IGNORECASE,
)
OFFER = re.compile(r"\b(?:if|unless|once you)\b|如果|如需|若|[?？]$", re.IGNORECASE)
LIST_ITEM = re.compile(r"^\s*(?:[-*•]|\d+[.)、])\s*\S.*$", re.MULTILINE)


def only_announces(text: str) -> bool:
    """Whether it is short and, apart from any list of steps, ends by saying what it is about to do."""
    sentences = [part.strip() for part in SENTENCE_END.split(LIST_ITEM.sub("", text)) if part.strip()]
    last = sentences[-1] if sentences else ""
    return len(text) <= LONGEST_PLAN and bool(INTENT.search(last)) and not OFFER.search(last)
