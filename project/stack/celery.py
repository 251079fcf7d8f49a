"""The Celery app. A message only wakes a worker, so nothing here tries hard to deliver one: it tries to be quick."""

import ssl
from typing import Any

from celery import Celery
from django.conf import settings

PATIENCE_SECONDS = 1
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def _broker() -> dict[str, Any]:
    if settings.REDIS_URL:
        return {
            "broker_url": settings.REDIS_URL,
            "broker_transport": "project.stack.redis_queue:Transport",
            # Left to itself Celery verifies no certificate. Options in the URL replace these, and verify by default.
            "broker_use_ssl": VERIFIED if settings.REDIS_URL.lower().startswith("rediss:") else False,
            "broker_transport_options": {
                "socket_timeout": PATIENCE_SECONDS,
                "socket_connect_timeout": PATIENCE_SECONDS,
                "socket_keepalive": True,
                # A worker gives up a connection that has gone silent within about twice this.
                "health_check_interval": 2 * PATIENCE_SECONDS,
                "max_retries": 0,
                "ack_emulation": False,
                # One list for each queue, where there would be four to watch.
                "priority_steps": [0],
                "global_keyprefix": "countersign:",
            },
        }
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "project.stack.folder_queue:Transport",
        "broker_transport_options": {"folder": str(settings.COUNTERSIGN_HOME / "queue")},
    }


# Without Celery's Django fix-up, which reconnects to the database around every task.
app = Celery("countersign", fixups=[])
app.conf.update(
    **_broker(),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    # No limit here, because `stack.worker` takes a message only when it has a thread for it.
    worker_prefetch_multiplier=0,
)
