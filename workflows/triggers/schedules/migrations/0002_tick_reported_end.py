from django.db import migrations, models


def watch_for_retries(apps, schema_editor):
    """A run whose failure has been reported may yet be retried, or is being retried."""
    ticks = apps.get_model("schedules", "Tick").objects
    reported = ticks.filter(to_report=False, run__isnull=False).exclude(run__status__in=["completed", "cancelled"])
    for pk, finished_at in list(reported.values_list("pk", "run__finished_at")):
        ticks.filter(pk=pk).update(to_report=True, reported_end=finished_at)


class Migration(migrations.Migration):
    dependencies = [("schedules", "0001_initial")]

    operations = [
        migrations.AddField(model_name="tick", name="reported_end", field=models.DateTimeField(null=True)),
        migrations.RunPython(watch_for_retries, migrations.RunPython.noop),
    ]
