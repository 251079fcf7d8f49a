import json

from django.db import migrations, models


def set_aside_addresses_that_people_typed(apps, schema_editor):
    """The audit trail says who gave each person their present address."""
    entries = apps.get_model("approvals", "AuditEntry").objects.filter(event="user.changed").order_by("-number")
    for user in apps.get_model("accounts", "User").objects.exclude(email="").exclude(role="admin"):
        changes = (
            one for one in entries.filter(subject=user.username) if "email" in json.loads(one.detail_json)["after"]
        )
        if (latest := next(changes, None)) and latest.actor == user.username:
            user.email, user.unconfirmed_email = "", user.email
            user.save(update_fields=["email", "unconfirmed_email"])


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0001_initial"),
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="user",
            name="link_salt",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="user",
            name="reset_asked_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="user",
            name="session_salt",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="user",
            name="unconfirmed_email",
            field=models.EmailField(blank=True, max_length=254),
        ),
        migrations.RunPython(set_aside_addresses_that_people_typed, migrations.RunPython.noop),
    ]
