"""The `countersign` command, which is also `manage.py`."""

import gc
import os
import sys

import django
from django.core.management import execute_from_command_line, get_commands

from project.environment import BadSetting
from project.shadowing import refuse_shadows

# These must work on a database that is unreachable, or that they are about to change themselves.
UNPREPARED = {"check", "doctor", "makemigrations", "migrate", "restore", "showmigrations", "sqlmigrate", "translations"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    # Last, so that a stray file in the current folder can't replace a library.
    sys.path.append(os.getcwd())  # noqa: PTH109
    try:
        refuse_shadows([])
        _load()
        _run(sys.argv)
    except BadSetting as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _load() -> None:
    # What is imported lives as long as the process, so looking for garbage in it only slows the start by a fifth.
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()


def _run(argv: list[str]) -> None:
    from django.conf import settings
    from django.db import OperationalError

    from project import key_check, logs, schema
    from workflows.errors import DefinitionError
    from workflows.redaction import redact

    logs.catch_strays()
    refuse_shadows(settings.COUNTERSIGN_WORKFLOWS)
    command = argv[1] if len(argv) > 1 else "help"
    try:
        if command in get_commands() and command not in UNPREPARED and not {"-h", "--help"} & set(argv):
            schema.prepare()
            key_check.require_same_key()
        execute_from_command_line(argv)
    except DefinitionError as error:
        sys.exit(redact(str(error)))
    except (OperationalError, schema.Unusable) as error:
        sys.exit(schema.explain(error))
