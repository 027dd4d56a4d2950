"""The product's settings, in a throw-away home. WALKBACK_TEST_DATABASE_URL runs the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="walkback-tests-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in (
    "DATABASE_URL",
    "REDIS_URL",
    "TIME_ZONE",
    "ALLOWED_HOSTS",
    "SECRET_KEY",
    "CONFIG",
    "URL",
    "LOG_LEVEL",
):
    os.environ.pop(f"WALKBACK_{_name}", None)
os.environ["WALKBACK_HOME"] = _home
if _url := os.environ.pop("WALKBACK_TEST_DATABASE_URL", None):
    os.environ["WALKBACK_DATABASE_URL"] = _url

from lineage_web.settings import *  # noqa: E402, F403
from lineage_web.settings import DATABASES  # noqa: E402

if not _url:
    # A file, so that threads share it and the writer's lock has a place.
    DATABASES["default"]["TEST"] = {"NAME": os.path.join(_home, "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
