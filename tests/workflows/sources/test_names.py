"""Nobody can tell, by trying a name, whether someone else's private source has it."""

import pytest

from tests.support.sources import carry_out, rows, upload, workbook
from workflows.sources import library
from workflows.sources.lookups.agenda import find_events
from workflows.sources.lookups.queries import run_query
from workflows.sources.lookups.searches import run_search
from workflows.support.refusals import Conflict, Refused


def add(user, name, content="a,n\nx,2\n", everyone=False):
    file = upload(content, "file.xlsx" if isinstance(content, bytes) else "file.csv")
    source = library.create(user, name, file, everyone=everyone)
    assert carry_out(library.replace(user, source, file), user).status == "completed"
    source.refresh_from_db()
    return source


@pytest.mark.parametrize(
    "use",
    [
        lambda user, name: run_query(user, f"FROM {name}", warn=print),
        lambda user, name: run_search(user, "a", warn=print, sources=[name]),
        lambda user, name: find_events(user, name, None, warn=print),
    ],
    ids=["query", "search", "events"],
)
def test_a_private_name_is_refused_as_an_unknown_one_is(requester, outsider, use):
    def refusal(name):
        with pytest.raises(Refused) as raised:
            use(outsider, name)
        return raised.type, str(raised.value).replace(name, "…")

    add(requester, "layoffs")
    assert refusal("layoffs") == refusal("picnics")


def test_a_private_name_is_free_for_others_and_each_reads_their_own(requester, outsider):
    add(requester, "layoffs", "a,n\nx,1\n")
    add(outsider, "layoffs", everyone=True)
    assert (rows("SELECT n FROM layoffs", requester), rows("SELECT n FROM layoffs", outsider)) == ([[1]], [[2]])
    with pytest.raises(Conflict):
        add(outsider, "Layoffs")


def test_a_sheets_table_is_named_without_regard_to_private_ones(requester, outsider):
    add(requester, "hr_layoffs")
    source = add(outsider, "hr", workbook(Main=[["a", "n"], ["x", 1]], Layoffs=[["a", "n"], ["x", 1]]))
    assert [table.name for table in source.current.tables.all()] == ["hr", "hr_layoffs"]


def test_whoever_sees_two_of_a_name_reads_the_older_and_is_told(requester, outsider, admin, client_for):
    add(requester, "sales", "a,n\nx,1\n")
    newer, warnings = add(outsider, "sales"), []

    assert run_query(admin, "SELECT n FROM sales", warn=warnings.append).result["rows"] == [[1]]
    assert f"This one is from {requester}." in warnings[0]
    assert "your queries read that one" in client_for(admin).get(newer.get_absolute_url()).text
