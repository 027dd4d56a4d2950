"""The files that a release was given, and the questions put both to it and to today's code."""

import json
import subprocess
import zipfile
from pathlib import Path

from tests.system.team import Team

PASSWORD = "a long enough password"
DAYS = [f"2024-03-{day}" for day in range(14, 22)]
# Sources are stored by path. The fixtures hold this in its place, and a test swaps in its own folder,
# which has the same length so that the lengths inside a backup stay right.
STAND_IN = "/" + "inputs".ljust(179, "_")

_ORDERS = "create table dwh.orders as select id, store_id, email, {} as amount, placed from app.orders"
FIRST_ORDERS = _ORDERS.format("amount")
_TABLE = {"namespace": "postgres://warehouse.example:5432", "name": "dwh.stores"}
FILES = {
    "warehouse/ddl.sql": (
        "create table app.orders (id int primary key, store_id int, email text, amount int, placed date);\n"
        "create table app.stores (id int, region text);"
    ),
    "warehouse/orders.sql": _ORDERS.format("amount * 1.2"),
    "warehouse/stores.sql": "create table dwh.stores as select id, region from app.stores",
    "dbt/dbt_project.yml": "name: marts\nprofile: marts\n",
    "dbt/models/revenue.sql": (
        "select o.placed, s.region, sum(o.amount) as revenue\n"
        "from dwh.orders o join dwh.stores s on s.id = o.store_id group by 1, 2"
    ),
    "bi/tiles.csv": (
        "dashboard,tile,sql\n"
        'Sales,Net revenue,"select placed, sum(revenue) from revenue group by 1"\n'
        "Sales,Customers,select count(distinct email) from reporting.order_rows\n"
    ),
    "state/checks.csv": "dataset,check,status,period,column,value,checked_at\n"
    + "".join(f"dwh.stores,unique,pass,{day},id,0,\n" for day in DAYS[:-1])
    + 'dwh.stores,unique,fail,2024-03-21,id,"3,000",\n'
    + "dwh.orders,not_null,fail,2024-03-19,amount,2,\ndwh.orders,not_null,pass,2024-03-19,amount,0,\n"
    + "dwh.orders,row_count,pass,2024-03-21,,100,2024-03-22T06:30\n"
    + "app.orders,arrived,pass,2024-03-21T06,,,\n",
    "state/loads.csv": "dataset,period,loaded_at,status,rows\n"
    + "".join(f"dwh.orders,{day},{day}T23:30,success,100\n" for day in DAYS)
    + "app.stores,2024-03-18,,failed,\n",
    "state/queries.csv": (
        "query_text,start_time,user_name\nselect email from dwh.orders,2024-03-20T02:00:00Z,support\n"
    ),
    "state/events.jsonl": json.dumps(
        {
            "eventTime": "2024-03-22T05:00:00Z",
            "eventType": "COMPLETE",
            "run": {"runId": "0195b1f0-0000-7000-8000-000000000001"},
            "job": {"namespace": "etl", "name": "build_stores"},
            "outputs": [_TABLE],
        }
    ),
}
UPLOAD = ("regions.sql", "create view dwh.regions as select distinct region from dwh.stores")
ROUTES = [
    *(f"{kind}?page_size=1000" for kind in ("sources", "snapshots", "checks", "loads", "nodes", "edges")),
    *(f"walk?ref=Net revenue&period={day}" for day in ("2024-03-19", "2024-03-21")),
    "walk?ref=Customers",
    "node?ref=dwh.orders&as_of=2024-02-01",
    "incidents/1",
    "tags?tag=pii",
    "names",
]


def write_inputs(parent):
    folder = Path(f"{parent.resolve()}/inputs".ljust(len(STAND_IN), "_"))
    assert len(bytes(folder)) == len(STAND_IN), f"{parent} is too long a path"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for arguments in (["init", "-q"], ["remote", "add", "origin", "https://git.example/shop/warehouse.git"]):
        subprocess.run(["git", *arguments], cwd=folder / "warehouse", check=True)
    author = ["-c", "user.name=ci", "-c", "user.email=ci@example.com"]
    for arguments in (["add", "."], [*author, "commit", "-qm", "Add tax"]):
        subprocess.run(["git", *arguments], cwd=folder / "warehouse", check=True)
    return folder


def copy_backup(source, target, old, new):
    with zipfile.ZipFile(source) as given, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in given.namelist():
            copy.writestr(name, given.read(name).replace(str(old).encode(), str(new).encode()))


class Installation(Team):
    def ingest(self, inputs, *options):
        return self.json("ingest", *sorted(inputs.iterdir()), "--dialect", "postgres", *options)

    def upload_view(self):
        sent = self.call("/api/jobs", "POST", files={"file": UPLOAD}, data={"dialect": "postgres"})
        assert sent.status_code == 202, sent.text
        assert self.outcome(sent.json()["id"]) == "done"

    def post(self, route, **body):
        answer = self.call(f"/api/{route}", "POST", json=body)
        assert answer.ok, answer.text

    def answers(self):
        return {route: self.get(route) for route in ROUTES}
