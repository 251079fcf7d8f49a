"""What is proved about a graph when its workflow is made."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from workflows.definitions.shapes import END, Lane, avoiding, lanes_in, nodes_in, paths


def problems(shape: Lane, only_through: Mapping[str, str]) -> Iterator[str]:
    """Later checks assume that earlier ones passed, so take only the first."""
    for check in (_unknown_targets, _unreachable, _unbounded_cycles):
        for lane in lanes_in(shape):
            yield from check(lane, shape)
    for target, gate in only_through.items():
        yield from _bypasses(shape, target, gate)


def _unknown_targets(lane: Lane, shape: Lane) -> Iterator[str]:
    here = {END, *(node["name"] for node in lane)}
    for node in lane:
        for target in (edge["to"] for edge in node["edges"] if edge["to"] not in here):
            if target in nodes_in(shape):
                yield f"step “{node['name']}” goes to “{target}”, but no edge may enter or leave a Parallel's branch"
            else:
                yield f"step “{node['name']}” goes to “{target}”, and there is no step with that name"


def _unreachable(lane: Lane, shape: Lane) -> Iterator[str]:
    reached = paths(lane, lane[0]["name"])
    for node in lane:
        if node["name"] not in reached:
            yield f"step “{node['name']}” is unreachable: no edge leads to it"


def _unbounded_cycles(lane: Lane, shape: Lane) -> Iterator[str]:
    # A step with max_visits takes its ordinary edges only so often, but `on_exhausted` for ever after.
    endless = {
        node["name"]: [
            edge["to"]
            for edge in node["edges"]
            if edge["label"] == "on_exhausted" or not (edge["bounded"] or node["max_visits"])
        ]
        for node in lane
    }
    try:
        TopologicalSorter(endless).prepare()
    except CycleError as error:
        yield f"the cycle {' → '.join(reversed(error.args[1]))} is unbounded: give one of its steps max_visits"


def _bypasses(shape: Lane, target: str, gate: str) -> Iterator[str]:
    nodes = nodes_in(shape)
    for name in (target, gate):
        if name not in nodes:
            yield f"only_through names “{name}”, and there is no step with that name"
    path = avoiding(shape, gate).get(target)
    if path:
        why = "" if nodes[gate]["certain"] else f" (“{gate}” is optional or conditional, so it proves nothing)"
        yield f"“{target}” must be reached only through “{gate}”, but this path avoids it: {' → '.join(path)}{why}"
