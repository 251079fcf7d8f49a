from datetime import timedelta

from project.api import rates
from workflows import testing


def test_a_token_stops_working_when_it_expires(api_for, requester, no_workers):
    api = api_for(requester, days=7)
    testing.advance(timedelta(days=6, hours=23))
    assert api.get("/runs").status_code == 200
    testing.advance(timedelta(hours=2))
    assert api.get("/runs").status_code == 401


def test_one_token_is_told_when_to_come_back_and_holds_up_no_other(
    api_for, agent_for, requester, settings, monkeypatch
):
    now = [rates.time.monotonic()]
    monkeypatch.setattr(rates, "time", type("Time", (), {"monotonic": lambda: now[0]}))
    settings.COUNTERSIGN_API_RATE = 3
    api, agent = api_for(requester), agent_for(requester)
    for ask in (lambda: api.get("/runs"), lambda: agent.post({"jsonrpc": "2.0", "id": 1, "method": "ping"})):
        *allowed, refused = (ask() for _each in range(4))
        assert ([each.status_code for each in allowed], refused.status_code) == ([200] * 3, 429)
        now[0] += int(refused["Retry-After"])
        assert (refused["Retry-After"], ask().status_code, ask().status_code) == ("20", 200, 429)
