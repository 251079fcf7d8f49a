from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('workflows', '0006_erasure'),
    ]

    operations = [
        migrations.AddField(
            model_name='branch',
            name='stop_asked_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='pruned_at',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name='run',
            name='watched_until',
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name='branch',
            index=models.Index(condition=models.Q(('stop_asked_at__isnull', False)), fields=['run', 'id'], name='branches_to_stop'),
        ),
    ]
