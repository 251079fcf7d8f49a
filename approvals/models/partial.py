from collections.abc import Sequence

from django.db.models import BooleanField, F, Func


def spelled_out(field: str, values: Sequence[str]) -> Func:
    """`field IN (…)` with our own constants written in: a database can't match parameters to a partial index."""
    listed = ", ".join(f"'{value}'" for value in values)
    return Func(F(field), template=f"%(expressions)s IN ({listed})", output_field=BooleanField())
