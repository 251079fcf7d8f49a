"""Makes the broker repeat itself, from inside each Countersign process, so that it works for either broker."""

import threading
from collections import deque
from pathlib import Path
from typing import Any

from celery import current_app
from celery.signals import after_task_publish


def repeat_messages_while(switch: Path, tally: Path) -> None:
    """While `switch` exists, each message goes out twice more, with an old one. `tally` grows by a byte for each."""
    recent: deque[tuple[str, Any, str]] = deque(maxlen=50)
    repeating = threading.local()

    def published(sender: str, body: Any, routing_key: str, **_: Any) -> None:
        if getattr(repeating, "now", False):
            return
        recent.append(message := (sender, body[0], routing_key))
        if switch.exists():
            repeating.now = True
            try:
                for task, arguments, queue in (message, message, recent[0]):
                    current_app.send_task(task, arguments, queue=queue, ignore_result=True)
                    with tally.open("ab") as count:
                        count.write(b".")
            finally:
                repeating.now = False

    after_task_publish.connect(published, weak=False)
