import pytest

from workflows import Evidence
from workflows.definitions.state import ActionResult
from workflows.support import codec

RELEASED = {
    "approvals.kinds.email": "Email",
    "approvals.kinds.task": "Task",
    "approvals.kinds.webhook": "Webhook",
    "project.flows.ask.records": "Plan Part Period WantedAction Unclear Caveat Finding Span Answer Turn Draft Message",
    "project.flows.brief_facts": "Section",
    "project.flows.watch.judging": "Finding Verdict",
    "project.flows.watch.terms": "Terms",
    "workflows.evidence": "Evidence",
    "workflows.sources.weather.forecast": "Forecast Place Sky",
    "workflows.state": "ActionResult",
}


@pytest.mark.parametrize("tag", [f"{module}:{name}" for module, names in RELEASED.items() for name in names.split()])
def test_a_released_tag_finds_its_class_and_is_the_one_still_written(tag):
    assert codec._name_of(codec._class_named(tag)) == tag


def test_a_value_is_written_under_its_tag_and_not_its_home():
    text = codec.dumps([ActionResult("id", "completed", None, None, ""), Evidence()])
    assert ('"workflows.state:ActionResult"' in text, "definitions" in text) == (True, False)
    assert codec.dumps(codec.loads(text)) == text
