import pytest

from tests.workflows.engine.script import sets
from workflows import Workflow
from workflows.testing import run


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("École", "école"),
        ("école", "ÉCOLE"),
        ("E\u0301cole", "école"),
        ("ΟΔΟΣ", "οδος"),
        ("Москва (центр)", "москва (Ц"),
        ("STRASSE", "straße"),
        ("台北 Office", "台北 office"),
        ("É.+%_", "é.+%_"),
    ],
)
def test_runs_are_found_whatever_the_case(requester, client_for, stored, typed):
    workflow = Workflow("w", [sets("a")])
    wanted, _other = (run(workflow, {"place": place}, user=requester).run for place in (stored, "Élan"))

    assert client_for(requester).get("/runs/", {"q": typed}).context["runs"] == [wanted]
