import gc

import pytest

from graph.core.sql_types import Sql
from graph.project.engine import Task
from graph.sql import resolve
from ingest.parsing import work

LONG = Sql("\n" * 400 + "select a + b as total, a * b as product from shop.orders where a > 0", target="t")


def test_an_unpacked_resolution_is_equal_and_shares_its_names_and_lines():
    (packed,) = work.analyse([work.pack(Task(LONG, {}))])
    one, other = work.unpack_resolution(packed), work.unpack_resolution(packed)
    assert one == resolve(LONG, {})
    first, second = (each.writes[0].columns[0].inputs[0] for each in (one, other))
    assert first.lines == (401,)
    assert first.table is second.table
    assert first.lines[0] is second.lines[0]


@pytest.mark.parametrize("was_on", [True, False])
def test_analysis_leaves_the_garbage_collector_as_it_was(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        work.analyse([work.pack(LONG), work.pack(Task(LONG, {}))])
        assert gc.isenabled() is was_on
    finally:
        gc.enable()
