"""Filling an installation with copies of one finished run. This is imported inside that installation."""

from django.db import connection, transaction
from django.db.models import Model

from workflows.models import Attempt, Branch, Run


@transaction.atomic
def copy_run(public_id: str, count: int) -> None:
    run, last = Run.objects.get(public_id=public_id), Run.objects.latest("pk").pk
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT i FROM n"
    _copy(Run, f"({numbers}) AS n WHERE old.id = {run.pk}", public_id=f"'copy{last}x' || n.i")
    _copy(Branch, f"workflows_run r WHERE old.run_id = {run.pk} AND r.id > {last}", run_id="r.id")
    others = f"workflows_branch b WHERE old.run_id = {run.pk} AND b.run_id > {last} ORDER BY b.id, old.id"
    _copy(Attempt, others, run_id="b.run_id", branch_id="b.id")


def _copy(model: type[Model], once_for_each: str, **changed: str) -> None:
    table, columns = model._meta.db_table, [str(field.column) for field in model._meta.fields if not field.primary_key]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(changed.get(column, f'old."{column}"') for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {table} ({names}) SELECT {values} FROM {table} old, {once_for_each}")
