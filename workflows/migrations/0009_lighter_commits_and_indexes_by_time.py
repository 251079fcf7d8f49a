import django.db.models.deletion
import workflows.support.clock
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('workflows', '0008_definition_stored_at'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='branch',
            name='running_branches_have_a_lease',
        ),
        migrations.RemoveIndex(
            model_name='branch',
            name='branches_by_status',
        ),
        migrations.AlterField(
            model_name='attempt',
            name='run',
            field=models.ForeignKey(db_constraint=False, on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='workflows.run'),
        ),
        migrations.AlterField(
            model_name='branch',
            name='due_at',
            field=models.DateTimeField(default=workflows.support.clock.now, null=True),
        ),
        migrations.AddIndex(
            model_name='branch',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['status', 'due_at'], name='branches_due'),
        ),
        migrations.AddIndex(
            model_name='branch',
            index=models.Index(condition=models.Q(('lease_until__isnull', False)), fields=['status'], name='branches_leased'),
        ),
    ]
