from django.db import migrations, models


def pass_over_what_was_told(apps, schema_editor):
    if last := apps.get_model("approvals", "AuditEntry").objects.aggregate(last=models.Max("number"))["last"]:
        apps.get_model("approvals", "Switches").objects.update_or_create(pk=1, defaults={"told_to": last})


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0009_troubles'),
    ]

    operations = [
        migrations.AddField(
            model_name='switches',
            name='told_to',
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.RunPython(pass_over_what_was_told, migrations.RunPython.noop),
    ]
