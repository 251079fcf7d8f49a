"""A workflow: steps, the edges between them, and who may start it."""

import json
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from workflows.definitions import checks
from workflows.definitions.shapes import END, Edge, Lane, Node
from workflows.definitions.steps import Graph, Route, Step, check_name
from workflows.support.errors import DefinitionError


class Workflow(Graph):
    def __init__(
        self,
        name: str,
        steps: Sequence[Step],
        *,
        label: Any = None,
        description: Any = "",
        input: type[BaseModel] | None = None,
        merge: Mapping[str, Callable[[Any, Any], Any]] | None = None,
        only_through: Mapping[str, str] | None = None,
        max_tokens: int | None = None,
        max_cost: Decimal | float | None = None,
        role: str = "member",
        group: str = "",
        listed: bool = True,
        private: bool = False,
    ) -> None:
        self.name = check_name(name, "workflow")
        self.label, self.description = label or name, description
        self.input = input
        self.merge = dict(merge or {})
        self.only_through = dict(only_through or {})
        self.max_tokens, self.max_cost = max_tokens, max_cost
        self.role, self.group = role, group
        self.listed, self.private = listed, private

        if not isinstance(steps, list | tuple) or not steps:
            raise self._error("it needs a list of steps")
        if input is not None and not (isinstance(input, type) and issubclass(input, BaseModel)):
            raise self._error("input must be a pydantic model class")
        if role not in ("member", "reviewer", "admin"):
            raise self._error("role must be member, reviewer or admin")
        if not all(map(callable, self.merge.values())):
            raise self._error("merge must give each key a function of two values")

        self.steps = {}
        self.edges = {}
        self.shape = self._add(steps)
        self.first = steps[0].name
        for problem in checks.problems(self.shape, self.only_through):
            raise self._error(problem)
        self.digest = sha256(json.dumps([self.shape, self.only_through]).encode()).hexdigest()[:32]

    def __repr__(self) -> str:
        return f"<Workflow {self.name}>"

    def _error(self, problem: str) -> DefinitionError:
        return DefinitionError(f"Workflow “{self.name}”: {problem}.")

    def _add(self, steps: Sequence[Step]) -> Lane:
        for step in steps:
            if not isinstance(step, Step):
                raise self._error(f"{step!r} is not a step; wrap it as Step(name, …)")
            if step.name in self.steps:
                raise self._error(f"the name “{step.name}” is a duplicate; each step needs its own")
            self.steps[step.name] = step
        for step, following in zip(steps, [*(step.name for step in steps[1:]), END], strict=True):
            self.edges[step.name] = step.then or following
        return [self._node(step) for step in steps]

    def _node(self, step: Step) -> Node:
        then = self.edges[step.name]
        targets, label = (then.to, "route") if isinstance(then, Route) else ([then], "")
        edges = [Edge(to=target, label=label, bounded=False) for target in targets]
        edges += [Edge(to=detour.target, label=detour.label, bounded=detour.bounded) for detour in step.detours()]
        if step.on_exhausted:
            edges.append(Edge(to=step.on_exhausted, label="on_exhausted", bounded=False))
        return Node(
            name=step.name,
            kind=step.kind,
            certain=bool(step.required) and not step.conditional,
            compensates=step.compensate is not None,
            max_visits=step.max_visits,
            edges=edges,
            lanes=[self._add(lane) for lane in step.lanes()],
            inner=step.inner.shape if step.inner else [],
        )
