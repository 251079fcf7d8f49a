"""Runs a command with TEST_DATABASE_URL naming a new PostgreSQL server: python -m tests.with_postgres make test"""

import os
import subprocess
import sys

from tests.support.servers import Postgres

if __name__ == "__main__":
    server = Postgres(durable=False).start()
    try:
        sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, "TEST_DATABASE_URL": server.url}))
    finally:
        server.remove()
