"""What the product words for one person is shown to another in their own language."""

import time
from collections import defaultdict
from html import unescape

import pytest
from django.utils import translation

from tests.workflows.engine.script import fails
from workflows import ForEachStep, Step, Workflow, translator
from workflows.testing import run


def read_in(language, text):
    with translation.override(language):
        return translator.for_reader(text)


def values_for(template):
    """With a value of its own for each place."""
    places = enumerate(dict(translator.PLACEHOLDER.findall(template)).items(), 2)
    return {name: number if kind in "dfg" else f"<{number}.é>" for number, (name, kind) in places}


@pytest.mark.parametrize("language", ["en", "zh-hant"])
def test_every_sentence_of_the_catalogue_is_read_back(language):
    sentences = translator._sentences(language)
    assert len(sentences) > 500
    meanings = defaultdict(set)  # Two messages may have one translation.
    for message in sentences:
        values = defaultdict(lambda: 1, values_for(message.stored))
        meanings[message.stored % values].add(message.wanted[-1] % values)

    assert [stored for stored, wanted in meanings.items() if read_in(language, stored) not in wanted] == []


@pytest.mark.parametrize(
    "text", ["Status", "version 3 is old", "Stock is low. Order more.", "庫存不足。請補貨。", "100% of %(this)s", ""]
)
def test_peoples_own_words_stay_as_written(text):
    assert read_in("en", text) == read_in("zh-hant", text) == text


def test_a_value_in_quotation_marks_is_never_reworded():
    stored = "“Nobody answered in time.” must be a list, not str."

    assert "Nobody answered in time." in read_in("zh-hant", stored) != stored


def test_only_the_products_own_steps_are_renamed():
    assert read_in("zh-hant", "“Download” failed: x").startswith("「下載」")
    assert read_in("zh-hant", "“Status” failed: x").startswith("「Status」")


def test_no_text_makes_reading_slow():
    nearly = [" ".join(message.words[:-1]) for message in translator._sentences("zh-hant") if len(message.words) > 3]
    read_in("zh-hant", " ".join(nearly))
    started = time.process_time()
    for text in [*(f"{each}. " * 100 for each in nearly[:10]), "“a” failed: " * 160, "a. " * 600 + "rejected “"]:
        read_in("zh-hant", text[:2000])

    assert time.process_time() - started < 2


@pytest.mark.django_db
@pytest.mark.parametrize(("theirs", "mine"), [("en", "zh-hant"), ("zh-hant", "en")])
def test_a_run_reads_as_it_would_have_for_the_reader(requester, admin, client_for, api_for, theirs, mine):
    steps = [
        Step("list", lambda state: state.set("items", [1])),
        ForEachStep("each", lambda item, state: {}[item], "items"),
        Step("optional", lambda state: {"lost": 1}, required=False),
        fails("last", requires=["total"]),
    ]
    for user, language in ((requester, theirs), (admin, mine)):
        user.language = language
        user.save()
    trial, own = (run(Workflow("w", steps), user=user) for user in (requester, admin))
    assert {trial.error, *trial.warnings}.isdisjoint([own.error, *own.warnings])

    shown = api_for(admin).get(f"/runs/{trial.run.public_id}").json()
    page = unescape(client_for(admin).get(trial.run.get_absolute_url()).text)

    assert (shown["error"], shown["warnings"]) == (own.error, own.warnings)
    assert all(text in page for text in [own.error, *own.warnings])
    assert not any(text in page for text in [trial.error, *trial.warnings])
