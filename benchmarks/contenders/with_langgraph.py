"""LangGraph with its PostgreSQL saver, committing each step before the next. It has no queue, so only steps count."""

import os
from typing import Any, TypedDict
from uuid import uuid4

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph

from benchmarks.contenders.course import Course
from benchmarks.marks import mark
from benchmarks.sizes import LONG


class State(TypedDict):
    n: int


def count(state: State) -> State:
    number = state["n"] + 1
    if number in (0, LONG - 1):
        mark("last" if number else "first")
    return {"n": number}


def main() -> None:
    # One node in a loop, because each checkpoint holds a version for every node that has run.
    graph = StateGraph(State)
    graph.add_node("count", count)
    graph.add_edge(START, "count")
    graph.add_conditional_edges("count", lambda state: "count" if state["n"] < LONG - 1 else "__end__")
    with PostgresSaver.from_conn_string(os.environ["DATABASE_URL"]) as saver:
        saver.setup()
        compiled = graph.compile(checkpointer=saver)

        def run() -> Any:
            config = {"configurable": {"thread_id": uuid4().hex}, "recursion_limit": 2 * LONG}
            return compiled.invoke({"n": -1}, config, durability="sync")

        course = Course()
        course.step(run)
        course.report()


if __name__ == "__main__":
    main()
