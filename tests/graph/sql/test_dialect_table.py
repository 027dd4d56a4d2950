import re
from dataclasses import fields
from pathlib import Path

from sqlglot import Dialect

import graph
from graph.sql.dialect_traits import Traits
from graph.sql.dialects import DIALECTS, dialect_named

NAME_TEST = re.compile(r"""dialect (==|!=|in|not in) [({]?["']""")


def test_each_row_names_dialects_that_exist_and_no_spelling_is_taken_twice():
    for name, row in DIALECTS.items():
        assert Dialect.get_or_raise(name)
        assert {row.mistaken_for, row.detected_as, *row.parsers} <= DIALECTS.keys()
        assert {dialect_named(spelling) for spelling in (name, *row.spellings)} == {name}


def test_each_trait_sets_some_dialect_apart():
    alike = [f.name for f in fields(Traits) if len({getattr(row, f.name) for row in DIALECTS.values()}) == 1]
    assert alike == []


def test_no_code_in_graph_tests_the_name_of_a_dialect():
    files = Path(graph.__file__).parent.rglob("*.py")
    assert [file.name for file in files if NAME_TEST.search(file.read_text("utf-8"))] == []
