"""A workflow's graph as plain data, stored with each run, and the walks that are made over it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TypedDict

END = "__end__"


class Edge(TypedDict):
    to: str
    label: str  # empty for `then` and list order, "route", or the option that names it, such as "on_reject"
    bounded: bool


class Node(TypedDict):
    name: str
    kind: str
    certain: bool  # required and unconditional: to go on by an ordinary edge is to have succeeded
    compensates: bool
    max_visits: int | None
    edges: list[Edge]
    lanes: list[list["Node"]]  # a Parallel's branches
    inner: list["Node"]  # a sub-workflow's steps


Lane = list[Node]


def is_detour(edge: Edge) -> bool:
    return edge["label"] not in ("", "route")


def lanes_in(lane: Lane) -> Iterator[Lane]:
    """This lane and those of the Parallels within it: all that shares one set of step names."""
    yield lane
    for node in lane:
        for branch in node["lanes"]:
            yield from lanes_in(branch)


def nodes_in(lane: Lane) -> dict[str, Node]:
    return {node["name"]: node for part in lanes_in(lane) for node in part}


def every_node(lane: Lane) -> Iterator[Node]:
    for node in nodes_in(lane).values():
        yield node
        yield from every_node(node["inner"])


def within(lane: Lane, scope: Sequence[str]) -> Lane:
    """The sub-workflow that these steps lead down to; empty if there is none."""
    for name in scope:
        node = nodes_in(lane).get(name)
        lane = node["inner"] if node else []
    return lane


def paths(
    lane: Lane, start: str, edges: Callable[[Node], list[Edge]] = lambda node: node["edges"]
) -> dict[str, list[str]]:
    """A shortest path from `start` to each step of the lane that it can reach, and to END."""
    nodes = {node["name"]: node for node in lane}
    found, queue = {start: [start]}, deque([start])
    while queue:
        name = queue.popleft()
        for edge in edges(nodes[name]) if name in nodes else []:
            if edge["to"] not in found:
                found[edge["to"]] = [*found[name], edge["to"]]
                queue.append(edge["to"])
    return found


def avoiding(lane: Lane, gate: str, start: str | None = None) -> dict[str, list[str]]:
    """A path to every step, and to END, that can be reached without `gate` having succeeded."""
    inside = {node["name"]: [avoiding(branch, gate) for branch in node["lanes"]] for node in lane}

    def open_edges(node: Node) -> list[Edge]:
        passes = node["name"] == gate or any(END not in branch for branch in inside[node["name"]])
        return [edge for edge in node["edges"] if is_detour(edge) or not (passes and node["certain"])]

    found = paths(lane, start or lane[0]["name"], open_edges)
    for name, path in list(found.items()):
        for branch in inside.get(name, []):
            found.update({step: path[:-1] + rest for step, rest in branch.items() if step != END})
    return found
