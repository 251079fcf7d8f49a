"""Lays out a workflow's graph for SVG.

Steps go down the page in the order written. A fork is a frame around its branches. An edge to the next step is a
straight line; one that skips ahead runs down the right, and one that goes back runs up the left.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from unicodedata import east_asian_width

from workflows.definitions import shapes
from workflows.definitions.shapes import END, Edge, Lane, Node
from workflows.definitions.workflow import Workflow
from workflows.models import Run

WIDTH, HEIGHT, GAP, PAD, TRACK = 196, 38, 26, 14, 16
LABEL_COLUMNS, ICON_COLUMNS = 24, 3
MAX_STEPS = 200
ICONS = {"action": "shield", "question": "ask", "sleep": "clock", "foreach": "list", "workflow": "workflow"}

Scope = tuple[str, ...]


@dataclass
class Box:
    x: int
    y: int
    width: int
    height: int
    label: str
    icon: str
    status: str
    is_frame: bool
    certain: bool

    @property
    def short_label(self) -> str:
        used = ICON_COLUMNS if self.icon else 0
        for index, character in enumerate(self.label):
            used += 2 if east_asian_width(character) in "WF" else 1
            if used > LABEL_COLUMNS:
                return self.label[: index - 1] + "…"
        return self.label


@dataclass
class Line:
    path: str
    taken: bool
    label: str = ""


@dataclass
class Graph:
    workflow: Workflow | None
    statuses: dict[tuple[Scope, str], str] = field(default_factory=dict)
    taken: set[tuple[Scope, str, str]] = field(default_factory=set)
    boxes: list[Box] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    width: int = 0
    height: int = 0
    middle: int = 0

    @property
    def breadth(self) -> str:
        """A narrow graph shrinks to fit a phone, and a wide one a desktop. A vast one scrolls."""
        return "narrow" if self.width < 520 else "wide" if self.width < 1300 else "vast"

    def draw(self, shape: Lane) -> "Graph":
        width, height, left = _measure(shape)
        self.width, self.height, self.middle = width + 4, height + 2 * GAP + 16, left + 2
        self._lane(shape, (), self.middle, top=8, bottom=self.height - 14)
        return self

    def _lane(self, lane: Lane, scope: Scope, middle: int, top: int, bottom: int) -> None:
        self.lines.append(Line(f"M{middle} {top}v{GAP}", (scope, lane[0]["name"]) in self.statuses))
        placed, y = {}, top + GAP
        for node in lane:
            placed[node["name"]] = self._node(node, scope, middle, y)
            y += placed[node["name"]].height + GAP
        half = max(box.width for box in placed.values()) // 2
        for node, edge, track in _tracks(lane):
            source, target = placed[node["name"]], placed.get(edge["to"])
            if track == 0:
                path = f"M{middle} {source.y + source.height}V{target.y if target else bottom}"
            else:
                path = _side_path(source, target, middle, half, track, bottom)
            self.lines.append(Line(path, (scope, node["name"], edge["to"]) in self.taken, edge["label"]))

    def _node(self, node: Node, scope: Scope, middle: int, y: int) -> Box:
        width, height = _size(node)
        step = self.workflow.find(scope, node["name"]) if self.workflow else None
        label, status = str(step.label) if step else node["name"], self.statuses.get((scope, node["name"]), "")
        inside = _inside(node)
        box = Box(
            middle - width // 2,
            y,
            width,
            height,
            label,
            ICONS.get(node["kind"], ""),
            status,
            bool(inside),
            node["certain"],
        )
        self.boxes.append(box)
        x, inner_scope = box.x + PAD, scope if node["lanes"] else (*scope, node["name"])
        for lane in inside:
            lane_width, _height, left = _measure(lane)
            self._lane(lane, inner_scope, x + left, y + HEIGHT - 4, y + height)
            x += lane_width + PAD
        return box


def of_workflow(workflow: Workflow) -> Graph | None:
    """None if it is too large to be worth drawing."""
    return Graph(workflow).draw(workflow.shape) if _drawable(workflow.shape) else None


def of_run(run: Run, workflow: Workflow | None) -> Graph | None:
    shape, graph = run.definition.shape, Graph(workflow)
    if not _drawable(shape):
        return None
    attempts = run.attempts.exclude(kind="undo").order_by("id")
    for path, step, status, went_to in attempts.values_list("branch__scope", "step", "status", "went_to"):
        graph.statuses[tuple(path), step] = status
        graph.taken.add((tuple(path), step, went_to))
    for scope, step, went_to in list(graph.taken):
        # A step sent to one that had used up its visits went on by that one's `on_exhausted`.
        nodes = shapes.nodes_in(shapes.within(shape, scope))
        targets = [edge["to"] for edge in nodes[step]["edges"]] if step in nodes else []
        for full in targets if went_to not in targets else []:
            if full in nodes and Edge(to=went_to, label="on_exhausted", bounded=False) in nodes[full]["edges"]:
                graph.taken |= {(scope, step, full), (scope, full, went_to)}
    return graph.draw(shape)


def _drawable(shape: Lane) -> bool:
    return sum(1 for _node in shapes.every_node(shape)) <= MAX_STEPS


def _inside(node: Node) -> list[Lane]:
    plain_function = [inner["kind"] for inner in node["inner"]] == ["item"]
    return node["lanes"] or ([node["inner"]] if node["inner"] and not plain_function else [])


def _size(node: Node) -> tuple[int, int]:
    sizes = [_measure(lane) for lane in _inside(node)]
    if not sizes:
        return WIDTH, HEIGHT
    return PAD + sum(width + PAD for width, _, _ in sizes), HEIGHT - 4 + max(height for _, height, _ in sizes) + 2 * GAP


def _measure(lane: Lane) -> tuple[int, int, int]:
    """A lane's width and height, and how far its middle line is from its left side."""
    sizes, tracks = [_size(node) for node in lane], [0, *(track for _, _, track in _tracks(lane))]
    half, height = max(width for width, _ in sizes) // 2, sum(height + GAP for _, height in sizes) - GAP
    left, right = half - min(tracks) * TRACK, half + max(tracks) * TRACK
    return left + right, height, left


def _tracks(lane: Lane) -> Iterator[tuple[Node, Edge, int]]:
    """Each edge with the track that it runs on: 0 is straight down, positive is right, negative is left."""
    order = {node["name"]: index for index, node in enumerate(lane)} | {END: len(lane)}
    edges = [(order[node["name"]], order[edge["to"]], node, edge) for node in lane for edge in node["edges"]]
    used: set[tuple[int, int]] = set()
    for start, end, node, edge in sorted(edges, key=lambda found: abs(found[1] - found[0])):
        if end == start + 1:
            yield node, edge, 0
            continue
        side, passes = 1 if end > start else -1, range(min(start, end), max(start, end) + 1)
        track = next(track for track in count(side, side) if used.isdisjoint((track, place) for place in passes))
        used.update((track, place) for place in passes)
        yield node, edge, track


def _side_path(source: Box, target: Box | None, middle: int, half: int, track: int, bottom: int) -> str:
    side = 1 if track > 0 else -1
    x = middle + side * half + track * TRACK
    y0 = source.y + source.height - HEIGHT // 2 + 7
    y1 = target.y + HEIGHT // 2 - 7 if target else bottom - GAP // 2
    x0, x1 = middle + side * source.width // 2, middle + (side * target.width // 2 if target else 0)
    across, down = side * 6, 6 if y1 > y0 else -6
    path = f"M{x0} {y0}H{x - across}q{across} 0 {across} {down}V{y1 - down}q0 {down} {-across} {down}H{x1}"
    return path if target else f"{path}V{bottom}"
