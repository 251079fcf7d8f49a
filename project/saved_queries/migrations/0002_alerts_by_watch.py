"""Give each standing alert to the watch that proposed it, so that watches with the same terms don't share one."""

from decimal import Decimal
from hashlib import sha256
from typing import Any

from django.db import migrations

from workflows.support import codec


def shared_key(terms: dict[str, Any]) -> str:
    def text(name: str, default: str = "") -> str:
        return str(terms.get(name) or default).strip()

    threshold = f"{Decimal(str(terms['threshold'])).normalize():f}"
    question = [text("sql").split(), text("condition"), threshold, bool(terms.get("finished_only"))]
    columns = [text(f"{name}_column") for name in ("figure", "period", "name")]
    propose = text("propose", "email")
    told = text("to" if propose == "email" else "assignee")
    return sha256(ascii([question, columns, propose, told]).encode()).hexdigest()


def assign(apps: Any, schema_editor: Any) -> None:
    alerts, ticks = apps.get_model("watch", "Alert").objects, apps.get_model("schedules", "Tick").objects
    sharers: dict[tuple[int, str], list[Any]] = {}
    for watch in apps.get_model("schedules", "Schedule").objects.filter(workflow="watch").order_by("id"):
        sharers.setdefault((watch.owner_id, shared_key(codec.loads(watch.input_json))), []).append(watch)
    for alert in list(alerts.all()):
        if watches := sharers.get((alert.owner_id, alert.key)):
            started = (each for each in watches if ticks.filter(schedule=each, run=alert.run_id or 0).exists())
            alert.key = sha256(f"{alert.key}{next(started, watches[0]).public_id}".encode()).hexdigest()
            alert.save(update_fields=["key"])


class Migration(migrations.Migration):
    dependencies = [("watch", "0001_initial"), ("schedules", "0001_initial")]

    operations = [migrations.RunPython(assign, migrations.RunPython.noop)]
