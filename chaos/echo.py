"""Makes the broker repeat itself, from inside each Countersign process, so that it works for either broker."""

from collections import deque
from contextlib import suppress
from pathlib import Path
from unittest import mock

from workflows.runtime.jobs import Job


def repeat_messages_while(switch: Path, tally: Path) -> None:
    """While `switch` exists, each message goes out twice more, with an old one. `tally` grows by a byte for each."""
    recent: deque[tuple[Job, int]] = deque(maxlen=50)
    publish = Job.publish

    def publish_again(job: Job, row_id: int) -> bool:
        recent.append(message := (job, row_id))
        is_published = publish(*message)
        for each in (message, message, recent[0]) if switch.exists() else ():
            if publish(*each):
                with suppress(OSError), tally.open("ab") as count:  # The disk may be full.
                    count.write(b".")
        return is_published

    mock.patch.object(Job, "publish", publish_again).start()
