import json
from argparse import ArgumentParser
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from project.ask import evaluation
from workflows.claude import has_claude
from workflows.support.commands import PlainCommand
from workflows.support.people import requester_named


class Command(PlainCommand):
    help = "Ask each question in a file with your own Claude key, and report accuracy, paths and cost."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help='one JSON object a line: {"question", "answer", "path"}')
        parser.add_argument("--user", help="who asks, and so whose sources are used")
        parser.add_argument("--json", action="store_true", help="print the report as JSON, and the progress on stderr")

    def handle(self, file: Path, **options: Any) -> None:
        cases = evaluation.read_cases(Path(file))
        if not has_claude():
            raise CommandError("Claude is not set up, so there is nothing to evaluate. Set ANTHROPIC_API_KEY.")
        user = requester_named(options["user"])
        progress = self.stderr if options["json"] else self.stdout
        progress.style_func = None

        outcomes = []
        for outcome in evaluation.evaluate(cases, user):
            outcomes.append(outcome)
            progress.write(_worded(outcome))
        if all(outcome.error for outcome in outcomes):
            raise CommandError(f"No question could be asked. {outcomes[0].error}")
        total = {"model": settings.COUNTERSIGN_MODEL, **evaluation.summary(outcomes)}
        if options["json"]:
            self.stdout.write(json.dumps({**total, "questions": list(map(asdict, outcomes))}, ensure_ascii=False))
            return
        self.stdout.write(f"\nAccuracy: {_share(total['accuracy'])}\nPath: {_share(total['path'])}")
        self.stdout.write(f"Cost: ${total['cost']:.4f} for {total['tokens']:,} tokens of {total['model']}")


def _worded(outcome: evaluation.Outcome) -> str:
    is_wrong = False in (outcome.correct, outcome.path_matches)
    lines = [f"{'MISS' if is_wrong else 'ok  '}  ${outcome.cost:.4f}  {outcome.question}"]
    if outcome.correct is False:
        lines.append(
            f"{'partial answer' if outcome.partial else 'answer'}: {' '.join(outcome.answer.split()) or 'none'}"
        )
        lines += [f"lacks: {', '.join(map(str, outcome.lacks))}"] if outcome.lacks else []
    lines += [f"path: {' → '.join(outcome.path)}"] if outcome.path_matches is False else []
    return "\n      ".join([*lines, *filter(None, [outcome.error])])


def _share(marks: dict[str, Any]) -> str:
    return f"{marks['right']} of {marks['of']} ({marks['share']:.0%})" if marks["of"] else "not measured"
