"""Import, query and search at two sizes, on generated files. Exits with 1 if a target is missed.

Run it as `python -m benchmarks.sources`. Imports go through the `sources add` command, start-up included. Queries and
searches are timed in a process that stays up, as a worker does.
"""

import csv
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ROWS, PAGES = 1_000_000, 10_000
GROUP_BY = "SELECT region, category, count(*), sum(amount) FROM {} GROUP BY ALL"
# Ten times the input may cost this many times as much.
GROWTH = 12


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass
class Figure:
    name: str
    small: float
    large: float
    target: float | None = None

    @property
    def holds(self) -> bool:
        return self.large <= self.small * GROWTH and (self.target is None or self.large < self.target)

    def __str__(self) -> str:
        target = f"under {self.target:g}" if self.target else ""
        cells = [self.name, f"{self.small:.1f}", f"{self.large:.1f}", f"{self.large / self.small:.1f}×", target]
        return f"| {' | '.join(cells)} | {'yes' if self.holds else 'NO'} |"


def write_table(path: Path, rows: int) -> None:
    """An export as people save it: codes with zeros, ROC dates, thousands separators, percentages, free text."""
    chance = random.Random(1)
    days = [f"{day.year - 1911}/{day:%m/%d}" for day in (date(2022, 1, 1) + timedelta(n) for n in range(1000))]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "code", "day", "region", "category", "quantity", "amount", "discount", "note"])
        writer.writerows(
            [
                number,
                f"{chance.randrange(99_999):05}",
                chance.choice(days),
                chance.choice(["臺北", "新北", "臺中", "臺南", "高雄"]),
                f"Category {chance.randrange(40)}",
                chance.randrange(1, 500),
                f"{chance.randrange(10**7) / 100:,.2f}",
                f"{chance.randrange(30)}%",
                f"Ticket {chance.randrange(10**9):x} raised by phone",
            ]
            for number in range(1, rows + 1)
        )


def write_document(path: Path, pages: int) -> list[tuple[str, int]]:
    """Pages of 400 words or 700 Chinese characters, in Zipf's proportions. Returns phrases with their pages."""
    chance = random.Random(2)
    english = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(3, 9))) + " " for _ in range(30_000)]
    chinese = [chr(0x4E00 + number) for number in range(4_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(english) + 1)))
    phrases = []
    with path.open("w", encoding="utf-8") as file:
        for page in range(1, pages + 1):
            words, length, stop = (english, 20, ". ") if page % 2 else (chinese, 35, "。")
            sentences = [chance.choices(words, cum_weights=weights[: len(words)], k=length) for _ in range(20)]
            paragraphs = [stop.join(map("".join, sentences[at : at + 5])) for at in range(0, 20, 5)]
            file.write("\n\n".join(paragraphs) + "\f")
            phrases.append(("".join(sentences[7][:12]), page))
    return chance.sample(phrases, 40)


def command(*arguments: object) -> Cost:
    started = time.perf_counter()
    line = [sys.executable, ROOT / "manage.py", "sources", *arguments]
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        complaint = process.stderr.read().decode()
        _pid, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(complaint)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e6)


def median_milliseconds(call: Callable[..., None], cases: Iterable[tuple]) -> float:
    times = []
    for case in cases:
        started = time.perf_counter()
        call(*case)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000


def measure_table(folder: Path, rows: int) -> tuple[Cost, float]:
    from workflows.sources.lookups.queries import run_query

    def group() -> None:
        groups = run_query(None, GROUP_BY.format(f"rows_{rows}"), warn=print).result["rows"]
        assert sum(group[2] for group in groups) == rows

    write_table(folder / "table.csv", rows)
    return command("add", folder / "table.csv", "--name", f"rows_{rows}"), median_milliseconds(group, [()] * 15)


def measure_document(folder: Path, pages: int) -> tuple[Cost, float]:
    from workflows.sources.lookups.searches import run_search

    def search(phrase: str, page: int) -> None:
        assert run_search(None, phrase, warn=print, sources=[f"pages_{pages}"]).result["hits"][0]["page"] == page

    phrases = write_document(folder / "document.txt", pages)
    return command("add", folder / "document.txt", "--name", f"pages_{pages}"), median_milliseconds(search, phrases)


def main() -> int:
    import django

    with tempfile.TemporaryDirectory(prefix="countersign-bench-") as name:
        os.environ.update(
            COUNTERSIGN_HOME=name, DATABASE_URL="", REDIS_URL="", DJANGO_SETTINGS_MODULE="project.settings"
        )
        command("list")
        django.setup()
        (few, few_ms), (many, many_ms) = (measure_table(Path(name), rows) for rows in (ROWS // 10, ROWS))
        (thin, thin_ms), (thick, thick_ms) = (measure_document(Path(name), pages) for pages in (PAGES // 10, PAGES))
    figures = [
        Figure(f"Import {ROWS:,} rows, s", few.seconds, many.seconds, 15),
        Figure("Its CPU time, s", few.cpu_seconds, many.cpu_seconds),
        Figure("Its peak memory, MB", few.megabytes, many.megabytes, 1000),
        Figure("Group them, median ms", few_ms, many_ms, 200),
        Figure(f"Import {PAGES:,} pages, s", thin.seconds, thick.seconds),
        Figure("Its CPU time, s", thin.cpu_seconds, thick.cpu_seconds),
        Figure("Its peak memory, MB", thin.megabytes, thick.megabytes),
        Figure("Search them, median ms", thin_ms, thick_ms, 100),
    ]
    print("| Sources | A tenth | Full size | Growth | Target | Holds |", "|---" * 6 + "|", *figures, sep="\n")
    return 0 if all(figure.holds for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
