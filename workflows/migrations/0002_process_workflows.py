from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("workflows", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="process",
            name="workflows",
            field=models.JSONField(null=True),
        ),
    ]
