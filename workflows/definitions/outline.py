"""Which steps a workflow holds, and which lie ahead of one."""

from collections.abc import Iterator
from typing import Any

from workflows.definitions.shapes import END
from workflows.definitions.steps import Graph, Step
from workflows.definitions.workflow import Workflow


def within(steps: Graph | Step) -> Iterator[Step]:
    """Those of a workflow or inside a step, at any depth. An agent's own loop is left out."""
    inner = steps if isinstance(steps, Graph) else steps.inner
    direct = list(inner.steps.values()) if inner else [each for lane in steps.lanes() for each in lane]  # type: ignore[union-attr]
    if not any(each.kind == "tools" for each in direct):
        for each in direct:
            yield from (each, *within(each))


def steps_from(workflow: Workflow, step: str) -> list[Step]:
    """Those that a rehearsal from that step may run, in the workflow's order."""

    def ahead(graph: Graph) -> Iterator[Step]:
        for each in graph.steps.values():
            if each.inner and each.name != step and holds(each, step):
                yield from ahead(each.inner)
        edges = {node["name"]: node["edges"] for node in _nodes(graph.shape)}
        todo = [each.name for each in graph.steps.values() if holds(each, step)]
        for name in todo:
            found = graph.steps[name]
            yield from [found, *within(found)] if name == step or not holds(found, step) else []
            onward = [edge["to"] for edge in edges[name] if found.kind != "action" or not edge["label"]]
            todo += [target for target in dict.fromkeys(onward) if target != END and target not in todo]

    reached = {id(each) for each in ahead(workflow)}
    runs = (each for each in within(workflow) if id(each) in reached and not each.compensate)
    return list({each.name: each for each in runs if each.kind not in ("question", "sleep", "parallel")}.values())


def _nodes(lane: Any) -> Iterator[Any]:
    for node in lane:
        yield from (node, *(each for inner in node["lanes"] for each in _nodes(inner)))


def holds(step: Step | None, name: str) -> bool:
    return bool(step and name in [each.name for each in (step, *within(step))])
