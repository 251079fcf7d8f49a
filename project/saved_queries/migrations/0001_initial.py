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
            name='Pin',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('public_id', models.CharField(default=workflows.support.ids.new_public_id, editable=False, max_length=20, unique=True)),
                ('title', models.CharField(max_length=200)),
                ('sql', models.TextField()),
                ('created_at', models.DateTimeField(default=workflows.support.clock.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='pins', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64)),
                ('about', models.CharField(max_length=64)),
                ('created_at', models.DateTimeField(default=workflows.support.clock.now)),
                ('owner', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='workflows.run')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('owner', 'key', 'about'), name='one_proposal_while_it_is_true')],
            },
        ),
    ]
