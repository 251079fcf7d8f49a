from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('workflows', '0007_turns_and_slices'),
    ]

    operations = [
        migrations.AddField(
            model_name='definition',
            name='stored_at',
            field=models.DateTimeField(null=True),
        ),
    ]
