import django.db.models.deletion
import workflows.support.clock
import workflows.support.ids
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('workflows', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.CharField(default=workflows.support.ids.new_public_id, editable=False, max_length=20, unique=True)),
                ('workflow', models.CharField(max_length=200)),
                ('title', models.CharField(blank=True, max_length=200)),
                ('input_json', models.TextField()),
                ('cron', models.CharField(max_length=200)),
                ('time_zone', models.CharField(max_length=64)),
                ('email_result', models.BooleanField(default=True)),
                ('may_overlap', models.BooleanField(default=False)),
                ('managed_at', models.CharField(blank=True, max_length=200)),
                ('next_at', models.DateTimeField(db_index=True, null=True)),
                ('created_at', models.DateTimeField(default=workflows.support.clock.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='schedules', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Tick',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField()),
                ('outcome', models.CharField(choices=[('started', 'Started'), ('skipped', 'Skipped'), ('failed', 'Could not start')], max_length=16)),
                ('detail', models.TextField(blank=True)),
                ('to_report', models.BooleanField(default=False)),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='workflows.run')),
                ('schedule', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='ticks', to='schedules.schedule')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('to_report', True)), fields=['id'], name='ticks_to_report')],
            },
        ),
    ]
