import workflows.support.clock
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("reply", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_index=True, default=workflows.support.clock.now)),
            ],
        ),
    ]
