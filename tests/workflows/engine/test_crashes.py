"""Random graphs, crashed just before or just after random commits, end as they do when nothing crashes."""

import itertools
import zlib
from contextlib import ExitStack, suppress
from unittest import mock

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from workflows import ConditionalStep, ForEachStep, Parallel, Route, SleepStep, Step, Workflow
from workflows.definitions import registry
from workflows.definitions.state import sheet_of
from workflows.engine import commit_sql, commits, leases, runs
from workflows.testing import Trial, advance

leaves = st.sampled_from(["plain", "in_place", "flaky", "optional", "conditional", "loop", "sleep", "each"])
plans = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.tuples(st.just("parallel"), st.lists(st.lists(inner, min_size=1, max_size=2), min_size=2, max_size=3)),
        st.tuples(st.sampled_from(["inner", "batch"]), st.lists(inner, min_size=1, max_size=2)),
    ),
    max_leaves=5,
)


class Builder:
    """Each step writes a digest of all that it can see, so any difference upstream shows in the final state."""

    def __init__(self):
        self.names, self.keys, self.undone = (f"s{n}" for n in itertools.count()), [], set()

    def digest(self, state):
        return zlib.crc32(repr([state.item, *(state.get(key) for key in self.keys)]).encode())

    def lane(self, plans):
        return [step for plan in plans for step in self.steps(plan)]

    def steps(self, plan):
        name = next(self.names)
        self.keys.append(name)

        def write(state):
            state.set(name, [self.digest(state)])

        def flaky(state):
            write(state)
            if sheet_of(state).place.branch.failures == 0:
                raise TimeoutError

        def broken(state):
            write(state)
            raise RuntimeError

        def grow(state):
            state.get(name).append(self.digest(state))

        def finish(state):
            state.result = self.digest(state)

        first = Step(f"{name}.first", lambda state: state.set(name, [1, 2]))
        match plan:
            case "plain":
                return [Step(name, write, compensate=lambda s: self.undone.add((name, s.item, *s.get(name))))]
            case "in_place":
                return [first, Step(name, grow)]
            case "flaky":
                return [Step(name, flaky, retries=1)]
            case "optional":
                return [Step(name, broken, required=False)]
            case "conditional":
                return [ConditionalStep(name, write, condition=lambda s: self.digest(s) % 2)]
            case "loop":
                route = Route(lambda s: name if len(s.get(name)) < 4 else f"{name}.last", to=[name, f"{name}.last"])
                return [first, Step(name, grow, max_visits=5, then=route), Step(f"{name}.last", grow)]
            case "sleep":
                return [SleepStep(name, 5)]
            case "each":
                return [first, ForEachStep(name, lambda item, s: self.digest(s) // (item - 1), name, name)]
            case ("parallel", lanes):
                return [Parallel(*map(self.lane, lanes))]
            case ("inner", inner):
                return [Step(name, Workflow(name, self.lane(inner)))]
            case ("batch", inner):
                each = Workflow(name, [*self.lane(inner), Step("finish", finish)])
                return [first, ForEachStep(name, each, name, name, concurrency=1)]


class Crash(BaseException):
    pass


def outcome(plan, ends_badly, crashes, user):
    builder, moments, crashed = Builder(), itertools.count(), []
    steps = [*builder.lane(plan), Step("end", lambda state: 1 / (not ends_badly))]
    trial = Trial(runs.start(registry.add(Workflow("w", steps), replace=True), user))

    def maybe_crash():
        if next(moments) in crashes:
            crashed.append(True)
            raise Crash

    def fragile(function):
        def commit(*args, **options):
            maybe_crash()
            result = function(*args, **options)
            maybe_crash()
            return result

        return commit

    with ExitStack() as patches:
        for module, name in [(leases, "claim"), (commit_sql, "finish_and_start_next"), (commits, "finish")]:
            patches.enter_context(mock.patch.object(module, name, fragile(getattr(module, name))))
        for _ in range(200):
            with suppress(Crash):
                advance(60)
            if trial.run.is_over:
                break
    assert trial.status == ("failed" if ends_badly else "completed")
    assert crashed or not crashes
    committed = list(trial.run.attempts.filter(status="completed").values_list("branch", "step", "visit"))
    assert len(committed) == len(set(committed))
    return trial.state, sorted(trial.path), sorted(trial.warnings), builder.undone


@pytest.mark.django_db
@settings(
    phases=[Phase.generate],
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    plan=st.lists(plans, min_size=1, max_size=3),
    ends_badly=st.booleans(),
    early=st.integers(0, 5),
    later=st.sets(st.integers(0, 60), max_size=2),
)
def test_a_crashed_run_ends_like_an_uncrashed_one(requester, plan, ends_badly, early, later):
    assert outcome(plan, ends_badly, {early, *later}, requester) == outcome(plan, ends_badly, set(), requester)
