"""A step may use other databases through Django, whose errors look just the same as those of ours."""

from functools import cached_property
from typing import Any

from django.db import DEFAULT_DB_ALIAS, Error, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.utils import DatabaseErrorWrapper

from workflows.runtime import outages


class MarksOwnErrors(BaseDatabaseWrapper):
    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        is_ours = self.settings_dict is connections.settings[DEFAULT_DB_ALIAS]
        return _OwnErrors(self) if is_ours else DatabaseErrorWrapper(self)


class _OwnErrors(DatabaseErrorWrapper):
    def __exit__(self, *exception: Any) -> None:
        try:
            super().__exit__(*exception)
        except Error as error:
            outages.mark_as_ours(error)
            raise
