import ast
from pathlib import Path

import approvals
import workflows
from project.flows import ask


def test_the_workflow_uses_only_the_public_api():
    public = {f"{module.__name__}.{name}" for module in (workflows, approvals) for name in module.__all__}
    used = set()
    for file in Path(ask.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                used |= {f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names}

    ours = {name for name in used if name.partition(".")[0] in ("project", "workflows", "approvals")}
    assert "workflows.Workflow" in ours
    assert {name for name in ours - public if not name.startswith("project.flows.")} == set()
