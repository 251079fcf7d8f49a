"""Log lines: JSON for a collector, text for a person at a terminal, and never a secret."""

import json
import logging
import re
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from workflows.support import correlation
from workflows.support.redaction import redact

# A failed request is logged with its path, and these paths are secrets.
ONE_TIME_LINK = re.compile(r"(/setup/|/password/\w+/)[\w-]{20,}")
API_TOKEN = re.compile(r"\bcs_[\w-]{43}")


class LineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "correlation_id": correlation.current()
            or getattr(getattr(record, "request", None), "correlation_id", None),
            # Redacted before it is escaped, which would disguise a secret that has punctuation in it.
            "message": _clean(record.getMessage()),
        }
        if record.exc_info:
            line["exception"] = _clean(self.formatException(record.exc_info))
        if sys.stderr.isatty():
            headline = f"{self.formatTime(record, '%X')} {line['level']}: {line['message']}"
            return f"{headline}\n{line.get('exception', '')}".strip()
        return json.dumps(line)


def catch_strays() -> None:
    """Warnings and uncaught errors would otherwise go straight to standard error, secrets and all."""

    def uncaught(kind: type[BaseException], error: Any, traceback: Any) -> None:
        if kind is not SystemExit:
            logging.getLogger("project").critical("Stopped by an error", exc_info=(kind, error, traceback))

    logging.captureWarnings(True)
    sys.excepthook = uncaught
    threading.excepthook = lambda thread: uncaught(thread.exc_type, thread.exc_value, thread.exc_traceback)


def _clean(text: str) -> str:
    return ONE_TIME_LINK.sub(r"\1[secret]", API_TOKEN.sub("[secret]", redact(text)))
