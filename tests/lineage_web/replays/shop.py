from graph.probes.connections import asker_for
from lineage_web.jobs.replays import replay_and_keep
from tests.graph.probes.warehouses import DAY, TABLES
from tests.stored import ingest

MODELS = """create table shop.sales as
select o.order_id, o.ordered_at, o.amount, s.region
from shop.orders o join shop.stores s on s.store_id = o.store_id where o.status = 'paid';"""
TILES = 'dashboard,tile,sql\nSales,Revenue,"select ordered_at::date as day, sum(amount) as revenue from shop.sales group by 1"\n'
ASKED = {"ref": "Revenue", "period": DAY}


def replay(ref="Revenue", period=DAY, warehouse="", **rest):
    return replay_and_keep(ref, period, None, asker_for(warehouse, "on-call", fresh=True), **rest)


def deploy(models=MODELS, tiles=TILES, at=None):
    ingest({"shop.sql": TABLES + models, "tiles.csv": tiles}, at=at, dialect="duckdb", accept="true")
