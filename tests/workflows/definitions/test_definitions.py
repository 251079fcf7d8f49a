import pytest

from tests.workflows.engine.script import Script, sets
from workflows import END, ConditionalStep, DefinitionError, ForEachStep, Parallel, QuestionStep, Route, Step, Workflow
from workflows.definitions import registry


def route(*to):
    return Route(lambda state: to[0], to=to)


async def asynchronous(state):
    yield


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (list, "needs a list of steps"),
        (lambda: [print], "is not a step"),
        (lambda: [sets("a", then="nope")], "step “a” goes to “nope”, and there is no step"),
        (lambda: [sets("a", then=route(END, "nope"))], "step “a” goes to “nope”"),
        (lambda: [sets("a", max_visits=1, on_exhausted="nope")], "step “a” goes to “nope”"),
        (lambda: [sets("a", then=END), sets("b")], "step “b” is unreachable"),
        (lambda: [sets("a"), Parallel(sets("a"))], "“a” is a duplicate"),
        (lambda: [Parallel(sets("a", then="b")), sets("b")], "no edge may enter or leave"),
        (lambda: [sets("a"), sets("b", then=route("a", END))], "the cycle a → b → a is unbounded"),
        (lambda: [Parallel([sets("a", then=route("a", END))])], "the cycle a → a is unbounded"),
        (lambda: [sets("a", max_visits=2, on_exhausted="b"), sets("b", then="a")], "is unbounded"),
        (lambda: [sets("a", max_visits=2), sets("b"), sets("c", then=route("a", "b"))], "b → c"),
        (lambda: [QuestionStep("q", "?", on_expire="q")], "the cycle q → q is unbounded"),
        (lambda: [sets("a", retries=-1)], "Step “a”: retries"),
        (lambda: [sets("a", timeout="5")], "Step “a”: timeout"),
        (lambda: [Step("a", asynchronous)], "Step “a”: generators"),
        (lambda: [Step("a", lambda state: (yield))], "Step “a”: generators"),
        (lambda: [sets("a", compensate=asynchronous)], "Step “a”: generators"),
        (lambda: [ConditionalStep("a", print, asynchronous)], "Step “a”: condition must be a plain function"),
        (lambda: [Step("a", Workflow("inner", [sets("b")]), retries=1)], "on the steps inside"),
        (lambda: [ForEachStep("a", print, "items", concurrency=0)], "Step “a”: concurrency"),
    ],
)
def test_a_bad_definition_is_refused_by_name(steps, message):
    with pytest.raises(DefinitionError, match=message):
        Workflow("w", steps())


def guarded(*steps):
    return Workflow("w", steps, only_through={"send": "verify"})


@pytest.mark.parametrize(
    "steps",
    [
        [sets("draft", max_visits=3), sets("verify", then=route("draft", "send")), sets("send")],
        [Parallel(sets("verify"), sets("other")), sets("send")],
        [sets("verify"), Parallel(sets("other"), sets("send"))],
        [Parallel([sets("verify"), sets("send")], sets("other"))],
    ],
)
def test_only_through_is_proved(steps):
    assert guarded(*steps).only_through == {"send": "verify"}


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        ([sets("draft", then=route("verify", "send")), sets("verify"), sets("send")], "draft → send"),
        ([sets("verify", required=False), sets("send")], "verify → send .*optional or conditional"),
        ([ConditionalStep("verify", Script(1), condition=bool), sets("send")], "optional or conditional"),
        ([sets("a"), Parallel(sets("verify"), sets("send"))], "a → send"),
        ([Parallel([sets("a", then=route(END, "verify")), sets("verify")]), sets("send")], "→ send"),
        ([Parallel(sets("verify"), required=False), sets("send")], "→ send"),
        ([sets("verify", max_visits=2, on_exhausted="send", then="verify"), sets("send")], "verify → send"),
        ([QuestionStep("verify", "?", on_expire="send"), sets("send")], "verify → send"),
    ],
)
def test_a_way_round_the_gate_is_printed(steps, path):
    with pytest.raises(DefinitionError, match=f"“send” must be reached only through “verify”.*{path}"):
        guarded(*steps)


@pytest.fixture
def load(tmp_path, monkeypatch, settings):
    monkeypatch.syspath_prepend(tmp_path)

    def load(module, source=None):
        if source:
            (tmp_path / f"{module}.py").write_text(f"from workflows import Step, Workflow\n{source}")
        settings.COUNTERSIGN_WORKFLOWS = [module]
        monkeypatch.setattr(registry, "_loaded", False)
        return registry.load()

    return load


def test_a_users_module_is_registered(load):
    assert (
        load("my_flows", "flow = Workflow('對帳', [Step('a', print)], label='Reconcile')")["對帳"].label == "Reconcile"
    )


@pytest.mark.parametrize(
    ("module", "source", "message"),
    [
        ("workflows", None, "one of Countersign's own packages"),
        ("nowhere.py", None, "was not found"),
        ("broken_flows", "import nowhere", "failed to load at line 2 of .*No module named 'nowhere'"),
        ("empty_flows", "x = 1", "has no Workflow"),
        ("twice", "a, b = (Workflow('w', [Step('a', print)]) for _ in 'ab')", "Two workflows are named “w”"),
    ],
)
def test_a_module_that_cannot_be_used_says_why(load, module, source, message):
    with pytest.raises(DefinitionError, match=message):
        load(module, source)
