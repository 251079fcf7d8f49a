from django.db import migrations, models
from django.utils import timezone


def note_when_people_were_asked(apps, schema_editor):
    """That is the first of the entries that have kept it waiting since."""
    entries = apps.get_model("approvals", "AuditEntry").objects.exclude(status="").order_by("-number")
    for action in apps.get_model("approvals", "Action").objects.filter(status="pending_approval").iterator():
        for status, at in entries.filter(subject=action.public_id).values_list("status", "at"):
            if status != "pending_approval":
                break
            action.asked_at = at
        action.save(update_fields=["asked_at"])


def have_open_actions_refiled(apps, schema_editor):
    """Their risk, marks and times were stored once, and the policy or who is inside may have changed since."""
    if apps.get_model("approvals", "Action").objects.exists():
        apps.get_model("approvals", "Switches").objects.update_or_create(pk=1, defaults={"refile_at": timezone.now()})


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="action",
            name="asked_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="endpoint",
            name="deduplicates",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="switches",
            name="refiled_to",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="switches",
            name="restored_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="version",
            name="widens",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("started", "Sending"),
                    ("done", "Done"),
                    ("not_done", "Not sent"),
                    ("unknown", "Outcome unknown"),
                    ("repeated", "Outcome unknown"),
                    ("undone", "Undone"),
                ],
                default="started",
                max_length=16,
            ),
        ),
        migrations.RunPython(note_when_people_were_asked, migrations.RunPython.noop),
        migrations.RunPython(have_open_actions_refiled, migrations.RunPython.noop),
    ]
