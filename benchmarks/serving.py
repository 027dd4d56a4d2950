"""A team's server on a small warehouse and a large one, each with 90 days of checks and loads.

    python -m benchmarks.serving [--small 2000] [--large 20000] [--keep FOLDER] [--postgres URL URL]
    python -m benchmarks.serving --before CHECKOUT [--small 2000] [--keep FOLDER]

The same walk, of 41 tables, lies in both. --postgres takes two empty databases. With --keep, what was
ingested stays and is used again. Linux only: it reads /proc. With --before, only the walk is asked, of
this checkout and of that one in turns, and the CPU time of their web processes is compared.
"""

import argparse
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

import requests

from benchmarks.generated import LAYERS, write_warehouse

ROOT = Path(__file__).parents[1]
DAYS, LAST_DAY = 90, datetime(2024, 3, 21, tzinfo=UTC)
READERS = 20
WALK = "walk?ref=Takings&period=2024-03-21&symptom=too-high"
TIMED = {
    "walk": WALK,
    "dashboard": "dashboard?ref=Shop&period=2024-03-21",
    "home": "overview",
    "search, two letters": "search?q=m5",
    "search, a table": "search?q=m5_17",
    "search, a column": "search?q=m5_17.c1",
    "search, no match": "search?q=revenu",
}


def write_shop(folder: Path) -> None:
    """Five levels of eight tables, under one mart and its tile."""
    sql = [f"create table shop.s0_{n} (id int primary key, amount int, status text);" for n in range(8)]
    sql += [
        f"create table shop.s{level}_{n} as select a.id, a.amount + b.amount as amount, a.status "
        f"from shop.s{level - 1}_{n} a join shop.s{level - 1}_{(n + 1) % 8} b on a.id = b.id "
        f"where a.status <> 'void';"
        for level in range(1, 5)
        for n in range(8)
    ]
    sql.append(
        "create table shop.mart as " + " union all ".join(f"select * from shop.s4_{n}" for n in range(8))
    )
    (folder / "shop.sql").write_text("\n".join(sql))
    (folder / "tiles.csv").write_text("dashboard,tile,sql\nShop,Takings,select sum(amount) from shop.mart\n")


def store_state() -> None:
    """A load and a check a day for every table. It runs in a process that has the warehouse's settings."""
    import django

    django.setup()
    from graph.core.facts import CheckFact, CheckStatus, LoadFact
    from graph.lookup.stored_graph import StoredGraph
    from ingest.store.state import stage_state

    tables = list(StoredGraph().versions().filter(kind="table").values_list("ref", flat=True))
    chance = random.Random(0)
    for back in reversed(range(DAYS)):
        start = LAST_DAY - timedelta(back)
        day = {"period_start": start, "period_end": start + timedelta(1)}
        checks = [
            CheckFact(dataset=name, check="unique", column="id", status=CheckStatus(status), **day)
            for name in tables
            for status in ["fail" if (name, back) == ("shop.s2_3", 0) else "pass"]
        ]
        at = start + timedelta(hours=27)
        loads = [
            LoadFact(dataset=name, loaded_at=at, rows=chance.randint(990, 1010), **day) for name in tables
        ]
        stage_state(checks, loads)()


def count_queries() -> None:
    import django

    django.setup()
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    from graph.questions.walk import walk

    for ref in ("shop.s4_0.amount", "Takings", f"l{LAYERS // 2}.m{LAYERS // 2}_0"):
        with CaptureQueriesContext(connection) as queries:
            hops = walk(ref, "2024-03-21").hops
        print(f"  {len(queries)} queries for {len(hops)} hops, {max(hop.depth for hop in hops)} deep")


class Installation:
    def __init__(self, folder: Path, models: int, database: str, checkout: Path = ROOT) -> None:
        self._checkout = checkout
        self.project = folder / f"project{models}"
        home = folder / f"{'postgres' if database else 'sqlite'}{models}"
        self._environment = {
            "PATH": os.environ["PATH"],
            "WALKBACK_HOME": str(home),
            "WALKBACK_DATABASE_URL": database,
            "WALKBACK_SECRET_KEY": os.urandom(32).hex(),
            "DJANGO_SETTINGS_MODULE": "lineage_web.settings",
        }
        if not self.project.exists():
            write_warehouse(self.project, models)
            write_shop(self.project)
        if not (home / "ready").exists():
            self.ingest("--at", "2023-12-01")
            self.call("store_state")
            home.mkdir(exist_ok=True)
            (home / "ready").touch()

    def run(self, *arguments: str) -> str:
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, env=self._environment, cwd=self._checkout, text=True)

    def call(self, function: str) -> str:
        return self.run("-c", f"from benchmarks.serving import {function}; {function}()")

    def ingest(self, *options: str) -> None:
        self.run("manage.py", "ingest", str(self.project), "--dialect", "postgres", "--json", *options)

    @contextmanager
    def serving(self) -> Iterator["Server"]:
        token = self.run("manage.py", "token", "benchmark").strip()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [sys.executable, "-m", "waitress", f"--listen={address}", "lineage_web.wsgi:application"]
        with subprocess.Popen(command, env=self._environment, cwd=self._checkout) as process:
            try:
                yield Server(process, address, token)
            finally:
                process.terminate()


class Server:
    def __init__(self, process: subprocess.Popen[bytes], address: str, token: str) -> None:
        self._process, self._address, self._token = process, address, token
        while process.poll() is None:
            try:
                self.get("health")
                break
            except requests.ConnectionError:
                time.sleep(0.2)

    def get(self, route: str) -> requests.Response:
        headers = {"Authorization": f"Bearer {self._token}"}
        return requests.get(f"http://{self._address}/api/{route}", headers=headers, timeout=600)

    def seconds(self, route: str) -> float:
        answer = self.get(route)
        answer.raise_for_status()
        return answer.elapsed.total_seconds()

    def cpu_seconds(self, route: str, times: int = 5) -> float:
        """The web process's, for one answer."""

        def used() -> float:
            fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        started = used()
        for _ in range(times):
            self.seconds(route)
        return (used() - started) / times

    def peak_megabytes(self) -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) // 1024


def read_during_ingest(installation: Installation, server: Server) -> Counter[int]:
    model = installation.project / "l0" / "m0_0.sql"
    model.write_text(f"{model.read_text()}-- {time.time()}\n")
    with ThreadPoolExecutor(READERS + 1) as pool:
        ingesting = pool.submit(installation.ingest)

        def read(route: str) -> list[int]:
            statuses = []
            while not ingesting.done():
                statuses.append(server.get(route).status_code)
            return statuses

        answers = list(pool.map(read, [*TIMED.values(), *[WALK] * READERS][:READERS]))
        ingesting.result()
    return Counter(status for statuses in answers for status in statuses)


def compare_walks(folder: Path, models: int, checkout: Path) -> None:
    now, before = Installation(folder, models, ""), Installation(folder / "before", models, "", checkout)
    with now.serving() as new, before.serving() as old:
        pairs = [(new.cpu_seconds(WALK), old.cpu_seconds(WALK)) for _ in range(4)][1:]
    one, other = (1000 * median(each) for each in zip(*pairs, strict=True))
    print(f"walk: {one:.0f} ms, {one / other:.2f} of {other:.0f} ms before")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=2000)
    parser.add_argument("--large", type=int, default=20000)
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--postgres", nargs=2, metavar="URL", default=["", ""])
    parser.add_argument("--before", type=Path, metavar="CHECKOUT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = (options.keep or Path(name)).resolve()
        if options.before:
            compare_walks(folder, options.small, options.before)
            return
        small, large = map(Installation, [folder] * 2, (options.small, options.large), options.postgres)
        with small.serving() as few, large.serving() as many:
            assert json.loads(many.get(WALK).content)["suspects"][0]["node"] == "shop.s2_3"
            for question, route in TIMED.items():
                # In turns, so that whatever else the machine does slows both alike.
                pairs = [(few.seconds(route), many.seconds(route)) for _ in range(11)]
                one, other = (1000 * median(each) for each in zip(*pairs, strict=True))
                print(f"{question:<22}{one:7.0f} ms{other:7.0f} ms{other / one:6.1f}x", flush=True)
            print(large.call("count_queries"), end="")
            print(f"{READERS} readers during an ingest, by status: {dict(read_during_ingest(large, many))}")
            print(f"The web process peaked at {many.peak_megabytes()} MB")
            for route in ("coverage", "names", "reconcile"):
                print(
                    f"{route}: {many.seconds(route):.1f} s, and then {many.peak_megabytes()} MB", flush=True
                )


if __name__ == "__main__":
    main()
