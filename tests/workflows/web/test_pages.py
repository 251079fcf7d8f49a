import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal
from unittest.mock import ANY
from uuid import UUID, uuid4

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from pydantic import BaseModel, Field, HttpUrl, StringConstraints

from tests.workflows.engine.script import Script, fails, sets
from workflows import END, ConditionalStep, ForEachStep, QuestionStep, Route, Step, Workflow
from workflows.definitions import registry
from workflows.engine import runs
from workflows.models import Run
from workflows.support import clock
from workflows.testing import drain, run
from workflows.web import graph, run_steps
from workflows.web.axis import Axis

pytestmark = pytest.mark.django_db
HTMX = {"HX-Request": "true"}


@pytest.fixture
def client(client_for, requester):
    return client_for(requester)


@pytest.fixture
def page_of(client, requester):
    return lambda workflow, **query: client.get(run(workflow, user=requester).run.get_absolute_url(), query).text


def test_polling_costs_nothing_until_there_is_news_and_stops_at_the_end(client, requester):
    trial = run(Workflow("w", [QuestionStep("q", "Go?")]), user=requester)
    url = trial.run.get_absolute_url()
    cursor = {"cursor": client.get(url).context["cursor"]}
    assert client.get(url, cursor, headers=HTMX).status_code == 204

    trial.answer("yes")
    last = client.get(url, cursor, headers=HTMX)
    assert (last.status_code, "hx-trigger" in last.text) == (286, False)


def test_each_step_of_an_unbroken_line_is_news(client, requester):
    seen = []

    def poll(state):
        url, cursor = state.run.get_absolute_url(), {"cursor": seen[-1] if seen else "none"}
        seen.append(client.get(url, cursor, headers=HTMX).context["cursor"])
        state.set("again", client.get(url, {"cursor": seen[-1]}, headers=HTMX).status_code)

    trial = run(Workflow("w", [Step(name, poll) for name in "abc"]), user=requester)

    assert (trial.status, len(set(seen)), trial.state["again"]) == ("completed", 3, 204)


def test_a_cursor_tells_nobody_about_another_run_or_shows_them_news(client, requester):
    mine, other = (run(Workflow("w", [QuestionStep("q", "Go?")]), user=requester) for _ in range(2))
    cursor = {"cursor": client.get(mine.run.get_absolute_url()).context["cursor"]}
    client.logout()
    assert client.get(other.run.get_absolute_url(), cursor, headers=HTMX).status_code == 401

    mine.answer("yes")
    assert client.get(mine.run.get_absolute_url(), cursor, headers=HTMX).status_code == 401


def test_a_run_that_no_worker_can_take_says_so(client, requester):
    queued = runs.start(registry.add(Workflow("w", [sets("a")])), requester)

    assert "No worker is alive" in client.get(queued.get_absolute_url()).text


def test_the_timeline_says_why_steps_were_skipped_and_edges_taken(page_of):
    def dry(state):
        """Is it dry?"""
        return END if state.get("chance") < 40 else "wet"

    rain = ConditionalStep("rain", Script(1), lambda s: s.get("chance") > 40, then=Route(dry, to=["wet", END]))
    text = page_of(Workflow("w", [Step("weather", Script(10, key="chance")), rain, sets("wet")]))

    assert "Skipped, because its condition did not hold. (chance = 10)" in text
    assert "Its route chose “End”. (Is it dry?: chance = 10)" in text


def test_a_condition_may_be_explained_in_its_authors_words(page_of):
    text = page_of(Workflow("w", [ConditionalStep("rain", print, lambda s: s.has("wet"), explanation="Only in rain.")]))

    assert ("Only in rain." in text, "wet = None" in text) == (True, False)


def test_a_retrying_step_shows_its_attempts_left_and_next_time(client, requester):
    retrying = runs.start(registry.add(Workflow("w", [fails("a", retries=3, retry_delay=60)])), requester)
    drain()

    due = retrying.branches.get().due_at
    assert f"3 attempts left. The next is at {due:%H:%M:%S}." in client.get(retrying.get_absolute_url()).text


def test_whatever_a_run_holds_stays_text(page_of):
    tag = "<img src=x onerror=alert(1)>"

    def nasty(state):
        state.set(tag, tag)
        state.warn(tag)
        state.add_usage(1, 1, model=tag, prompt=tag, reply=tag)
        state.add_evidence(query=tag, source=tag, url="javascript:alert(1)", result={"columns": [tag], "rows": [[tag]]})
        state.result = f"{tag} ![x](http://example.com/x.png)"

    for query in ({}, {"view": "graph"}):
        text = page_of(Workflow("w", [Step(tag, nasty)], label=tag), **query)
        assert "&lt;img" in text
        assert not re.search(r"<img src=(x|\"http)|href=\"javascript", text)


@pytest.mark.parametrize(
    "result",
    [
        {"columns": 5, "rows": 4242},
        {"columns": ["a"], "rows": [4242]},
        {"columns": ["a"], "rows": [[1]], "total": 4242},
        {"hits": 4242},
        {"hits": [4242]},
    ],
)
def test_a_result_that_only_looks_like_a_table_or_passages_is_shown_whole(page_of, result):
    def find(state):
        state.result = result

    assert re.search(r'id="result".*4242.*id="steps"', page_of(Workflow("w", [Step("a", find), sets("b")])), re.S)


def test_a_private_workflows_items_are_shown_to_nobody(page_of):
    def secret(item, state):
        state.add_usage(1, 1, prompt="salary")
        raise RuntimeError("salary")

    workflow = Workflow("w", [Step("a", Script([1], key="items")), ForEachStep("e", secret, "items")], private=True)

    assert "salary" not in page_of(workflow, step=3)


def test_a_batch_shows_its_progress_its_first_items_and_those_that_failed(page_of):
    each = ForEachStep("e", lambda item, s: 1 / (item - 25), "items")
    text = page_of(Workflow("w", [Step("a", Script(list(range(30)), key="items")), each]), step=1)

    assert "30 of 30 items" in text
    assert re.findall(r'class="clip">(\d+)<', text) == [*map(str, range(10)), "25"]


def test_a_long_run_is_shown_a_page_at_a_time_in_as_many_queries_as_a_short_one(client, requester):
    def open_after(visits):
        loop = sets("a", then="a", max_visits=visits, on_exhausted=END)
        url = run(Workflow("w", [loop]), user=requester).run.get_absolute_url()
        with CaptureQueriesContext(connection) as queries:
            return client.get(url).text, len(queries)

    (_, few), (text, many) = open_after(3), open_after(2000)

    assert (text.count('<li id="step-'), "Page 20 of 20" in text, many) == (100, True, few)


def test_a_long_wait_is_folded():
    def at(seconds):
        return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)

    axis = Axis([(at(0), at(5)), (at(86_400), at(86_405))])

    assert axis.span(at(0), at(5)).width == "41.67%"
    assert [(fold.x, fold.width) for fold in axis.folds()] == [("41.67%", "16.67%")]


def test_the_graph_marks_the_path_taken():
    steps = [sets("a", max_visits=2, on_exhausted="d"), sets("b", then=Route(lambda s: "a", to=["a", "c"])), sets("c")]
    workflow = Workflow("w", [*steps, sets("d")])
    drawn = graph.of_run(run(workflow).run, workflow)

    assert [box.status for box in drawn.boxes] == ["completed", "completed", "", "completed"]
    assert sorted((line.label, line.taken) for line in drawn.lines if line.label) == [
        ("on_exhausted", True),
        ("route", False),
        ("route", True),
    ]


class Refund(BaseModel):
    order: str = Field(pattern=r"^PO-\d+$")
    amount: Decimal = Field(gt=0)
    speed: Literal["now", "later"] = "later"
    on: date | None = None
    tell: list[str] = []
    urgent: bool = False


def test_the_start_form_comes_from_the_input_model_and_a_double_click_is_one_run(client):
    registry.add(Workflow("退款/refund", [sets("a")], input=Refund))
    url, form = (
        "/workflows/退款/refund/",
        {"input-order": "7", "input-amount": "12.50", "input-tell": "a\r\nb\r\n", "once": "x"},
    )
    refused = client.post(url, form)
    assert list(refused.context["inputs"].errors) == ["order"]
    assert 'value="12.50"' in refused.text

    form["input-order"] = "PO-7"
    assert client.post(url, form).url == client.post(url, form).url
    expected = {
        "order": "PO-7",
        "amount": Decimal("12.50"),
        "speed": "later",
        "on": None,
        "tell": ["a", "b"],
        "urgent": False,
    }
    assert Run.objects.get().input == expected


class Fetch(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(validation_alias="Name")
    site: HttpUrl
    cached: bool | None = None
    refunds: list[Refund] = []
    ticket: UUID = Field(default_factory=uuid4)


def test_the_start_form_takes_pydantics_own_types_and_leaves_computed_defaults_to_each_run(client):
    registry.add(Workflow("w", [sets("a")], input=Fetch))
    assert client.get("/workflows/w/").context["inputs"]["ticket"].value() is None

    form = {"input-Name": "tea", "input-site": "https://example.com/tea", "once": "x"}
    refused = client.post("/workflows/w/", form | {"input-refunds": '[{"order": "PO-1"}]'})
    assert refused.context["inputs"].errors == {"refunds": ["0.amount: This is required."]}
    assert client.post("/workflows/w/", form).url == client.post("/workflows/w/", form).url
    assert Run.objects.get().input == {
        "name": "tea",
        "site": HttpUrl(form["input-site"]),
        "cached": None,
        "refunds": [],
        "ticket": ANY,
    }


def test_a_workflows_page_shows_how_it_has_done(client, requester):
    workflow = Workflow("w", [Step("a", Script(1, 1, 1, OSError()))])
    for _ in range(4):
        run(workflow, user=requester)

    assert client.get("/workflows/w/").context["record"]["success"] == 75


def test_runs_are_filtered_searched_and_paged(client, client_for, requester, outsider, admin):
    workflow = registry.add(Workflow("w", [sets("a")]))
    for number in range(35):
        runs.start(workflow, requester, {"city": "臺南"} if number == 3 else {}, reference=f"PO-{number}")
    runs.cancel(runs.start(workflow, outsider, reference="theirs"), outsider)

    def listed(client, **query):
        return [found.reference for found in client.get("/runs/", query).context["runs"]]

    first = client.get("/runs/").context
    second = client.get("/runs/", {"before": first["older"]}).context
    assert [found.reference for found in second["runs"]] == [f"PO-{number}" for number in range(4, -1, -1)]
    assert listed(client, after=second["newer"]) == listed(client)
    assert listed(client, q="po-34") + listed(client, q="臺南") + listed(client, q="theirs") == ["PO-34", "PO-3"]
    assert listed(client_for(admin), person="outsider") == listed(client_for(admin), status="cancelled") == ["theirs"]
    today = clock.now().date()
    assert len(listed(client, since=today, until=today)) == 30
    assert listed(client, since=today + timedelta(days=1)) == []
    assert client.get("/runs/", {"since": "9999-12-31", "q": "\x00"}).context["form"].errors.keys() == {"since", "q"}


def test_a_revision_is_drawn_once_for_all_who_poll_and_read_it_alike(
    client_for, requester, admin, auditor, monkeypatch
):
    drawn, draw = [], run_steps.Timeline
    monkeypatch.setattr(run_steps, "Timeline", lambda *args, **how: drawn.append(1) or draw(*args, **how))
    monkeypatch.setattr(run_steps._shared.cache, "_TTLCache__ttl", 600)
    trial = run(Workflow("w", [QuestionStep("first", "Go?"), QuestionStep("second", "Sure?")]), user=requester)
    auditor.language = "zh-hant"
    auditor.save()

    def poll(user, **query):
        return client_for(user).get(trial.run.get_absolute_url(), {"cursor": user.pk, **query}, headers=HTMX).text

    assert all("In the queue" in poll(user) for user in (requester, admin, requester))
    assert len(drawn) == 1
    assert "In the queue" not in poll(auditor)
    assert "waterfall" not in poll(admin, view="graph")
    trial.answer("yes")
    assert 'id="step-2"' in poll(admin)
