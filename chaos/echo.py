"""Makes the broker repeat itself, from inside each Countersign process, so that it works for either broker."""

from collections import deque
from pathlib import Path

from workflows.runtime.jobs import Job


def repeat_messages_while(switch: Path, tally: Path) -> None:
    """While `switch` exists, each message goes out twice more, with an old one. `tally` grows by a byte for each."""
    recent: deque[tuple[Job, int]] = deque(maxlen=50)
    publish = Job.publish

    def publish_and_repeat(job: Job, row_id: int) -> bool:
        recent.append(message := (job, row_id))
        is_out = publish(*message)
        for again in (message, message, recent[0]) if switch.exists() else ():
            if publish(*again):
                with tally.open("ab") as count:
                    count.write(b".")
        return is_out

    Job.publish = publish_and_repeat  # type: ignore[method-assign, assignment]
