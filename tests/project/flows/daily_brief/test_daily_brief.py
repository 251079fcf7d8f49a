import html
import re
from datetime import date, timedelta

import pytest

from project.flows.daily_brief import facts, flow
from project.flows.phrases import as_text
from project.web.followups.plain_text import plain_text
from tests.support.brief import change
from tests.support.claude import failing, saying
from workflows import testing
from workflows.engine import reruns
from workflows.support import clock
from workflows.support.markdown import to_html
from workflows.todos import todo_list as todos


@pytest.fixture
def reader(requester, weather, set_clock):
    set_clock("2027-03-04T23:00Z")
    change(requester, city="London", time_zone="Asia/Taipei")
    todos.add(requester, "Water plants", priority="low")
    todos.add(requester, "Book flights", due=date(2027, 3, 9), priority="high")
    todos.add(requester, "Call the bank", due=date(2027, 3, 5))
    todos.add(requester, "Sign the lease", due=date(2027, 3, 5), priority="high")
    todos.add(requester, "Send the report", due=date(2027, 3, 4))
    todos.change(todos.add(requester, "Already done"), done=True)
    todos.delete(todos.add(requester, "Thrown away"))
    return requester


def brief(user):
    return testing.run("daily_brief", user=user)


def test_without_claude_the_facts_come_through_the_template(reader, outsider, weather):
    todos.add(outsider, "Someone else's")
    weather.rain = 70

    trial = brief(reader)

    assert (trial.status, trial.warnings) == ("completed", [])
    assert plain_text(trial.result).split("\n\n") == [
        "Daily brief for Friday 5 March 2027",
        "Weather in London, United Kingdom",
        "- Rain · 18°C to 24°C · Chance of rain: 70%\n- Rain is likely, so take an umbrella.\n"
        "- A shirt is enough; take a thin layer.",
        "Overdue",
        "- Send the report (1 day overdue)",
        "Due today",
        "- Sign the lease (high priority)\n- Call the bank",
        "Other todos",
        "- Book flights (high priority, due 9 Mar)\n- Water plants (low priority)",
        "Written without Claude, which is not set up.\n"
        "Weather data by Open-Meteo.com <https://open-meteo.com/> (CC BY 4.0), free for non-commercial use only.",
    ]


def test_claude_words_the_facts_in_one_call(reader, claude):
    claude.say("Good morning! The lease comes first.")

    trial = brief(reader)

    [prompt] = claude.prompts
    assert all(fact in prompt for fact in ("in English", "Friday 2027-03-05 07:00", "1 day overdue", "18°C to 24°C"))
    assert "The lease comes first." in trial.result
    assert "Open-Meteo" in trial.result
    assert "without Claude" not in trial.result


def test_a_chinese_reader_gets_chinese_throughout(reader, claude, weather):
    change(reader, language="zh-hant", city="台北")
    weather.rain = 80
    claude.default = failing(400)

    text = brief(reader).result

    assert "Traditional Chinese" in claude.prompts[0]
    assert all(words in text for words in ("2027年3月5日", "星期五", "臺北市", "降雨機率", "帶傘", "逾期 1 天"))
    titles = "Send the report|Sign the lease|Call the bank|Book flights|Water plants"
    assert not re.search("[a-z]{3}", re.sub(rf"{titles}|Claude|Open-Meteo\.com|https://\S+/", "", text))


@pytest.mark.parametrize(("chance", "reminded"), [(40, False), (41, True), (None, False)])
def test_the_rain_reminder_needs_more_than_forty_percent(reader, weather, chance, reminded):
    weather.rain = chance

    text = brief(reader).result

    assert ("umbrella" in text, "how likely rain is" in text) == (reminded, chance is None)


def test_no_city_means_no_call_and_says_where_to_set_one(reader, weather):
    trial = brief(change(reader, city=""))

    assert weather.requests == []
    assert "Add your city in Settings" in trial.warnings[0]
    assert "Add your city in Settings" in trial.result


def test_weather_gets_one_retry(reader, weather):
    weather.fail(503)

    assert "18°C to 24°C" in brief(reader).result


def test_what_was_missing_is_added_by_code_whatever_claude_says(reader, weather, claude, monkeypatch):
    weather.fail(503, times=5)
    monkeypatch.setattr(flow, "read_todos", lambda *_: 1 / 0)
    claude.say("All is well.")

    trial = brief(reader)

    assert (trial.status, len(trial.warnings), len(weather.requests)) == ("completed", 2, 2)
    assert (
        "- The weather could not be fetched. Open-Meteo answered with error 503.\n- Your todos could not be read."
        in trial.result
    )
    assert "no open todos" not in claude.prompts[0]


@pytest.mark.parametrize(
    ("reply", "calls"),
    [(failing(529), 3), (saying("Half a", stop_reason="max_tokens"), 1), (saying("Half a", stop_reason="refusal"), 1)],
    ids=["down", "cut off", "refusal"],
)
def test_when_claude_fails_the_template_stands_in_and_says_so(reader, claude, reply, calls):
    claude.default = reply

    trial = brief(reader)

    assert (trial.status, len(trial.warnings), len(claude.requests)) == ("completed", 1, calls)
    assert "Written without Claude" in trial.result
    assert "Sign the lease" in trial.result
    assert "Half a" not in trial.result


@pytest.mark.parametrize(
    "reply",
    [
        saying("Half a", delay=2),
        saying("Half a", trouble="silence"),
        saying("Half a", trouble="pings"),
        failing(429, headers={"retry-after": "3600"}),
    ],
    ids=["hung", "silent", "trickling", "limited for an hour"],
)
def test_a_slow_claude_gets_one_try(reader, claude, monkeypatch, reply):
    monkeypatch.setattr(flow, "CLAUDE_SECONDS", 0.5)
    monkeypatch.setattr(flow, "QUICK_FAILURE_SECONDS", 0.4)
    claude.default, began = reply, clock.now()

    trial = brief(reader)

    assert ("Written without Claude" in trial.result, len(claude.requests)) == (True, 1)
    assert clock.now() - began < timedelta(minutes=1)


def test_a_short_wait_that_claude_asks_for_is_sat_out(reader, claude):
    claude.fail(429, headers={"retry-after": "3"})

    assert "Good morning" in brief(reader).result


def test_it_says_why_there_is_no_weather_in_a_rerun_and_in_a_team_brief_too(reader, admin, smtp):
    why = "No place called “Lundun” was found. Check your city in Settings."
    first = brief(change(reader, city="Lundun"))
    again = reruns.rerun(first.run, reader, "finish")
    testing.run("team_brief", user=admin)

    assert all(why in text for text in (first.result, testing.Trial(again).result, smtp.to(reader.email)[0].text))
    assert "Lundun" not in smtp.to(admin.email)[0].text


def test_a_long_list_is_shortened_and_says_by_how_much(reader):
    for number in range(20):
        todos.add(reader, f"Chore {number}")

    assert "…and 7 more" in brief(reader).result


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(-5, 2, "heavy coat"), (8, 14, "warm coat"), (14, 20, "jacket"), (27, 34, "breathable"), (15, 28, "in layers")],
)
def test_what_to_wear(low, high, words):
    assert words in " ".join(facts.what_to_wear(low, high))


@pytest.mark.parametrize(
    "title",
    ["**x** _y_ a_b", "[a](http://127.0.0.1)", "# one", "1. two", "- three", "<b>&amp;</b> R&D", "`a` ~~b~~ \\", "__"],
)
def test_a_title_stays_text(title):
    line = f"- {as_text(title)}"

    assert html.unescape(to_html(line)).split() == f"<ul> <li>{title}</li> </ul>".split()
    assert plain_text(line) == f"- {title}"
