"""Sources and Claude's replies in `workflows.testing`."""

import pytest
from pydantic import BaseModel

from workflows import AgentStep, Busy, Invalid, Step, Workflow, ask_claude, has_claude, query, search
from workflows.testing import add_source, run, script_claude, use_tool

pytestmark = pytest.mark.django_db


class Order(BaseModel):
    boxes: int


def giving(function, **options):
    return Workflow("tried", [Step("only", lambda state: setattr(state, "result", function(state)), **options)])


def test_files_become_sources_for_everyone(tmp_path, outsider):
    (tmp_path / "stock.csv").write_text("tea,boxes\noolong,30\ngreen,10\n")
    (tmp_path / "rules.md").write_text("# Refunds\n\nA refund takes ten days.")
    add_source(tmp_path / "stock.csv")
    add_source(str(tmp_path / "rules.md"), "Handbook")
    assert run(giving(lambda state: query(state, "SELECT sum(boxes) FROM stock").result["rows"])).result == [[40]]
    trial = run(giving(lambda state: search(state, "refund").result["hits"][0]["source"]), user=outsider)
    assert (trial.result, trial.warnings) == ("Handbook", [])


def test_a_file_that_cannot_be_read_says_so(tmp_path):
    (tmp_path / "rules.pdf").write_text("Not a PDF")
    with pytest.raises(Invalid):
        add_source(tmp_path / "rules.pdf")


def test_a_search_with_no_documents_is_not_silent():
    with pytest.warns(UserWarning, match="add_source"):
        trial = run(giving(lambda state: search(state, "refund").result["hits"]))
    assert "no documents" in trial.warnings[0]


def test_claude_gives_the_scripted_replies_in_order():
    def ask(state):
        return [has_claude(), ask_claude(state, "How many?", output=Order).boxes, ask_claude(state, "Why?")]

    with script_claude(Busy("Overloaded"), Order(boxes=40), str.upper) as prompts:
        assert run(giving(ask, retries=1)).result == [True, 40, "WHY?"]
    assert (prompts, has_claude()) == (["How many?", "How many?", "Why?"], False)


def test_an_agent_calls_the_scripted_tools():
    def in_stock(name: str) -> str:
        """How much of a tea is left."""
        return f"3 boxes of {name}"

    agent = Workflow("tried", [AgentStep("order", "Reorder.", [in_stock], output=Order)])
    both = [use_tool("in_stock", name="oolong"), use_tool("in_stock", name="green")]
    with script_claude(both, use_tool("in_stock", name="black"), {"boxes": 7}) as prompts:
        assert run(agent).state["order"] == Order(boxes=7)
    assert all(f"3 boxes of {name}" in prompts[-1] for name in ("oolong", "green", "black"))


def test_a_missing_reply_fails_the_test_even_if_the_workflow_goes_on():
    with pytest.raises(AssertionError, match="no reply left for: Why"), script_claude():
        run(giving(lambda state: ask_claude(state, "Why?"), required=False))
