"""The far side of `tests.support.fork_server`: it imports the slow modules once, and forks for each command.

It has no settings, so a module that depends on an installation fails to import here, and can't leak into another.
"""

import gc
import importlib
import json
import os
import runpy
import sys

SLOW_TO_IMPORT = """
    anthropic httpx2 redis waitress.server whitenoise.middleware
    celery.app.base celery.app.control celery.worker.consumer kombu.transport.filesystem kombu.transport.redis
    django.contrib.admin django.core.management.commands.migrate django.core.wsgi django.views.debug
    django.db.backends.postgresql.base django.db.backends.sqlite3.base
    smtplib workflows workflows.support.markdown
    workflows.sources.documents.document workflows.sources.tables.reader project.flows.ask.checker.figure_check
"""


def preload():
    """Returns the errors. A module that is left out only makes starts slower, so one test fails for it, not all."""
    errors = {}
    for name in SLOW_TO_IMPORT.split():
        try:
            importlib.import_module(name)
        except Exception as error:
            errors[name] = repr(error)
    return errors


def serve(errors):
    """Answers a line with a line until the tests end. It returns only in a child, with what that is to run."""
    for line in sys.stdin:
        match json.loads(line):
            case {"errors": True}:
                print(json.dumps(errors), flush=True)
            case {"poll": pid}:
                ended, status = os.waitpid(pid, os.WNOHANG)
                print(json.dumps(os.waitstatus_to_exitcode(status) if ended else None), flush=True)
            case request if os.fork() == 0:
                os.setsid()
                print(os.getpid(), flush=True)  # Only now can its group be signalled.
                return request
    os._exit(0)


def become(arguments, env, folder, streams):
    for number, path in enumerate(streams):
        opened = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT if number else os.O_RDONLY)
        os.dup2(opened, number)
        os.close(opened)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    # A timed step's process would otherwise import whichever checkout is installed, which may not be this one.
    os.environ["PYTHONPATH"] += os.pathsep + sys.path[0]
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


if __name__ == "__main__":
    sys.path[0] = sys.argv[1]
    gc.disable()
    errors = preload()
    gc.freeze()
    gc.enable()
    become(**serve(errors))
