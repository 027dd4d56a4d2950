from contextlib import closing

import msgspec

from graph.core.sql_types import Sql, Unit
from ingest.parsing import work
from ingest.parsing.pool import LocalPool
from ingest.parsing.runners import run_all


def test_an_item_that_overruns_is_given_up_and_the_rest_go_on():
    quick = [Sql(f"create table t{n} as select 1") for n in range(6)]
    slow = Sql("create table big as select a + b, c from t;\n" * 40_000)
    with closing(LocalPool(workers=2, seconds=0.7)) as pool:
        results = run_all(
            pool, [work.pack(sql) for sql in (*quick[:3], slow, *quick[3:])], lambda count: None
        )
    assert results.pop(3) is None
    made = [msgspec.msgpack.decode(result, type=list[Unit])[0].outline.creates for result in results]
    assert made == [(f"t{n}",) for n in range(6)]
