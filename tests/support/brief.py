from datetime import datetime

import pytest

from workflows import stand_ins
from workflows.support import clock


@pytest.fixture
def set_clock():
    """Moves this process's clock to an ISO time."""
    return lambda moment: stand_ins.move_clock(datetime.fromisoformat(moment) - clock.now())


def change(user, **fields):
    for name, value in fields.items():
        setattr(user, name, value)
    user.save()
    return user
