import re
from datetime import timedelta
from pathlib import Path

import pytest
import yaml
from django.test import Client
from prometheus_client.parser import text_string_to_metric_families

from project.triggers import roster
from workflows import stand_ins
from workflows.engine import runs
from workflows.models import Process, Run
from workflows.support import clock

ROOT = Path(__file__).parents[3]


def families(api):
    reply = api.client.get("/metrics")
    assert reply["Content-Type"].startswith("text/plain")
    return list(text_string_to_metric_families(reply.content.decode()))


def test_the_metrics_say_what_the_database_holds_and_name_nobody(auditor, requester, api_for, propose):
    propose()
    runs.start("daily_brief", requester)
    Run.objects.update(input_tokens=120, cost_micros=2_500_000)
    trigger = roster.add(None, None, name="mei@kestrel.test", workflow="daily_brief", owner=requester)
    stand_ins.move_clock(timedelta(minutes=10))
    type(trigger).objects.update(failed_at=clock.now())
    for name, silent in (("a", 0), ("b", 0), ("dead", 60)):
        Process.objects.create(name=name, duty="runs", seen_at=clock.now() - timedelta(seconds=silent))

    samples = [sample for family in families(api_for(auditor)) for sample in family.samples]

    found = {" ".join([each.name.removeprefix("countersign_"), *each.labels.values()]): each.value for each in samples}
    expected = {
        "runs queued": 1,
        "runs failed": 0,
        "actions pending_approval": 1,
        "queue_depth runs": 1,
        "queue_depth sending": 0,
        "unknown_outcomes": 0,
        "workers runs": 2,
        "workers sending": 0,
        f"trigger_failing {trigger.public_id} webhook": 1,
        "model_tokens input": 120,
        "model_cost_dollars": 2.5,
    }
    assert {name: found[name] for name in expected} == expected
    assert [found["queue_age_seconds runs"], found["oldest_waiting_approval_seconds"]] == pytest.approx([600] * 2, 0.1)
    assert not re.search("kestrel|requester", str(samples))


def test_it_takes_an_admins_or_auditors_token_that_may_read(admin, approver, api_for, client_for):
    callers = [Client(), client_for(admin), api_for(approver).client, api_for(admin, scopes=["run"]).client]

    assert [caller.get("/metrics").status_code for caller in callers] == [401, 401, 403, 403]


def test_the_alerts_and_the_manual_name_the_metrics_that_exist(admin, api_for):
    names = {family.name for family in families(api_for(admin))}
    [group] = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]

    for rule in group["rules"]:
        assert set() < set(re.findall(r"countersign_\w+", rule["expr"])) <= names
    assert set(re.findall(r"countersign_\w+", (ROOT / "docs/how-to/monitor.md").read_text())) == names
