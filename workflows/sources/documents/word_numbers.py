"""Word's automatic numbers, such as “2.2” and “第三條”. The file holds only the rules, so they are counted here."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
LEVELS = 9


class Numbering:
    """Ask for each paragraph's number once, in the document's order."""

    def __init__(self, numbering: Any, styles: Any) -> None:
        self.styles = {style.get(f"{W}styleId"): style for style in styles.iter(f"{W}style")}
        self.lists = {each.get(f"{W}numId"): each for each in numbering.iter(f"{W}num")}
        self.schemes = {each.get(f"{W}abstractNumId"): each for each in numbering.iter(f"{W}abstractNum")}
        # Lists that share a scheme count on from one another, unless one says that it starts again.
        self.counts: dict[Any, dict[int, int]] = defaultdict(dict)
        self.restarted: set[tuple[str, int]] = set()

    def next(self, paragraph: Any) -> str:
        formats = list(self.formats(paragraph))
        list_id = _first(formats, "pPr/numPr/numId")
        is_gone = any(paragraph.find(_path(f"pPr/rPr/{change}")) is not None for change in ("del", "moveFrom"))
        if list_id not in self.lists or is_gone:
            return ""
        levels, scheme = self._levels(list_id)
        depth = _depth(formats, levels)
        if depth not in levels:
            return ""
        counts = self._count(list_id, levels, self.counts[scheme], depth)
        is_legal = levels[depth].find(f"{W}isLgl") is not None

        def written(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            style = _value(levels.get(at), "numFmt")
            return write(counts.get(at, 1), "decimal" if is_legal else style)

        if _value(levels[depth], "numFmt") == "bullet":
            return ""
        return re.sub(r"%([1-9])", written, _value(levels[depth], "lvlText")[:200])

    def _count(self, list_id: str, levels: dict[int, Any], counts: dict[int, int], depth: int) -> dict[int, int]:
        overrides = {_whole(each.get(f"{W}ilvl")): each for each in self.lists[list_id].iter(f"{W}lvlOverride")}
        for at in range(depth + 1):
            restart = _value(overrides.get(at), "startOverride")
            if at not in counts or (restart and (list_id, at) not in self.restarted):
                counts[at] = _whole(restart or _value(levels.get(at), "start"))
            elif at == depth:
                counts[at] += 1
            self.restarted.add((list_id, at))
        for deeper in range(depth + 1, LEVELS):
            # By default a level starts again after any above it.
            if depth < _whole(_value(levels.get(deeper), "lvlRestart") or str(deeper)):
                counts.pop(deeper, None)
        return counts

    def formats(self, paragraph: Any) -> Iterator[Any]:
        """The paragraph, its style, and the styles that that is based on."""
        yield paragraph
        name, seen = _value(paragraph, "pPr/pStyle"), set()
        while name in self.styles and name not in seen:
            seen.add(name)
            yield self.styles[name]
            name = _value(self.styles[name], "basedOn")

    def _levels(self, list_id: str) -> tuple[dict[int, Any], Any]:
        scheme = self.schemes.get(_value(self.lists[list_id], "abstractNumId"))
        if linked := _value(self.styles.get(_value(scheme, "numStyleLink")), "pPr/numPr/numId"):
            scheme = self.schemes.get(_value(self.lists.get(linked), "abstractNumId"))
        holders = [each for each in (scheme, self.lists[list_id]) if each is not None]
        return {_whole(level.get(f"{W}ilvl")): level for each in holders for level in each.iter(f"{W}lvl")}, scheme


def _depth(formats: list[Any], levels: dict[int, Any]) -> int:
    by_style = {name: at for at, level in levels.items() if (name := _value(level, "pStyle"))}
    for each in formats:
        if (name := each.get(f"{W}styleId")) in by_style:
            return by_style[name]
        if stated := _value(each, "pPr/numPr/ilvl"):
            return min(_whole(stated), LEVELS)
    return 0


def _path(names: str) -> str:
    return "/".join(W + name for name in names.split("/"))


def _value(element: Any, names: str) -> str:
    found = None if element is None else element.find(_path(names))
    return "" if found is None else found.get(f"{W}val", "")


def _first(elements: list[Any], names: str) -> str:
    return next(filter(None, (_value(each, names) for each in elements)), "")


def _whole(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else 0


def write(number: int, style: str) -> str:
    """In one of Word's styles of number. A style that is not known here is written in digits."""
    if style in ("none", "bullet"):
        return ""
    return STYLES.get(style, str)(number) if 0 < number < 4000 else str(number)


def _roman(number: int) -> str:
    text = ""
    for one, five, ten in ("IVX", "XLC", "CDM", "M  "):
        number, digit = divmod(number, 10)
        text = {4: one + five, 9: one + ten}.get(digit, five * (digit // 5) + one * (digit % 5)) + text
    return text


def _letters(number: int) -> str:
    """After Z come AA, BB and so on."""
    rounds, at = divmod(number - 1, 26)
    return chr(ord("A") + at) * (rounds + 1)


def _counted(number: int, digits: str = "零一二三四五六七八九", units: str = "千百十") -> str:
    places = zip(map(int, f"{number:04}"), [*units, ""], strict=True)
    text = "".join(digits[digit] + unit if digit else digits[0] for digit, unit in places)
    return re.sub("^一十", "十", re.sub("零+", "零", text).strip("零"))


def _digits(digits: str) -> Callable[[int], str]:
    return lambda number: "".join(digits[int(digit)] for digit in str(number))


def _series(signs: str) -> Callable[[int], str]:
    return lambda number: signs[number - 1] if number <= len(signs) else str(number)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


STYLES: dict[str, Callable[[int], str]] = {
    "decimalZero": "{:02}".format,
    "upperRoman": _roman,
    "lowerRoman": lambda number: _roman(number).lower(),
    "upperLetter": _letters,
    "lowerLetter": lambda number: _letters(number).lower(),
    "ordinal": _ordinal,
    **dict.fromkeys(("taiwaneseCountingThousand", "chineseCountingThousand", "japaneseCounting"), _counted),
    **dict.fromkeys(
        ("taiwaneseCounting", "chineseCounting"),
        lambda number: _counted(number) if number < 100 else _digits("〇一二三四五六七八九")(number),
    ),
    **dict.fromkeys(("ideographDigital", "taiwaneseDigital"), _digits("〇一二三四五六七八九")),
    **dict.fromkeys(("decimalFullWidth", "decimalFullWidth2"), _digits("０１２３４５６７８９")),
    "ideographLegalTraditional": lambda number: _counted(number, "零壹貳參肆伍陸柒捌玖", "仟佰拾"),
    "chineseLegalSimplified": lambda number: _counted(number, "零壹贰叁肆伍陆柒捌玖", "仟佰拾"),
    "ideographTraditional": _series("甲乙丙丁戊己庚辛壬癸"),
    "ideographZodiac": _series("子丑寅卯辰巳午未申酉戌亥"),
    **dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), _series("①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳")),
}
