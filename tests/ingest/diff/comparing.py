"""Runs the gate on two folders made from mappings of path to text."""

from ingest.diff.gate import Request, run_gate
from ingest.diff.rules import Rules
from ingest.readers.shared.reading import Options

SHOP = {
    "raw.sql": "create table raw.orders (id int primary key, store_id int, amount_cents int, status text, email text);\n"
    "create table raw.stores (store_id int primary key, region text);",
    "stg.sql": "create table stg.orders as\nselect id,\n  store_id,\n  amount_cents,\n  email\nfrom raw.orders\nwhere status = 'paid';",
    "wide.sql": "create view stg.wide as select * from stg.orders;",
    "revenue.sql": "create table marts.revenue as\nselect store_id,\n  sum(amount_cents) / 100.0 as revenue\nfrom stg.wide\ngroup by store_id;",
    "counts.sql": "create table marts.counts as select store_id, count(*) as orders from stg.orders group by 1;",
    "regions.sql": "create table marts.regions as select store_id, region from raw.stores;",
}
TILES = "dashboard,tile,sql,owner\nSales,Revenue,select sum(revenue) from marts.revenue,finance\nSales,Regions,select count(region) from marts.regions,ops\n"


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def edited(files, edits):
    """An edit is a file's new text, None to remove it, or a pair of what to replace and with what."""
    files = dict(files)
    for path, edit in edits.items():
        if isinstance(edit, tuple):
            assert edit[0] in files[path]
            edit = files[path].replace(*edit)
        files[path] = edit
    return {path: text for path, text in files.items() if text is not None}


def gate(folder, base, edits, dialect="postgres", consumers=(), use_stored=False, **rules):
    versions = write(folder / "base", base), write(folder / "head", edited(base, edits))
    request = Request(*map(str, versions), None, consumers, use_stored, Options(dialect), Rules(**rules))
    return run_gate(request)


def changes(report):
    """As 'kind node column to', without hazards."""
    found = (each for each in report.changes if each.kind != "hazard")
    return {" ".join(filter(None, [each.kind, each.node, each.column, each.to])) for each in found}


def effects(report):
    return {each.node: each.effect for each in report.affected}
