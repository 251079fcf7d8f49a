"""What a piece of guidance repeats from past cases. It will be in everyone's prompts, so it should name no one."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from approvals.learning.cases import Case
from workflows.support.people import User

ADDRESS = re.compile(
    r"[A-Za-z0-9._%+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+|https?://[A-Za-z0-9./?=&%_~+#-]*[A-Za-z0-9/]"
)
FIGURE = re.compile(r"\d(?:[\d,.]|(?<=\d)-(?=\d))*\d")
WORD = re.compile(r"[^\W\d_\u3400-\u9fff]{2,}")
MID_SENTENCE = re.compile(r"(?<=[^.!?:\s\"“‘'(*-]) +([^\W\d_\u3400-\u9fff]{2,})")
SHORT_CHINESE = re.compile(r"[\u3400-\u9fff]{2,4}")
# A family name with its title, or a whole name before a title or a greeting.
TITLED = re.compile(r"([\u3400-\u9fff]{1,3})(先生|小姐|女士|太太|經理|醫師|老師|董事長| ?[，,]? ?您好)")


def repeated(guidance: str, cases: list[Case], reader: User | None) -> list[str]:
    """Each address, name and figure. A capitalised word that most drafts have is the team's own wording, not a name."""
    addresses, figures, lower_case, given = set[str](), set[str](), set[str](), set[str]()
    drafted = Counter[str]()
    for case in cases:
        from_outside = [*_texts(case.input_for(reader)), case.action.label]
        ours = list(_texts([case.draft, case.final, case.reason]))
        whole = "\n".join([*from_outside, *ours])
        addresses |= {each.casefold() for each in ADDRESS.findall(whole)}
        figures |= {each.replace(",", "") for each in FIGURE.findall(whole)}
        lower_case |= {word for word in WORD.findall(ADDRESS.sub("", whole)) if word.islower()}
        given |= {name for text in from_outside for name in _names(text)}
        drafted.update({name for text in ours for name in _names(text)})

    rest = ADDRESS.sub("", guidance)
    in_addresses = {word for each in addresses for word in WORD.findall(each.partition("@")[0])}
    rare = {name for name, count in drafted.items() if count <= max(len(cases) // 2, 1) or name.lower() in in_addresses}
    names = {name for name in given | rare if name.lower() not in lower_case}
    found = [
        *(each for each in ADDRESS.findall(guidance) if each.casefold() in addresses),
        *(each for each in WORD.findall(rest) if each in names),
        *sorted(each for each in names if not WORD.match(each) and each in rest),
        *(each for each in FIGURE.findall(rest) if each.replace(",", "") in figures),
    ]
    return list(dict.fromkeys(found))


def _names(text: str) -> Iterator[str]:
    words = WORD.findall(text := ADDRESS.sub("", text).strip())
    is_only_a_name = len(text.split()) <= 4 and all(word[0].isupper() for word in words)
    yield from (word for word in (words if is_only_a_name else MID_SENTENCE.findall(text)) if word[0].isupper())
    yield from [text] if SHORT_CHINESE.fullmatch(text) else []
    for name, title in TITLED.findall(text):
        yield from [name] * (len(name) > 1) + [name[-1] + title] * ("您好" not in title)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
    elif value is not None:
        yield str(value)[:20_000]
