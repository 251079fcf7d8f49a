from tests.support.stack import ROOT
from workflows.sources import limits


def test_the_manual_states_every_limit():
    stated = (ROOT / "docs/reference/sources.md").read_text().partition("## Limits")[2]
    for name, value in vars(limits).items():
        if name.isupper() and name != "MEGABYTE":
            assert (f" {value // limits.MEGABYTE:,} MB" if name.endswith("BYTES") else f" {value:,} ") in stated, name
