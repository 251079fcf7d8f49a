"""A sabotage is only played by hand, so these notice when a change to Countersign leaves one with nothing to hold."""

import pkgutil
import subprocess
import sys
from unittest import mock

import pytest

from chaos import faults
from chaos.judge import PROMISES
from chaos.sabotage import SABOTAGES


@pytest.mark.parametrize("sabotage", SABOTAGES.values(), ids=SABOTAGES)
def test_a_sabotage_names_a_function_a_promise_and_faults_that_exist(sabotage):
    assert callable(pkgutil.resolve_name(sabotage.target))
    assert sabotage.promise in PROMISES
    assert set(sabotage.faults) <= set(faults.deck(mock.Mock(), sabotage.embedded))


@pytest.mark.parametrize(
    ("name", "sign"),
    [
        ("fencing", "from workflows.engine.commit_sql import NEXT_STEP; print('fence' not in NEXT_STEP)"),
        ("intent", "from workflows.runtime.jobs import JOBS; print(hasattr(JOBS['action'].run, '__wrapped__'))"),
    ],
)
def test_a_sabotage_of_what_is_built_at_the_start_takes_hold(name, sign):
    script = f"import django; from chaos.sabotage import SABOTAGES; SABOTAGES[{name!r}].apply(); django.setup(); {sign}"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "True"
