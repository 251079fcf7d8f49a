from datetime import datetime

import pytest

from workflows.support import clock


@pytest.fixture
def set_clock():
    """Moves this process's clock to an ISO time."""
    return lambda moment: clock.move(datetime.fromisoformat(moment) - clock.now())


def change(user, **fields):
    for name, value in fields.items():
        setattr(user, name, value)
    user.save()
    return user
