"""Log lines: JSON for a collector, text for a person at a terminal, and never a secret."""

import json
import logging
import sys
from datetime import UTC, datetime

from workflows.redaction import redact


class LineFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            # Redacted before it is escaped, which would disguise a secret that has punctuation in it.
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            line["exception"] = redact(self.formatException(record.exc_info))
        if sys.stderr.isatty():
            headline = f"{self.formatTime(record, '%X')} {line['level']}: {line['message']}"
            return f"{headline}\n{line.get('exception', '')}".strip()
        return json.dumps(line)
