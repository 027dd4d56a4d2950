import grimp
import pytest

from ingest.parsing.engine_version import PACKAGES, without_comments

CODE = """
def total(rows):
    return sum(
        rows,
        "# no comment",
    )
"""


@pytest.mark.parametrize(
    "edited, same",
    [
        (f'"""It\'s a docstring (with a bracket."""\n{CODE}', True),
        (CODE.replace("rows,", 'rows,  # Don\'t "mind" (this'), True),
        (CODE.replace("    return", '    """Two\n\n    lines."""\n    # A comment.\n\n    return'), True),
        (CODE.replace("no comment", "other text"), False),
        (CODE.replace("sum", "max"), False),
    ],
)
def test_only_code_changes_the_version(edited, same):
    assert (without_comments(edited) == without_comments(CODE)) == same


def test_a_long_string_that_is_an_argument_is_code():
    call = 'run(\n    """\n    select 1\n    """\n)\n'
    assert without_comments(call) != without_comments(call.replace("1", "2"))


def test_it_covers_all_that_deriving_the_graph_imports():
    imports = grimp.build_graph("graph", "ingest", cache_dir=None)
    # It runs once the graph is published.
    imports.remove_import(importer="ingest.store.spans", imported="graph.replay.recorded.forgetting")
    used = set().union(*map(imports.find_upstream_modules, ("ingest.store.writer", "ingest.parsing.work")))
    # These hold or move rows, and shape none.
    plumbing = ("graph.models", "ingest.models", "ingest.common")
    assert [each for each in used if not each.startswith(PACKAGES + plumbing)] == []
