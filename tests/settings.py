"""The product's settings, cut off from whatever keys and settings this machine has."""

import atexit
import os
import shutil
import tempfile

AMBIENT = (
    "ANTHROPIC_",
    "COUNTERSIGN_",
    "CWA_",
    "OPEN_METEO_",
    "GOOGLE_",
    "EMAIL_",
    "DATABASE_URL",
    "REDIS_URL",
    "CELERY_",
)
for name in list(os.environ):
    if name.startswith(AMBIENT) or name.lower().endswith("_proxy"):
        del os.environ[name]

home = tempfile.mkdtemp(prefix="countersign-test-")
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ.update(
    COUNTERSIGN_HOME=home,
    COUNTERSIGN_ENV_FILE=os.devnull,
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
)

from project.settings import *  # noqa: E402, F403
from project.settings import DATABASES, KNOWN_HOSTS  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, so that threads in a race have real connections and real locks.
    DATABASES["default"]["TEST"] = {"NAME": f"{home}/test.sqlite3"}
    # No test cuts the power to its own process, so none need wait for the disk.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

# Or each test's client would begin by listing every static file.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
KNOWN_HOSTS = [*KNOWN_HOSTS, "testserver"]
