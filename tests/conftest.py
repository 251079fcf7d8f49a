import gc
import os
from collections import Counter
from pathlib import Path

import pytest
from django.db import connection

pytest_plugins = [
    f"tests.support.{path.stem}" for path in sorted(Path(__file__).with_name("support").glob("[a-z]*.py"))
]
pytest.register_assert_rewrite(*pytest_plugins)

MARKED_BY_FIXTURE = {
    "stack": {"new_stack"},
    "browser": {"browser"},
    "once": {"browser", "own_postgres"},
    "database": {"db", "transactional_db", "live_server", "django_db_setup", "new_stack", "stack_template"},
}
# Workflows built on the engine and the sources, whose own tests run on both databases.
ON_THE_PUBLIC_API = {"agents", "ask", "claude", "daily_brief", "team_brief", "watch"}
# What a file is read as does not depend on where it is then stored.
OF_FILES = {"encodings", "pdf_forms", "questions", "reading_tables", "rechecks", "sandbox", "totals", "word_files"}
OF_FILES |= {"calendars", "documents", "links", "private_columns", "private_marks", "proxied_links", "sheets"}


def pytest_xdist_auto_num_workers():
    """Twice the processors, since a test of real processes spends half of its time waiting."""
    return (os.cpu_count() or 1) * 2


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for marker, fixtures in MARKED_BY_FIXTURE.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(marker)
        if item.path.parent.name in ON_THE_PUBLIC_API or item.path.stem.removeprefix("test_") in OF_FILES:
            item.add_marker("once")
    if connection.vendor != "postgresql":
        items[:] = [item for item in items if not item.get_closest_marker("postgres")]
    yield
    # Workers take whole files in this order. Those that wait most go first, so that the last to end are all short.
    slow = Counter(
        item.path for item in items if item.get_closest_marker("stack") or item.get_closest_marker("browser")
    )
    items.sort(key=lambda item: -slow[item.path])


@pytest.hookimpl(tryfirst=True)
def pytest_collectstart():
    gc.disable()


def pytest_collection_finish():
    """All that has been imported lives to the end, so looking for garbage in it again and again only takes time."""
    gc.freeze()
    gc.set_threshold(20_000)
    gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_a_skip_in_ci((yield))


def _fail_a_skip_in_ci(report):
    """CI installs every program, so a skip there is a test that has quietly stopped running.

    The exception is data that can't be kept in the repository, which is looked for in `../shared`.
    """
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if "shared" not in reason or (Path(__file__).parents[2] / "shared").is_dir():
            report.outcome, report.longrepr = "failed", f"A skip is a failure in CI. {reason}"
    return report
