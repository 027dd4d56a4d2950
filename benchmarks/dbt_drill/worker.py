"""Keeps one process for many commands, since starting dbt or Walkback costs more than most of them."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class Worker:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def run(self, *arguments: object) -> dict[str, Any]:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([str(each) for each in arguments]), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        if not answer:
            raise RuntimeError(f"{self._process.args} ended while running {arguments}")
        return json.loads(answer)


@contextmanager
def worker(command: list[str], folder: Path, environment: dict[str, str]) -> Iterator[Worker]:
    """The command must read lists of arguments and write answers, each as one line of JSON."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True
    ) as process:
        yield Worker(process)
