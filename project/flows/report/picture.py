"""The chart of an answer as a PNG, which every mail reader shows. `charts` has worked out the places."""

import io
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL.ImageDraw import ImageDraw
    from PIL.ImageFont import FreeTypeFont

WIDTH, MARGIN, LINE, TEXT_SIZE, PLOT_HEIGHT = 1400, 48, 52, 26, 520
# It is drawn this much larger and then reduced, which smooths its lines.
OVERSIZE = 2
INK, MUTED, RULE = "#1c1f26", "#5c6370", "#dfe2e8"
SERIES = ["#3b5bdb", "#c8571b", "#0f8573", "#9a3fb5", MUTED]
# Those of Linux, macOS and Windows that have Chinese, each with the place of its Traditional face in the file.
FONTS = {
    "NotoSansCJK-Regular.ttc": 3,
    "NotoSansCJK-VF.ttc": 3,
    "wqy-microhei.ttc": 0,
    "wqy-zenhei.ttc": 0,
    "STHeiti Light.ttc": 0,
    "msjh.ttc": 0,
    "Arial Unicode.ttf": 0,
    "DejaVuSans.ttf": 0,
}


def png(chart: dict[str, Any], title: str) -> bytes | None:
    """None if this machine has no font for its letters."""
    from PIL import Image, ImageDraw

    names = [bar["label"] for bar in chart.get("bars", [])] + [line["name"] for line in chart.get("lines", [])]
    letters = set(filter(str.isalpha, "".join([title, chart["measure"], *names])))
    if not (font := next((font for font in _fonts() if _has(font, letters)), None)):
        return None
    top = MARGIN + 2 * LINE
    height = top + (LINE * len(names) if "bars" in chart else PLOT_HEIGHT + LINE) + MARGIN
    image = Image.new("RGB", (WIDTH * OVERSIZE, height * OVERSIZE), "white")
    pen = _Pen(ImageDraw.Draw(image), font)
    pen.text(MARGIN, MARGIN, title, room=WIDTH - 2 * MARGIN)
    after = pen.text(MARGIN, MARGIN + LINE * 0.8, chart["measure"], MUTED, room=300)
    if "bars" in chart:
        _bars(pen, chart["bars"], top)
    else:
        _lines(pen, chart, top, MARGIN + after)
    image.reduce(OVERSIZE).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _fonts() -> Iterator[Any]:
    from PIL import ImageFont

    for name, face in FONTS.items():
        with suppress(OSError):
            yield ImageFont.truetype(name, TEXT_SIZE * OVERSIZE, face)
    yield ImageFont.load_default(TEXT_SIZE * OVERSIZE)


def _has(font: "FreeTypeFont", letters: set[str]) -> bool:
    missing = bytes(font.getmask("\U0010fffe"))
    return all(bytes(font.getmask(letter)) != missing for letter in letters)


class _Pen:
    def __init__(self, draw: "ImageDraw", font: "FreeTypeFont") -> None:
        self.draw, self.font = draw, font

    def width(self, text: str) -> float:
        return self.font.getlength(text) / OVERSIZE

    def text(self, x: float, y: float, text: str, colour: str = INK, side: str = "l", room: float = WIDTH) -> float:
        """Returns how wide it came out."""
        text = " ".join(text[:200].split())
        while len(text) > 1 and self.width(text) > room:
            text = text[:-2] + "…"
        self.draw.text((x * OVERSIZE, y * OVERSIZE), text, colour, self.font, f"{side}m")
        return self.width(text)

    def line(self, start: tuple[float, float], end: tuple[float, float], colour: str, thickness: int) -> None:
        self.draw.line([each * OVERSIZE for each in (*start, *end)], colour, thickness * OVERSIZE)

    def dot(self, x: float, y: float, colour: str, radius: int) -> None:
        self.draw.circle((x * OVERSIZE, y * OVERSIZE), radius * OVERSIZE, colour)


def _bars(pen: _Pen, bars: list[dict[str, Any]], top: int) -> None:
    names, values = (min(max(pen.width(bar[key][:200]) for bar in bars), 420) for key in ("label", "value"))
    left = MARGIN + names + 24
    span = WIDTH - MARGIN - values - 24 - left
    for place, bar in enumerate(bars):
        y, start = top + LINE * (place + 0.5), left + span * _share(bar["x"])
        pen.text(MARGIN, y, bar["label"], room=names)
        pen.line((start, y), (start + span * _share(bar["width"]), y), SERIES[bar["is_negative"]], 30)
        pen.text(WIDTH - MARGIN, y, bar["value"], side="r")


def _lines(pen: _Pen, chart: dict[str, Any], top: int, key_at: float) -> None:
    left, right = MARGIN + max(pen.width(text) for text, _y in chart["ticks"]) + 16, WIDTH - MARGIN

    def at(dot: dict[str, str]) -> tuple[float, float]:
        return left + (right - left) * _share(dot["x"]), top + PLOT_HEIGHT * _share(dot["y"])

    for text, share in chart["ticks"]:
        y = top + PLOT_HEIGHT * _share(share)
        pen.line((left, y), (right, y), RULE, 2)
        pen.text(left - 16, y, text, MUTED, "r")
    for (text, share, _anchor), side in zip(chart["times"], "lmr", strict=True):
        pen.text(left + (right - left) * _share(share), top + PLOT_HEIGHT + LINE * 0.7, text, MUTED, side)
    room = (right - key_at) / len(chart["lines"]) - 56
    for line, colour in zip(chart["lines"], SERIES, strict=False):
        for start, end in line["strokes"]:
            pen.line(at(start), at(end), colour, 4)
        for dot in line["dots"]:
            pen.dot(*at(dot), colour, 3 if chart["is_dense"] else 7)
        if line["name"]:
            pen.dot(key_at + 40, MARGIN + LINE * 0.8, colour, 8)
            key_at += 56 + pen.text(key_at + 56, MARGIN + LINE * 0.8, line["name"], room=room)


def _share(percent: str) -> float:
    return float(percent.removesuffix("%")) / 100
