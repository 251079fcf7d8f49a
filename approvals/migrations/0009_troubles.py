from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('approvals', '0008_erasure'),
    ]

    operations = [
        migrations.CreateModel(
            name='Trouble',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('destination', models.TextField(unique=True)),
                ('failures', models.IntegerField(default=0)),
                ('rests_until', models.DateTimeField(null=True)),
            ],
        ),
    ]
