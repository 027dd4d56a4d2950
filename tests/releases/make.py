"""Has a release store an installation, and keeps its databases, backups and answers for the tests.

python -m tests.releases.make COMMIT
"""

import glob
import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from tests.releases.installation import (
    FILES,
    FIRST_ORDERS,
    PASSWORD,
    STAND_IN,
    Installation,
    copy_backup,
    write_inputs,
)
from tests.system.conftest import CHECKOUT, postgres_server
from tests.system.team import new_database

# The release runs on the day after its last results, so that nothing that it stores lies in a test's future.
CLOCK = """
from datetime import UTC, datetime, timedelta
from django.utils import timezone
timezone.now = lambda: datetime.now(UTC) - timedelta(seconds={})
"""


class Release(Installation):
    def __init__(self, code, *arguments):
        super().__init__(*arguments)
        self.code = code
        self.environment |= {"PYTHONPATH": str(code), "PYTHONSAFEPATH": "1"}
        self.environment["DJANGO_SUPERUSER_PASSWORD"] = PASSWORD

    def command(self, *arguments):
        return [sys.executable, str(self.code / "manage.py"), *map(str, arguments)]

    def say(self, *arguments):
        done = self.run(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def dump(self):
        if not self.database_url:
            with self.connect() as database:
                return "\n".join(database.iterdump())
        program = shutil.which("pg_dump") or max(glob.glob("/usr/lib/postgresql/*/bin/pg_dump"))
        text = subprocess.check_output([program, "--inserts", "--no-owner", self.database_url], text=True)
        # Commands for psql, and settings that another version of PostgreSQL may lack.
        return re.sub(r"(?m)^(\\(un)?restrict |SET \w+ = |-- Dumped ).*\n", "", text)


def use(release, inputs):
    """Gives the tokens that were issued."""
    assert release.say("shell", "-v0", "-c", "import graph; print(graph.__file__)").startswith(
        str(release.code)
    )
    for sql, at in ((FIRST_ORDERS, "2024-01-01"), (FILES["warehouse/orders.sql"], "2024-03-21T12:00")):
        (inputs / "warehouse/orders.sql").write_text(sql)
        release.ingest(inputs, "--at", at)
    release.say("createsuperuser", "--noinput", "--username", "admin", "--email", "admin@example.com")
    release.say("user", "on-call", "--role", "editor", "--probe")
    tokens = {name: release.say("token", name) for name in ("revoked", "disabled")}
    release.say("token", "revoked", "--revoke")
    release.say("user", "disabled", "--no-active")
    release.token = tokens["live"] = release.say(
        "token", "on-call", "--scope=read", "--scope=ingest", "--scope=edit"
    )
    release.start_web()
    release.upload_view()
    release.post("tags", ref="app.orders.email", tag="pii")
    release.post("names", name="reporting.order_rows", means="dwh.orders")
    release.post("incidents", ref="Net revenue", period="2024-03-21", symptom="too-high")
    release.post("incidents/1", action="acknowledge")
    release.post("incidents/1", action="note", text="Store 7 is listed twice.")
    return tokens


def main(commit):
    kept = Path(__file__).with_name(commit)
    kept.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, postgres_server() as server:
        scratch = Path(folder)
        (code := scratch / "code").mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
        subprocess.run(["tar", "-x"], input=archive, cwd=code, check=True)
        behind = datetime.now(UTC) - datetime(2024, 3, 22, 9, tzinfo=UTC)
        (code / "sitecustomize.py").write_text(CLOCK.format(behind.total_seconds()))
        inputs = write_inputs(scratch)
        for vendor, url in (("sqlite", ""), ("postgresql", new_database(server))):
            with closing(Release(code, scratch / vendor, url)) as release:
                said = {"tokens": use(release, inputs), "answers": release.answers()}
                release.say("backup", scratch / f"{vendor}.backup")
                copy_backup(scratch / f"{vendor}.backup", kept / f"{vendor}.backup", inputs, STAND_IN)
                for name, text in (
                    (f"{vendor}.sql.gz", release.dump()),
                    (f"{vendor}.json.gz", json.dumps(said)),
                ):
                    text = text.replace(str(inputs), STAND_IN)
                    assert folder not in text and folder.encode().hex() not in text.lower()
                    (kept / name).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
