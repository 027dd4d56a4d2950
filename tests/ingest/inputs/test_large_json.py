import json
import random
import tracemalloc

import pytest

from benchmarks.unrelated_files import SHAPES, write
from graph.core.facts import Unreadable
from ingest.inputs import large_json
from ingest.inputs.folders import gather
from ingest.inputs.formats import read_all
from ingest.readers.shared.reading import Options
from tests.stored import ingest, nodes
from tests.support import file_set

TILE = {"dashboard": "Sales", "tile": "Orders", "sql": "select count(*) from orders"}
PANEL = {"id": 1, "title": "Orders", "type": "table", "targets": [{"rawSql": TILE["sql"]}]}
MODEL = {
    "resource_type": "model",
    "name": "a",
    "package_name": "p",
    "schema": "s",
    "raw_code": "select 1 as a",
}
EXPORTS = {
    "plain": {"tiles": [TILE]},
    "grafana": {"uid": "a", "title": "Sales", "panels": [PANEL]},
    "dbt": {"nodes": {"model.p.a": MODEL}},
    "redash": {"id": 1, "name": "Orders", "query": TILE["sql"], "data_source_id": 1},
    "metabase": {"id": 1, "name": "Orders", "dataset_query": {"native": {"query": TILE["sql"]}}},
    "looker": {"id": "1", "title": "Sales", "dashboard_elements": []},
    "power_bi": {"compatibilityLevel": 1550, "model": {"tables": [{"name": "Orders"}]}},
    "soda": {"hasFailures": False, "checks": []},
    "kafka": {"name": "cdc", "config": {"connector.class": "io.debezium.connector.mysql.MySqlConnector"}},
}


@pytest.fixture
def all_large(monkeypatch):
    monkeypatch.setattr(large_json, "LARGE_JSON_BYTES", 0)


def said(contents):
    readings = read_all(list(file_set(contents)), Options())
    return [(each.format, each.facts, each.problems) for each in readings]


@pytest.mark.parametrize("shape", [name for name in SHAPES if "json" in name or "xml" in name])
def test_memory_does_not_grow_with_an_unrelated_file(tmp_path, monkeypatch, all_large, shape):
    monkeypatch.setattr(large_json, "_CHUNK", 2**12)

    def peak(size):
        write(tmp_path / shape, size)
        files, _ = gather([tmp_path, tmp_path / shape])
        tracemalloc.start()
        readings = read_all(files, Options())
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert {each.format for each in readings} == {"unrecognised files"}
        return most

    assert peak(300_000) + 200_000 > peak(900_000)


@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_reads_the_same_from_a_sample_whole_or_cut_short(monkeypatch, tool):
    text = json.dumps(EXPORTS[tool] | {"padding": [float("nan")] * 999}, indent=1)
    late = json.dumps({"padding": [[{"a": 1}] * 300] * 300} | EXPORTS[tool])
    files = [{"export.json": each} for each in (text, late, text[:-500])]
    expected = list(map(said, files))
    assert expected[0][0][0] != "unrecognised files"
    monkeypatch.setattr(large_json, "LARGE_JSON_BYTES", 0)
    assert list(map(said, files)) == expected


def test_an_export_cut_before_it_can_be_told_keeps_its_facts(db, all_large):
    text = json.dumps({"padding": list(range(99))} | EXPORTS["plain"], indent=1)
    ingest({"tiles.json": text}, at="2024-01-01")
    cut = "\n".join(text.split("\n")[:50])
    [(_, [fact], _)] = said({"tiles.json": cut})
    assert (type(fact), fact.line) == (Unreadable, 50)
    ingest({"tiles.json": cut, "a.sql": "select 1 as a"}, at="2024-01-02")
    assert "tile:Sales/Orders" in nodes()


def test_json_is_found_sound_or_broken_on_the_line_where_python_finds_it(monkeypatch):
    rng = random.Random(1)
    for _ in range(200):
        monkeypatch.setattr(large_json, "_CHUNK", rng.randint(1, 40))
        strings = ["".join(rng.choices('\\"\né📈aN,', k=rng.randint(0, 60))) for _ in range(5)]
        lines = json.dumps([*strings, float("-inf"), float("nan"), 10**30], indent=1).split("\n")
        assert large_json.recognise(*file_set({"a.json": "\n".join(lines)})) == (False, None)
        lines.insert(broken := rng.randint(1, 6), "oops")
        assert large_json.recognise(*file_set({"a.json": "\n".join(lines)}))[1].line == broken + 1
