"""Several dbt projects of one repo, each read in a process of its own."""

from contextlib import closing
from functools import partial

import pytest

from graph.core.digests import digest
from ingest.inputs.folders import gather
from ingest.inputs.formats import read_all
from ingest.parsing.parallel_reading import read_in_parallel
from ingest.parsing.pool import LocalPool
from ingest.pipeline.ingesting import Request, ingest_files
from ingest.readers.dbt import reader
from ingest.readers.dbt.renderer import Renderer
from ingest.readers.shared.memo import Memo
from ingest.readers.shared.reading import Options
from tests import stored
from tests.ingest.pipeline.test_memos import memos
from tests.ingest.readers.dbt.support import repo
from tests.support import file_set

ORDERS = "{{ source('raw', 'orders') }}"
TESTED = {"models/m.yml": "models: [{name: m, columns: [{name: net, tests: [unique]}]}]"}
PROJECTS = {
    "a": repo(
        {"models/m.sql": f"select amount - tax as net from {ORDERS}", "models/bad.sql": "{% if %}"} | TESTED
    ),
    "copy_of_a": repo({"models/m.sql": f"select amount - tax as net from {ORDERS}"}),
    "namesake": repo({"models/n.sql": f"select pgp_sym_decrypt(card, 'hunter2') as card from {ORDERS}"}),
    "nameless": {"dbt_project.yml": "version: 2"},
}
FILES = {f"{folder}/{path}": text for folder, files in PROJECTS.items() for path, text in files.items()}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_MANY_FILES", 1)
    for path, text in FILES.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return gather([tmp_path])[0]


def in_parallel(files):
    with Memo({}).in_use():
        return read_all(files, Options(in_parallel=partial(read_in_parallel, {})))


def test_the_readings_are_those_of_one_process(files, monkeypatch):
    expected = read_all(files, Options())
    monkeypatch.delattr(Renderer, "render")
    found = in_parallel(files)
    assert found == expected
    assert [digest(each.facts) for each in found] == [digest(each.facts) for each in expected]
    assert [each.source for each in expected if each.facts] == ["dbt:shop:db.shop", "dbt:shop:db.shop#2"]


def test_files_that_cannot_be_sent_to_a_process_are_read_here(files):
    in_memory = list(file_set(FILES))
    for file in in_memory:
        file.load = (lambda data: lambda: data)(file.load())
    assert in_parallel(in_memory) == read_all(in_memory, Options())


@pytest.mark.django_db
def test_what_the_processes_rendered_is_kept_without_credentials(files, monkeypatch):
    monkeypatch.delattr(Renderer, "render")
    with closing(LocalPool(workers=2)) as pool:
        ingest_files(files, [], Request(), pool)
    assert "db.raw.orders.tax -> db.shop.m.net" in stored.edges()
    assert b"amount - tax" in memos()
    assert b"hunter2" not in memos()
