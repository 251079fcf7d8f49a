"""What a sentence says of one result: the labels, dates and columns that it names, and the figure for each."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

from project.flows.ask.checker import figures, vocabulary
from project.flows.ask.checker.figures import Figure
from project.flows.ask.checker.grids import MEASURE, TIME, Grid, Naming

# In a sentence's outline, each figure, label, date and column's name is a run of one of these.
F, L, T, M = "\x01", "\x02", "\x03", "\x04"

MAJOR_BREAK = re.compile(
    r"; |；|,? (?:but|while|whereas|though|although) |,? before (?=\w+ing)|, (?:and|then) |，[而但]"
)
BREAK = re.compile(
    rf"{MAJOR_BREAK.pattern}|, |[，、]| (?:and|followed by|after|as well as) | [-–—] |—|[和與及而]|\)|\((?=[^)]*{F})"
)
LISTED = re.compile(r"(?: ?[^\x01-\x04 ,，]{0,10})?(?:,? (?:and|or) | ?[、和與及] ?)[ A-Z$]{0,4}")
COMPARED = (
    r"than|ahead of|behind|above|below|beat\w*|exceed\w*|trail\w*|out(?:pac|perform|number|s[eo]l)\w+|versus|vs\.?"
    r"|against|compared (?:with|to)|[高低多少大小優次]於|超過|領先|落後|不[如及]|(?<![占佔分])[比較](?![例率重較])"
)
BEFORE_A_RIVAL = re.compile(
    rf"(?i)(?:{COMPARED})(?:[ 的在於]|\b(?:in|on|the|for|did|its?|their|they|that of|was|were)\b)*$"
)
# "Over budget" and "met its target" compare another column with these.
LIMITS = r"(?:budget|target|plan|goal|quota|limit|目標|預算)"
PAST, SHORT_OF = r"(?:\b(?:over|met|hit|reached|achieved)|超出|達成|達到)", r"\b(?:under|within)"
THE = rf"(?: its| their| the)?(?: {F}+)? ?"
BEFORE_A_LIMIT = re.compile(rf"(?i)(?:{PAST}|{SHORT_OF}){THE}$")
BEFORE_ANOTHER = re.compile(rf"(?i)(?:{COMPARED})(?: the| just| only)? ?$")
BEFORE_AN_EARLIER = re.compile(rf"(?i)(?:\bfrom|[從由自])(?:[ {T}{L}的份]|['’]s|just|about|around|an? \w+ of)*$")
BEFORE_A_WHOLE = re.compile(
    rf"(?i){F}[^,;，；]*\bof (?:the |its |their |all |a total of |{L}+['’]s )?$|^(?:out )?of (?:the|its) $"
)
ANOTHER_TIME = re.compile(
    r"(?i)\b(?:(previous|prior|preceding|earlier|before)|next|following|later)\b|(前一?[個天週季年月期]|上個?[月週季期])|[隔次][月日天週年]"
)
GENERIC = vocabulary.keys("total number count amount value ticket day week month quarter year with from 數量 總數 合計")
# Plain words for these may still be naming a column.
HINTS = {"earlier", "later", "money", "ticket", "closed", "stock", "people"}
PRONOUN = re.compile(
    r"(?i)^(?:(?:that|this) (?:is|was)\b|這)"
    r"|\b(?:it|its|they|their|he|she|his|her|(?:that|this|the) team)\b|該|它|其(?![他餘次])|[他她]們?"
)
NEGATED = re.compile(r"(?i)(?:\b(?:not|never|no)|n['’]t)(?: \S+){0,2} $|(?:[不沒未非][有是]?|並非)$")
ADDRESSED = re.compile(r"(?i)\b(?:you|your|please)\b|[您你請]")
SAME_TIME = re.compile(r"(?i)\b(?:that|same) (?:day|week|month|quarter|year)\b|[當同該][月日天週季年期]")


class Sentence:
    """`found` has its labels and dates. `last` is the sentence that stands before it, or its heading."""

    def __init__(
        self, text: str, grid: Grid, found: Sequence[Naming], stated: Sequence[Figure], last: "Sentence | None"
    ) -> None:
        self.grid, self.figures = grid, stated
        if any(each.axis == TIME for each in found):  # Then "shipped" names the column `shipped_on`, not the status.
            found = [each for each in found if not grid.date_columns(text[each.start : each.end])]
        marks = [(*each.extent, F) for each in stated] + [(n.start, n.end, T if n.axis == TIME else L) for n in found]
        for start, end, mark in marks:
            text = text[:start] + mark * (end - start) + text[end:]
        self.text = text
        # The character after a figure is its measure word, such as 件 or 本.
        counters = {found.end() for found in re.finditer(rf"{F} ?(?=[^ -~])", text)}
        self.terms = [
            replace(term, sort="inert") if term.start in counters and term.key == term.text else term
            for term in vocabulary.terms(text)
        ]
        verbs = {place for found in re.finditer(rf"{PAST}(?={LIMITS})", text) for place in range(*found.span())}
        measures = [each for each in self._measures() if each.start not in verbs]
        for each in (each for each in measures if not each.is_weak and text[each.start] != F):
            if not re.fullmatch(LIMITS, text[each.start : each.end]):
                text = text[: each.start] + M * (each.end - each.start) + text[each.end :]
        self.outline = text
        found = sorted([*found, *measures], key=lambda each: each.start)
        self.namings = [replace(each, is_rival=self._is_a_rival(each)) for each in found]
        for place in range(1, len(self.namings)):  # "More than Login and Shipping" has two rivals.
            one, two = self.namings[place - 1 : place + 1]
            is_listed = one.axis == two.axis and re.fullmatch(" and | or | ?[和與及、] ?", text[one.end : two.start])
            if one.is_rival and is_listed and not self.figures_in(range(two.end, len(text))):
                self.namings[place] = replace(two, is_rival=True)
        self._join_times()
        # "It" and "that month" mean the first thing named on each axis.
        subjects = {each.axis: each for each in reversed([*last.namings, *last.earlier])} if last else {}
        self.earlier: list[Naming] = [
            each
            for axis, each in subjects.items()
            if (last and last.text.rstrip().endswith(":"))
            or (axis != MEASURE and (SAME_TIME if axis == TIME else PRONOUN).search(self.text))
        ]

    def _is_a_rival(self, naming: Naming) -> bool:
        before = self.text[: naming.start]
        is_a_limit = re.fullmatch(LIMITS, self.text[naming.start : naming.end]) and BEFORE_A_LIMIT.search(before)
        return bool(BEFORE_A_RIVAL.search(before) or is_a_limit)

    def _measures(self) -> Iterator[Naming]:
        """A column is named by its whole name, or by any word that its name, or else its SQL, has."""
        measures, found = list(self.grid.measures.values()), []
        for term in self.terms:
            names = {each.name for each in measures if term.key in each.words}
            names = names or {each.name for each in measures if term.key in each.made_of}
            tells_apart = 0 < len(names) < max(len(measures), 2)
            # A plain word names a column that is spelled with it, such as `calls_answered`.
            is_spelled = len(term.text.encode()) > 3 and any(term.text.lower() in name.lower() for name in names)
            is_loose = term.is_plain and not is_spelled and term.key != "opened"
            if tells_apart and (not is_loose or term.key in HINTS):
                is_weak = is_loose or term.key in GENERIC | self.grid.topic
                found.append(Naming(term.start, term.end, MEASURE, frozenset(names), is_weak=is_weak))
        for each in measures:
            spelled = re.escape(each.name.replace("_", " ").strip())
            if len(each.words) > 1:
                for whole in re.finditer(rf"(?i)(?<![a-z]){spelled}(?![a-z])", self.text.replace("_", " ")):
                    found.append(Naming(*whole.span(), MEASURE, frozenset([each.name])))
        last = None
        for naming in sorted(found, key=lambda each: (each.start, -each.end)):
            if last and not self.text[last.end : naming.start].strip(" -_的") and last.values & naming.values:
                shared, is_weak = last.values & naming.values, last.is_weak and naming.is_weak
                last = Naming(last.start, max(last.end, naming.end), MEASURE, shared, is_weak=is_weak)
            elif not last or naming.start >= last.end:
                yield from filter(None, [last])
                last = naming
        yield from filter(None, [last])

    def _join_times(self) -> None:
        """In "October, the first month of Q4" and "in 2026, March", the wider date only places the narrower."""
        times = self.on(TIME)
        for wide in times:
            outer, clause = next(iter(wide.values)), self.clause(wide.start)
            within = (each for each in times if all(day.agrees_with(outer) for day in each.values))
            inner = {each.start: each.values for each in within if all(day.grain > outer.grain for day in each.values)}
            is_alone = [next(iter(each.values)).grain for each in times].count(outer.grain) == 1
            if inner and is_alone and (not self.figures_in(clause) or any(start in clause for start in inner)):
                placed = {at: frozenset(day._replace(year=day.year or outer.year) for day in inner[at]) for at in inner}
                kept = (each for each in self.namings if each.start != wide.start)
                self.namings = [replace(each, values=placed.get(each.start, each.values)) for each in kept]

    def on(self, axis: str) -> list[Naming]:
        return [each for each in self.namings if each.axis == axis]

    @property
    def on_rows(self) -> list[Naming]:
        return [each for each in self.namings if each.axis != MEASURE]

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(each.axis for each in [*self.namings, *self.earlier]))

    @cached_property
    def _breaks(self) -> list[int]:
        """Where clauses begin. "Billing and Login" and "25 and 12" are lists, within one."""
        runs = list(re.finditer(r"([\x01-\x04])\1*", self.outline))
        lists = [
            range(one.end(), two.start())
            for one, two in pairwise(runs)
            if one[1] == two[1]
            and (
                LISTED.fullmatch(gap := self.outline[one.end() : two.start()])
                or (gap == ", " and (one[1] != F or re.match(rf"(?:, {F}+)*,? and {F}", self.outline[two.end() :])))
            )
        ]
        breaks = [0]
        for found in BREAK.finditer(self.outline):
            # A bracket divides only what has a figure: "Billing (25) leads", but not "Billing (March) has 25".
            since = self.outline.rfind("(", 0, found.start()) if found[0] == ")" else breaks[-1]
            is_idle = found[0] in "()" and F not in self.outline[since : found.start()]
            if not (is_idle or any(found.start() in gap for gap in lists)):
                breaks.append(found.end())
        return breaks

    def clause(self, place: int) -> range:
        return _around([*self._breaks, len(self.text) + 1], place)

    def statement(self, place: int) -> range:
        """The clauses between two breaks such as "while" or a semicolon."""
        breaks = (each.end() for each in MAJOR_BREAK.finditer(self.outline) if each.end() in self._breaks)
        return _around([0, *breaks, len(self.text) + 1], place)

    def reach(self, figure: Figure) -> range:
        """Its clause, and the clauses without a figure that lead up to it."""
        earlier = self.figures_in(range(self.clause(figure.start).start))
        return range(self.clause(earlier[-1].start).stop if earlier else 0, self.clause(figure.start).stop)

    def figures_in(self, stretch: range) -> list[Figure]:
        return [each for each in self.figures if each.start in stretch]

    def is_earlier(self, figure: Figure) -> bool:
        """As in "up from 20", but not "$900 from 20 orders"."""
        is_source = any(
            each.unit and not (each.is_change or figure.unit) for each in self.figures_in(range(figure.end))
        )
        return not is_source and bool(BEFORE_AN_EARLIER.search(self.text[: figure.extent[0]]))

    def is_another(self, figure: Figure) -> bool:
        """As in "against 12": of some other row or column, which may go unnamed."""
        return bool(BEFORE_ANOTHER.search(self.text[: figure.extent[0]]))

    def is_whole(self, figure: Figure) -> bool:
        """As in "25 of the 29" and "29 件中"."""
        before, after = self.text[self.clause(figure.start).start : figure.extent[0]], self.text[figure.extent[1] :]
        return bool(BEFORE_A_WHOLE.search(before) or re.match(r" ?\w{0,3}?(?<!其)[中裡]", after))

    def time_shift(self, figure: Figure) -> int:
        """-1 or 1 if the figure is said to be of an earlier or a later time than the one named."""
        clause = self.clause(figure.start)
        if self.is_earlier(figure):
            return -1
        since = max([clause.start, *(each.end for each in self.figures_in(range(figure.start)))])
        found = ANOTHER_TIME.search(self.text[since : clause.stop])
        is_last = figure == self.figures_in(clause)[-1]
        return 0 if not (found and is_last and figure != self.figures[0]) else -1 if found[1] or found[2] else 1

    def said(self, place: Figure | range) -> dict[str, list[Naming]]:
        return {axis: namings for axis in self.axes if (namings := self.said_of(place, axis)[0])}

    def said_of(self, place: Figure | range, axis: str) -> tuple[list[Naming], bool]:
        """What the sentence names on this axis for a figure or a word, and whether its own clause does."""
        figure = place if isinstance(place, Figure) else None
        at = range(*place.extent) if isinstance(place, Figure) else place
        clause = self.clause(at.start)
        peers = self.figures_in(clause) if figure else []
        here = self._within(clause, axis)
        if figure and len(here) == len(peers) > 1:
            # In "20 of 31 students passed", the first name is the whole's.
            is_crossed = axis == MEASURE and self.is_whole(peers[-1]) and here[0].start > peers[-1].start
            return [(here[::-1] if is_crossed else here)[peers.index(figure)]], True
        if usable := [each for each in here if self._may_go_with(each, figure, peers)]:
            return self._chosen(usable, at), True
        if figure and axis == TIME and self.is_earlier(figure) and here:
            return self._chosen(here, at), False
        found, is_paired = self._inherited(clause, axis, figure, peers)
        return found or [each for each in self.earlier if each.axis == axis], is_paired

    def _within(self, clause: range, axis: str) -> list[Naming]:
        found = [each for each in self.on(axis) if each.start in clause]
        # In "spent $900 across 20 orders", each figure has its own, and even a weak one counts.
        ends = [each.extent[1] + 1 for each in self.figures_in(clause)]
        found = [
            each for each in found if not each.is_weak or (len(found) == len(ends) and each.start in ends)
        ] or found
        # In "15 deliveries were late", the count of all rows only says what is counted.
        wholes = {each.name for each in self.grid.measures.values() if each.counts_rows}
        parts = {each.name for each in self.grid.measures.values() if each.is_whole and not each.units} - wholes
        is_of_a_part = len(self.figures_in(clause)) < 2 and any(each.values <= parts for each in found)
        return [each for each in found if not (is_of_a_part and each.values <= wholes and not each.is_rival)]

    def _may_go_with(self, naming: Naming, figure: Figure | None, peers: list[Figure]) -> bool:
        if not figure:
            return not naming.is_rival
        if naming.axis == TIME and len(peers) > 1 and (start := next(filter(self.is_earlier, peers), None)):
            # In "from 20 in March to 25" the date is the first figure's. Anywhere else, it is the other's.
            between = self.text[min(start.end, naming.end) : max(start.start, naming.start)]
            return (figure == start) == bool(re.fullmatch(rf"(?:[ {F}的份件]|['’]s|in|on)*", between))
        if naming.axis == MEASURE and len(peers) > 1 and (whole := next(filter(self.is_whole, peers), None)):
            # It is the whole's in "closed the most, 25 of the 29 opened", and the part's in "25 of the 29 closed".
            is_second = naming.start > whole.start and naming != self.on(MEASURE)[0]
            return (figure == whole) == is_second
        if not naming.is_rival:
            return True
        is_its_own = re.fullmatch(r"(?:['’]s)?[ (的]*", self.text[naming.end : figure.extent[0]])
        if is_its_own and figure == peers[0] and self.is_another(peers[-1]):  # "More than Login (25 vs 12)"
            return False
        return naming.end <= figure.start and not figure.is_change and bool(is_its_own or figure != self.figures[0])

    def _chosen(self, namings: list[Naming], at: range) -> list[Naming]:
        """The nearest, with any others that are listed beside it."""
        # "Closed 25 tickets" and "had 25 closed" each name the column by the word that touches the figure.
        before = [each for each in namings if each.start < at.start and each.axis != MEASURE]
        nearest = min(before or namings[::-1], key=lambda each: max(each.start - at.stop, at.start - each.end))
        if nearest.axis == MEASURE:
            return [nearest]
        listed = {nearest}
        for one, two in [*pairwise(namings), *reversed(list(pairwise(namings)))]:
            gap = self.text[one.end : two.start]
            if {one, two} & listed and re.fullmatch(r",? (?:and|or|to|through) |, | ?[-–、和與及到至] ?", gap):
                listed |= {one, two}
        return sorted(listed, key=lambda each: each.start)

    def _inherited(
        self, clause: range, axis: str, figure: Figure | None, peers: list[Figure]
    ) -> tuple[list[Naming], bool]:
        others = dict.fromkeys(self.clause(each.start) for each in self.on(axis))
        before = [each for each in reversed(others) if each.start < clause.start and not self._is_aside(each)]
        statement = self.statement(clause.start)
        after = [each for each in others if clause.start < each.start < statement.stop and not self._is_aside(each)]
        if axis == MEASURE:  # In "had 29 and closed 25", the 29 is not what was closed.
            subjects = {self.clause(each.start) for each in self.on_rows}
            after = [each for each in after if not before and (each in subjects or not self.figures_in(each))]
        # Some sentences put the name after the figures: "opened 29 and closed 25 in March".
        trails = self.figures and others and self.figures[0].start < self.on(axis)[0].start
        looks_ahead = trails and not any(each.start in statement for each in before)
        # A rival is the subject of "which closed 12" and, once the first figure is given, of "with 12".
        follows = r"which|who|where" + ("|with|at" if figure and figure != self.figures[0] else "")
        is_relative = re.match(rf"(?i)(?:{follows})\b", self.text[clause.start :])
        for other in after[:1] + before if looks_ahead else before + after:
            found = self._within(other, axis)
            if figure and len(found) == len(peers) > 1:
                return [found[peers.index(figure)]], True
            if found := [each for each in found if is_relative or not each.is_rival]:
                return self._chosen(found, clause), False
        return [], False

    def _is_aside(self, clause: range) -> bool:
        """What "up from 20 in March" names is no part of the rest."""
        stated = self.figures_in(clause)
        return len(stated) == 1 and (self.is_earlier(stated[0]) or self.is_another(stated[0]))

    def label_for(self, figure: Figure) -> Naming | None:
        """One that the figure's own clause gives it."""
        said = (self.said_of(figure, axis) for axis in self.axes if axis not in (TIME, MEASURE))
        return next((namings[0] for namings, is_own in said if is_own), None)

    def base_of(self, figure: Figure) -> Naming | None:
        """What a proportion is of, in "twice as many as Login", "half of March's" and "登入的兩倍"."""
        for each in (each for each in self.on_rows if each != self.on(each.axis)[0]):
            before, after = self.text[each.end : figure.start], self.text[figure.end : each.start]
            if re.fullmatch(r" ?的\w{0,4}", before) or (after and not re.search(rf"[,;，{F}]| in $", after)):
                return each
        return None


def labels_in(text: str, grid: Grid) -> list[Naming]:
    found, lowered = [], text.lower().replace("臺", "台")
    measured = {word for measure in grid.measures.values() for word in measure.words}
    for form, pattern, column, label in grid.spellings:
        for place in pattern.finditer(text) if form.split()[0].replace("臺", "台") in lowered else ():
            # With a team called Sales, "sales" is still the column.
            if place[0] in label or not vocabulary.keys(place[0]) <= measured or re.search(r"\d", place[0]):
                marks = int(text[max(place.start() - 1, 0)] + text[place.end() : place.end() + 1] in ("《》", "「」"))
                found.append(Naming(place.start() - marks, place.end() + marks, column, frozenset([label])))
                text = figures.blank(text, *place.span())
    # A status may be given in other words: "resolved" or 結案 for “closed”.
    short = ((column, label) for *_rest, column, label in grid.spellings if len(label) <= 12 and column in grid.varying)
    states = {key: each for each in short for key in vocabulary.keys(each[1]) & vocabulary.STATES - measured}
    said = ((term, *states[term.key]) for term in vocabulary.terms(text) if term.key in states)
    return found + [Naming(term.start, term.end, column, frozenset([label])) for term, column, label in said]


def _around(bounds: list[int], place: int) -> range:
    index = min(bisect_right(bounds, place), len(bounds) - 1)
    return range(bounds[index - 1], bounds[index])
