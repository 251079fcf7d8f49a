"""`manage.py evaluate`. The model is scripted, so this tests the scoring and says nothing of answer quality."""

import io
import json

import pytest
from django.core.management import CommandError, call_command

from approvals.models import Action
from tests.support.ask import data, draft, message, plan

DATA = ["router", "tools", "query", "verify", "draft", "check", "answer"]


@pytest.fixture
def evaluate(tmp_path):
    def run(*cases, options=()):
        file, out = tmp_path / "questions.jsonl", io.StringIO()
        lines = [case if isinstance(case, str) else json.dumps(case, ensure_ascii=False) for case in cases]
        file.write_text("\r\n".join(lines) + "\r\n", encoding="utf-8-sig")
        call_command("evaluate", str(file), *options, stdout=out, stderr=io.StringIO())
        return out.getvalue()

    return run


@pytest.mark.django_db(transaction=True)
def test_it_reports_accuracy_path_and_cost_and_proposes_nothing(evaluate, claude, company):
    unclear = plan(missing={"about": "period", "question": "When?"})
    claude.say(plan(data()), draft("Billing 最多，有 31 件。"))
    claude.say(unclear, plan(data(), email="email it"), draft("Login has 12."), message("ops@example.com"))
    claude.say(unclear)

    report = json.loads(
        evaluate(
            {"question": "哪一類最多？", "answer": {"label": "billing", "value": 31}, "path": DATA},
            {"question": "Lately? email it to ops@example.com", "replies": ["March"], "answer": 31, "path": DATA},
            {"question": "How are we doing?", "path": ["router", "clarify"]},
            options=["--json"],
        )
    )

    assert [(each["correct"], each["path_matches"]) for each in report["questions"]] == [
        (True, True),
        (False, False),
        (None, True),
    ]
    assert (report["accuracy"]["share"], report["path"]["right"], report["tokens"]) == (0.5, 2, 7 * 1200)
    assert report["cost"] == pytest.approx(7 * 0.008)
    assert report["questions"][1]["path"][-1] == "check_action"
    assert not Action.objects.exists()

    claude.say(plan(data()), draft("Login has 12."))
    printed = evaluate({"question": "Most?", "answer": ["Billing", 12]})
    assert "lacks: Billing" in printed
    assert "Accuracy: 0 of 1 (0%)\nPath: not measured\nCost: $0.0160" in printed


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ([], "has no questions"),
        ([{"question": "a", "answer": 1}, "{oops"], "Line 2 is not a JSON object"),
        ([{"answer": 1}], "question: Field required"),
        ([{"question": "a"}], "Line 1 expects nothing"),
        ([{"question": "a", "path": ["sql"]}], "“sql”, which is not a step"),
        ([{"question": "a", "answer": 0}], "Set ANTHROPIC_API_KEY"),
    ],
)
def test_a_bad_file_or_no_key_is_refused_before_anything_is_asked(evaluate, lines, problem):
    with pytest.raises(CommandError, match=problem):
        evaluate(*lines)
