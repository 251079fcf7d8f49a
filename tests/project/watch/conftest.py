import pytest

SQL = "SELECT week, region, conversion_rate FROM rates"
OPS = "ops@example.com"
TERMS = {"title": "Conversion", "sql": SQL, "condition": "falls", "threshold": 10, "to": OPS}


@pytest.fixture
def rates(add_source, set_clock, settings):
    """Sets last week's rates. Each was 5 the week before, and it is now Monday at 08:30."""
    settings.SESSION_COOKIE_AGE = 100 * 365 * 86400
    set_clock("2027-03-08T08:30Z")

    def set_rates(hong_kong=4.4, taipei=5.1, **options):
        lines = ["week,region,conversion_rate", "2027-02-22,Hong Kong,5.0", "2027-02-22,Taipei,5.0"]
        lines += [f"2027-03-01,Hong Kong,{hong_kong}", f"2027-03-01,Taipei,{taipei}"]
        return add_source("rates.csv", "\n".join(lines), **options)

    return set_rates
