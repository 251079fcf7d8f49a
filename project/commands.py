"""Starting Django, preparing the database, and running a management command."""

import gc
import os
import sys
from pathlib import Path

import django
from django.core.management import execute_from_command_line, get_commands, load_command_class

from project import VERSION
from project.config.environment import BadSetting
from project.config.name_clashes import OUR_PACKAGES, refuse_shadows

# These must work on a database that is unreachable, or that they are about to change themselves.
UNPREPARED = {"check", "doctor", "makemigrations", "migrate", "restore", "showmigrations", "sqlmigrate", "translations"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
    # Last, so that a stray file in the current folder can't replace a library.
    sys.path.append(str(Path.cwd()))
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
    # A long page makes many thousands of objects that are no garbage yet, and would be searched again and again.
    gc.set_threshold(20_000)
    gc.enable()


def _run(argv: list[str]) -> None:
    from django.conf import settings
    from django.db import OperationalError

    from project.accounts import key_check
    from project.config import logs, schema
    from workflows.mail import mailer
    from workflows.support.errors import DefinitionError
    from workflows.support.redaction import redact
    from workflows.support.refusals import Invalid

    logs.catch_strays()
    refuse_shadows(settings.COUNTERSIGN_WORKFLOWS)
    if argv[1:] in ([], ["help"], ["-h"], ["--help"]):
        return print(_overview(Path(argv[0]).name))
    if argv[1:] in (["version"], ["--version"]):
        return print(f"Countersign {VERSION}")
    try:
        mailer.check_settings()
    except Invalid as error:
        raise BadSetting(str(error)) from error
    command = argv[1]
    try:
        if command in get_commands() and command not in UNPREPARED and not {"-h", "--help"} & set(argv):
            schema.prepare()
            key_check.require_same_key()
        execute_from_command_line(argv)
    except DefinitionError as error:
        sys.exit(redact(str(error)))
    except (OperationalError, schema.Unusable) as error:
        sys.exit(schema.explain(error))


def _overview(program: str) -> str:
    ours = {name: app for name, app in sorted(get_commands().items()) if app.partition(".")[0] in OUR_PACKAGES}
    lines = [f"  {name:<14}{load_command_class(app, name).help}" for name, app in ours.items()]
    lines = sorted([*lines, f"  {'hook':<14}Hold Claude Code's tool calls for approval."])
    more = f"“{program} COMMAND --help” says more. Django's own commands work too: see “{program} help --commands”."
    return "\n".join([f"Start everything with “{program} up”.", "", *lines, "", more])
