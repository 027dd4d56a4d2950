"""Runs dbt commands for `worker`, in dbt's own environment."""

import json
import sys
from contextlib import redirect_stdout

from dbt.cli.main import dbtRunner


def main() -> None:
    for line in sys.stdin:
        with redirect_stdout(sys.stderr):
            outcome = dbtRunner().invoke(json.loads(line))
        failures = [
            f"{each.node.name}: {each.message}"
            for each in getattr(outcome.result, "results", [])
            if each.status in ("error", "fail")
        ]
        error = str(outcome.exception) if outcome.exception else None
        print(json.dumps({"error": error, "failures": failures}), flush=True)


if __name__ == "__main__":
    main()
