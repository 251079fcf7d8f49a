"""`daily_brief`: one person's weather, todos, calendar and pinned figures, as Markdown in their own language."""

import time
from collections.abc import Callable
from functools import wraps

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from pydantic import BaseModel

from project.accounts.models import User
from project.flows.daily_brief import facts, pins
from project.flows.daily_brief import prose as wording
from project.flows.phrases import as_text
from workflows import (
    ConditionalStep,
    Parallel,
    PermanentError,
    State,
    Step,
    TemporaryError,
    Workflow,
    ask_claude,
    events,
    has_calendar,
    has_claude,
    read_todos,
    read_weather,
    speaking_as,
)

# Nobody should wait long for wording. Claude gets one full try, and up to two before it that fail at once.
CLAUDE_SECONDS = 50
QUICK_FAILURE_SECONDS = 10


class NoInput(BaseModel):
    """All that a brief needs is in its reader's settings."""


def get_time(state: State, reader: User) -> None:
    state.set("now", state.now.astimezone(reader.zone))
    state.set("city", reader.city.strip())
    state.set("has_calendar", has_calendar(reader))
    state.set("has_pins", reader.pins.exists())


def get_weather(state: State, reader: User) -> None:
    if not state.get("city"):
        state.warn(_no_city())
        return
    forecast = read_weather(state.get("city"), state.get("now"))
    state.set("weather", forecast.model_dump())
    state.set("will_rain", facts.will_rain(forecast.rain_chance))
    if forecast.doubt:
        state.warn(forecast.doubt)


def get_todos(state: State, reader: User) -> None:
    state.set("todos", read_todos(reader, state.get("now").date()))


def get_events(state: State, reader: User) -> None:
    earlier = len(state.warnings)
    state.set("events", events(state, user=reader, day=state.get("now").date()).result["events"])
    state.set("calendar_doubts", state.warnings[earlier:])


def remind_of_rain(state: State, reader: User) -> None:
    state.set("reminder", _("Rain is likely, so take an umbrella."))


def compose(state: State, reader: User) -> None:
    prompt = wording.prompt(reader.first_name or str(reader), state.get("now"), _sections(state))
    system, began = wording.system_prompt(reader.language), time.monotonic()
    try:
        state.set("wording", ask_claude(state, prompt, system=system, timeout=CLAUDE_SECONDS))
    except TemporaryError as error:
        if time.monotonic() - began + (error.retry_after or 0) > QUICK_FAILURE_SECONDS:
            raise PermanentError(str(error)) from error
        raise


def finish(state: State, reader: User) -> None:
    forecast = state.get("weather", {})
    small_print = [as_text(forecast.get("doubt", "")), forecast.get("credit", "")]
    if not state.has("wording"):
        failed = _("Written without Claude, which gave no usable reply.")
        small_print.insert(0, failed if has_claude() else _("Written without Claude, which is not set up."))
    body = "\n\n".join([state.get("wording") or wording.plainly(_sections(state)), *state.get("figures", [])])
    state.result = wording.whole(state.get("now"), body, _missing(state), small_print)


def _sections(state: State) -> list[facts.Section]:
    today, sections = state.get("now").date(), []
    if state.has("weather"):
        sections.append(facts.weather(state.get("weather"), state.get("reminder", "")))
    if state.has("events"):
        sections.append(facts.calendar(state.get("events"), today))
    if state.has("todos"):
        sections.extend(facts.todos(state.get("todos"), today))
    return sections


def _missing(state: State) -> list[str]:
    missing = []
    if not state.has("weather"):
        failed = wording.with_cause(_("The weather could not be fetched."), state.failure("weather"))
        missing.append(failed if state.get("city") else _no_city())
    elif state.get("weather")["rain_chance"] is None:
        missing.append(_("The forecast did not say how likely rain is."))
    if not state.has("todos"):
        missing.append(_("Your todos could not be read."))
    if state.get("has_calendar") and not state.has("events"):
        missing.append(wording.with_cause(_("Your calendar could not be read."), state.failure("calendar")))
    if doubts := state.get("calendar_doubts"):
        missing += [wording.with_cause(_("Your calendar may be out of date."), doubt) for doubt in doubts]
    if state.get("has_pins"):
        missing += state.get("figures_missing", [_("Your pinned queries could not be read.")])
    return missing


def _no_city() -> str:
    return _("No city is set, so there is no weather. Add your city in Settings.")


def brief_steps(reader_of: Callable[[State], User]) -> list[Step]:
    """The steps that leave a brief in `state.result`, each run in its reader's language and zone."""

    def for_reader(function: Callable[[State, User], None]) -> Callable[[State], None]:
        @wraps(function)
        def step(state: State) -> None:
            with speaking_as(reader := reader_of(state)):
                function(state, reader)

        return step

    return [
        Step("time", for_reader(get_time), label=gettext_lazy("Local time")),
        Parallel(
            Step("weather", for_reader(get_weather), label=gettext_lazy("Weather"), required=False, retries=1),
            Step("todos", for_reader(get_todos), label=gettext_lazy("Todos"), required=False),
            ConditionalStep(
                "calendar",
                for_reader(get_events),
                condition=lambda state: state.get("has_calendar"),
                explanation=gettext_lazy("Runs only if you have a calendar in Sources."),
                label=gettext_lazy("Calendar"),
                required=False,
            ),
            ConditionalStep(
                "figures",
                for_reader(pins.gather),
                condition=lambda state: state.get("has_pins"),
                explanation=gettext_lazy("Runs only if you have pinned a query."),
                label=gettext_lazy("Pinned figures"),
                required=False,
            ),
            name="gather",
            label=gettext_lazy("Gather the facts"),
        ),
        ConditionalStep(
            "rain_reminder",
            for_reader(remind_of_rain),
            condition=lambda state: state.get("will_rain"),
            explanation=gettext_lazy("Runs only when the chance of rain is over 40 percent."),
            label=gettext_lazy("Rain reminder"),
            required=False,
        ),
        ConditionalStep(
            "compose",
            for_reader(compose),
            condition=lambda state: has_claude(),
            explanation=gettext_lazy("Runs only when Claude is set up."),
            label=gettext_lazy("Compose with Claude"),
            required=False,
            retries=2,
        ),
        Step("finish", for_reader(finish), label=gettext_lazy("Finish the brief"), requires=("now",)),
    ]


daily_brief = Workflow(
    "daily_brief",
    brief_steps(lambda state: state.user),
    input=NoInput,
    label=gettext_lazy("Daily brief"),
    description=gettext_lazy("Your weather, todos and calendar for today, in your own language."),
)
