"""Runs `walkback` commands for `worker`. Each gets a fork, so it shares only imports with the others."""

import json
import os
import sys
import tempfile
import traceback
from typing import IO

import django
from django.core.management import load_command_class

from lineage_web import cli


def run(arguments: list[str], output: IO[str], errors: IO[str]) -> int:
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.dup2(output.fileno(), 1)
    os.dup2(errors.fileno(), 2)
    sys.argv, status = ["walkback", *arguments], 0
    try:
        cli.main()
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(bool(stop.code))
    except Exception:
        traceback.print_exc()
        status = 70
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "lineage_web.settings"
    django.setup()
    for name in ("ingest", "probe"):
        load_command_class("lineage_web", name)
    for line in sys.stdin:
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            status = run(json.loads(line), output, errors)
            output.seek(0)
            errors.seek(0)
            print(
                json.dumps({"status": status, "output": output.read(), "errors": errors.read()}), flush=True
            )


if __name__ == "__main__":
    main()
