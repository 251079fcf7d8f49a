"""Schemathesis sends good and bad requests, made from the served OpenAPI description, to a real web server."""

import json
import subprocess
import sys
from collections import defaultdict

import httpx2
import pytest
from ninja.openapi.schema import OpenAPISchema

from project.api.root import api
from tests.project.story import LETTER

pytestmark = pytest.mark.once

FLOWS = """
from workflows import QuestionStep, Workflow

asking = Workflow("asking", [QuestionStep("ask", "Go on?")])
"""
FILL = f"""
import json
from approvals.review import intake
from project.accounts import people
from workflows import testing
from workflows.sources.models import Source

run = testing.run("asking", user=people.named("admin")).run
print(json.dumps({{
    "run_id": run.public_id,
    "question_id": run.waits.get().public_id,
    "action_id": intake.propose(people.named("requester"), "email", {LETTER!r}).public_id,
    "id": Source.objects.get().public_id,
}}))
"""
# Its own command, looking for garbage less often.
SCHEMATHESIS = "import gc, runpy; gc.set_threshold(200_000); runpy.run_module('schemathesis.cli', run_name='__main__')"
# Left out: that whatever fits the schema is accepted. The schema can't say which workflows exist, or who may approve.
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "ignored_auth",
]
# What chance would never hit upon. With these, requests get past the look-ups and into the code behind them.
REAL_VALUES = {
    ("NewRun", "workflow"): ["daily_brief", "asking"],
    ("Rerun", "step"): ["ask"],
    ("Proposal", "kind"): ["email", "task"],
    ("Verdict", "version"): [1],
    ("Edit", "version"): [1],
    ("Approval", "version"): [1],
    ("QueryIn", "sql"): ["SELECT * FROM prices"],
}


def without_links(node):
    """A made-up link would name a host that is not ours."""
    if isinstance(node, dict):
        return {key: without_links(value) for key, value in node.items() if key != "link"}
    return [without_links(item) for item in node] if isinstance(node, list) else node


def test_no_two_shapes_share_a_name(monkeypatch):
    """The description would silently show one of them in place of the other."""
    shapes, add = defaultdict(list), OpenAPISchema.add_schema_definitions

    def note(self, definitions):
        for name, shape in definitions.items():
            shapes[name].append(sorted(shape.get("properties") or shape["enum"]))
        add(self, definitions)

    monkeypatch.setattr(OpenAPISchema, "add_schema_definitions", note)
    api.get_openapi_schema()

    assert "RunOut" in shapes
    assert [name for name, found in shapes.items() if any(one != found[0] for one in found)] == []


@pytest.mark.timeout(600)
def test_no_request_breaks_the_api_and_every_reply_is_as_described(stack):
    (stack.folder / "prices.csv").write_text("item,price\ntea,120\n")
    stack.write_workflows(FLOWS).manage("sources", "add", "prices.csv", "--name", "prices")
    ids = json.loads(stack.shell(FILL))
    stack.start("web")
    schema = without_links(httpx2.get(f"{stack.url}/api/v1/openapi.json").json())
    for (shape, field), values in REAL_VALUES.items():
        fields = schema["components"]["schemas"][shape]["properties"]
        fields[field] = {"anyOf": [{"enum": values}, fields[field]]}
    (stack.folder / "openapi.json").write_text(json.dumps(schema))
    settings = {f"path.{name}": value for name, value in ids.items()} | {"query.wait": "0"}
    lines = [f'"{name}" = "{value}"' for name, value in settings.items()]
    # Deleting the one source would leave every later request for it nothing to try.
    lines += ["[[operations]]", 'include-method = "DELETE"', 'parameters = { "path.id" = "another" }']
    (stack.folder / "schemathesis.toml").write_text("\n".join(["[parameters]", *lines]))

    options = {
        "url": stack.url,
        "header": f"Authorization: Bearer {stack.tokens['admin']}",
        "checks": ",".join(CHECKS),
        "phases": "coverage,fuzzing",
        "max-examples": "5",
        "seed": "1",
        "generation-database": "none",
    }
    command = [sys.executable, "-c", SCHEMATHESIS, "run", "openapi.json", "--no-shrink"]
    command += [f"--{name}={value}" for name, value in options.items()]
    done = subprocess.run(command, cwd=stack.folder, env=stack.env, capture_output=True, text=True)

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert f"Tested: {sum(map(len, schema['paths'].values()))}" in done.stdout
    assert "Traceback" not in stack.log
