"""How many false sentences Ask's figure check removes, and how many true ones it keeps.

    python -m benchmarks.figure_check [--rounds N] [--show]

A phrasing is filled in from a random table, which gives a true sentence. One thing in it is then changed, which gives a
false one, since no two cells of the table are equal.
"""

import argparse
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import django

from benchmarks import phrasings
from benchmarks.phrasings import Language, Topic

if TYPE_CHECKING:
    from project.flows.ask.checker.facts import Facts


@dataclass(frozen=True)
class Case:
    language: str
    fault: str
    text: str
    is_kept: bool
    untraced: list[str]

    @property
    def is_right(self) -> bool:
        return self.is_kept != bool(self.fault)


def cases(chosen: dict[str, list[str]], topics: list[Topic], rounds: int, seed: int = 0) -> Iterator[Case]:
    from project.flows.ask.checker.figure_check import trace  # Only once Django is set up.

    chance = random.Random(seed)
    for name, language in phrasings.LANGUAGES.items():
        for phrasing in chosen[name] * rounds:
            topic = chance.choice([each for each in topics if each.language == name])
            facts, slots, faults = _scene(chance, language, topic, phrasing)
            for fault, changed in {"": {}, **faults}.items():
                text = phrasing.format(**slots | changed)
                text = text.strip()[0].upper() + text.strip()[1:]
                traced = trace(text, facts)
                yield Case(name, fault, text, traced.text == text, traced.untraced)


def _scene(
    chance: random.Random, language: Language, topic: Topic, phrasing: str
) -> tuple["Facts", dict[str, str], dict[str, dict[str, str]]]:
    """A table, the slots that make the phrasing true of it, and for each kind of fault the slots that make it false."""
    used = set(re.findall(r"{(\w+)}", phrasing))
    *labels, absent = chance.sample(topic.labels, chance.randint(3, len(topic.labels)))
    *times, never = chance.choice(language.calendars) if used & {"t", "u"} else [("", "")] * 2
    places = [(label, cell, measure) for label in labels for cell, _said in times for measure in (0, 1)]
    low = chance.choice([11, 200, 3000])
    values = dict(zip(places, chance.sample(range(low, low * 9), len(places)), strict=True))

    m, (t, t_said), (u, u_said) = chance.randrange(2), times[-1], times[max(len(times) - 2, 0)]
    ranked = sorted(labels, key=lambda label: values[label, t, m])
    is_top = chance.random() < 0.7
    a = ranked[-1 if is_top else 0]
    b = chance.choice([label for label in labels if label != a])
    rose = values[a, t, m] > values[a, u, m]
    cells = {"x": (a, t, m), "xn": (a, t, 1 - m), "xb": (b, t, m), "xu": (a, u, m)}
    words = [chance.choice(each) for each in topic.words]

    def written(value: int) -> str:
        return language.amount.format(value, topic.counted)

    slots = {name: written(values[cell]) for name, cell in cells.items()} | {
        "a": a,
        "b": b,
        "t": t_said,
        "u": u_said,
        "m": words[m],
        "n": words[1 - m],
        "things": topic.things,
        "most": language.most[is_top],
        "highest": language.highest[is_top],
        "more": language.more[is_top],
        "rose": language.rose[rose],
    }
    figure = chance.choice(sorted(used & cells.keys()) or [""])
    label, time, measure = cells.get(figure, cells["x"])
    others = [each for each in labels if each != label]
    faults = {
        "other column's figure": {figure: written(values[label, time, 1 - measure])},
        "other row's figure": {figure: written(values[chance.choice(others), time, measure])},
        "figure in no cell": {figure: written(low * 9 + chance.randrange(low))},
        "invented unit": {figure: chance.choice(language.units).format(values[label, time, measure])},
        "label in no row": {chance.choice(sorted(used & {"a", "b"})): absent},
    }
    if t != u:
        faults["other period's figure"] = {figure: written(values[label, u if time == t else t, measure])}
        faults["period in no row"] = {"t": never[1]}
    for name, pair, truth in [
        ("most", language.most, is_top),
        ("highest", language.highest, is_top),
        ("more", language.more, is_top),
        ("rose", language.rose, rose),
    ]:
        faults[f"wrong “{name}”"] = {name: pair[not truth]}
    if topic.is_neutral:
        faults |= {"“best”": {"highest": language.best}, "“improved”": {"rose": language.improved}}
    rows = [
        [label, *filter(None, [cell]), *(values[label, cell, each] for each in (0, 1))]
        for label in labels
        for cell, _said in times
    ]
    columns = [name for place, name in enumerate(topic.columns) if place != 1 or len(rows[0]) == 4]
    facts = facts_of(topic.table, columns, rows)
    return facts, slots, {fault: changed for fault, changed in faults.items() if changed.keys() <= used}


def facts_of(
    table: str,
    columns: list[str],
    rows: list[list[Any]],
    sql: str = "",
    units: dict[str, str] | None = None,
    asked: str = "",
) -> "Facts":
    from project.flows.ask.checker.facts import gather
    from project.flows.ask.records import Finding, Part
    from workflows import Evidence

    types = [{str: "VARCHAR", int: "BIGINT"}.get(type(cell), "DOUBLE") for cell in rows[0]]
    result = {"columns": columns, "types": types, "rows": rows, "truncated": False, "tables": {table: columns}}
    query = sql or f"SELECT {', '.join(columns)} FROM {table}"
    evidence = Evidence(query=query, source=table, url="/rows", result=result)
    finding = Finding(Part(id="p", question="?", needs="data"), "verified", evidence=evidence, units=units or {})
    return gather([finding], asked=asked)


def report(name: str, found: list[Case], shows_each: bool) -> None:
    counts = Counter((each.language, bool(each.fault), each.is_right) for each in found)
    for language in phrasings.LANGUAGES:
        for is_false, outcome in ((True, "false removed"), (False, "true kept")):
            right, wrong = counts[language, is_false, True], counts[language, is_false, False]
            print(f"{name}, {language}, {outcome}: {right:,} of {right + wrong:,} ({right / (right + wrong):.1%})")
    for each in (each for each in found if shows_each and not each.is_right):
        print(f"    {each.fault or 'true'}: {each.text}", *each.untraced)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help="tables for each phrasing")
    parser.add_argument("--show", action="store_true", help="print each sentence that was judged wrongly")
    options = parser.parse_args()
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    django.setup()
    for name, (chosen, topics) in phrasings.SETS.items():
        report(name, list(cases(chosen, topics, options.rounds)), options.show)


if __name__ == "__main__":
    main()
