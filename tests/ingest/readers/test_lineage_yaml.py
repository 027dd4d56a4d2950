import re
from pathlib import Path

import pytest

from graph.core.facts import Alias, Declaration, DeclaredColumn, DeclaredEdge, Layer, Unreadable
from graph.core.names import Kind
from ingest.readers import lineage_yaml
from ingest.readers.shared.reading import Options
from tests.support import file_set


def read(text, name="lineage.yaml"):
    (reading,) = lineage_yaml.read(file_set({name: text}), Options())
    return reading


def facts(text, kind):
    reading = read(text)
    assert reading.problems == []
    return [fact for fact in reading.facts if isinstance(fact, kind)]


def edges(text):
    return [(edge.source, edge.target, edge.columns, edge.by_name) for edge in facts(text, DeclaredEdge)]


def test_a_node_keeps_all_that_is_said_of_it_and_its_line():
    text = """
nodes:
  Shop.Orders:
    layer: Source
    owner: payments
    tier: 1
    tags: money, core
    key: [Order_ID, line]
    freshness: 1d 6h
    holds: One row per order line.
    Could-corrupt: Refunds, when late, are missed.
    columns:
      order_id: bigint
      no:
      email: {tags: pii, not_null: yes}
"""
    assert facts(text, Declaration) == [
        Declaration(
            file="lineage.yaml",
            line=3,
            name="shop.orders",
            layer=Layer.SOURCE,
            owners=("payments",),
            tier=1,
            tags=("money", "core"),
            keys=(("order_id", "line"),),
            fresh_within_seconds=30 * 3600,
            holds="One row per order line.",
            could_corrupt=("Refunds, when late, are missed.",),
            columns=(
                DeclaredColumn("order_id", "bigint"),
                DeclaredColumn("no"),
                DeclaredColumn("email", not_null=True, tags=("pii",), line=15),
            ),
        )
    ]


@pytest.mark.parametrize(
    ("nodes", "name", "defines"),
    [
        ("{orders: {owner: a}}", "orders", False),
        ("[{name: orders, layer: raw}]", "orders", True),
        ("[{orders: {columns: [a]}}]", "orders", True),
        ("[{name: Orders CDC, kind: connector}]", "connector:Orders CDC", True),
        ("['Topic: shop.Orders']", "topic:shop.Orders", True),
        ("{'tile:Sales/Revenue': {tier: 1}}", "tile:Sales/Revenue", False),
    ],
)
def test_a_node_defines_only_when_it_says_what_it_is(nodes, name, defines):
    (node,) = facts(f"nodes: {nodes}", Declaration)
    assert (node.name, node.defines) == (name, defines)


@pytest.mark.parametrize(("typed", "seconds"), [("90 min", 5400), ("06:30", 23400), ("1.5 Hours", 5400)])
def test_freshness_is_a_length_of_time(typed, seconds):
    (node,) = facts(f"nodes:\n  a:\n    freshness: {typed}", Declaration)
    assert node.fresh_within_seconds == seconds


def test_edges_find_declared_nodes_by_their_bare_names():
    text = """
edges:
  - Shop.Orders -> cdc -> raw/Orders.json
  - {from: [a, b], to: CDC, columns: by_name}
  - {path: a -> b, columns: [id, cents -> amount, {x: [y, z]}], by_name: true}
nodes:
  cdc: {kind: connector}
  raw/Orders.json: {kind: file}
"""
    assert edges(text) == [
        ("shop.orders", "connector:cdc", (), False),
        ("connector:cdc", "file:raw/Orders.json", (), False),
        ("a", "connector:cdc", (), True),
        ("b", "connector:cdc", (), True),
        ("a", "b", (("id", "id"), ("cents", "amount"), ("x", "y"), ("x", "z")), True),
    ]


def test_a_consumer_reads_columns_or_whole_tables():
    text = """
consumers:
  - name: Month-end sheet
    kind: spreadsheet
    reads:
      - revenue: [Day]
      - {table: refunds, columns: amount}
      - stores
"""
    assert facts(text, Declaration)[0].kind is Kind.EXTERNAL
    assert edges(text) == [
        ("revenue", "external:Month-end sheet", (("day", "day"),), False),
        ("refunds", "external:Month-end sheet", (("amount", "amount"),), False),
        ("stores", "external:Month-end sheet", (), False),
    ]


def test_aliases_may_be_listed_or_given_on_the_node():
    text = "nodes: {c: {aliases: [D]}}\naliases: {Dev.*: prod.*}\n---\naliases: [{name: a, means: b}]"
    found = [(alias.name, alias.means) for alias in facts(text, Alias)]
    assert found == [("d", "c"), ("dev.*", "prod.*"), ("a", "b")]


def test_settings_can_be_shared_through_anchors():
    text = "x-core: &core {owner: a, tier: 1}\nnodes:\n  t: {<<: *core, tier: 2}"
    (node,) = facts(text, Declaration)
    assert (node.owners, node.tier) == (("a",), 2)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("nodes: {a: {onwers: x}}", "unknown key 'onwers'; did you mean 'owners'?"),
        ("nodes: {a: {layer: stagin}}", "did you mean 'staging'?"),
        ("nodes: {a: {kind: spaceship}}", "use one of: dashboard"),
        ("nodes: {a: {freshness: 6}}", "not a length of time"),
        ("nodes: {a: {freshness: 6 months}}", "not a length of time"),
        ("nodes: {a: {tier: gold}}", "tier: 'gold' is not a number"),
        ("nodes: {a: some text}", "expected `key: value` pairs"),
        ("nodes: [{owner: a, tier: 1}]", "has no `name`"),
        ("nodes: {'file:a': {kind: topic}}", "cannot be of kind"),
        ("egdes: []", "did you mean 'edges'?"),
        ("edges: [{from: a}]", "needs `from` and `to`"),
        ("edges: ['a -> ']", "the name is empty"),
        ("edges: [x -> a]\nnodes: ['file:x', 'topic:x']", "could be file:x or topic:x"),
        ("aliases: {dev.*: prod}", "on both sides"),
    ],
)
def test_a_bad_entry_names_its_line_and_costs_only_itself(entry, message):
    reading = read(f"consumers: [good]\n{entry}")
    (problem,) = reading.problems
    assert problem.line == 2
    assert message in problem.message
    assert "external:good" in [fact.name for fact in reading.facts]


def test_a_file_that_does_not_parse_keeps_what_it_last_said():
    reading = read("nodes:\n  a: [")
    assert [type(fact) for fact in reading.facts] == [Unreadable]


def test_it_is_known_by_content_and_leaves_other_tools_files_alone():
    others = {
        "cluster.yaml": "kind: Cluster\nnodes: [{role: worker}]",
        "models/lineage.yml": "version: 2\nmodels: []",
        "workflows/lineage.yml": "name: Lineage\njobs: {}",
        "shell.yml": "aliases: {ll: ls}",
    }
    files = file_set({**others, "declared.yml": "edges: [a -> b]"})
    (reading,) = lineage_yaml.read(files, Options())
    assert [fact.file for fact in reading.facts] == ["declared.yml"]
    assert [file.path for file in files] == list(others)


def test_the_manuals_examples_read_without_a_problem():
    manual = (Path(__file__).parents[3] / "docs/inputs/lineage-yaml.md").read_text()
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples
    assert [read(example).problems for example in examples] == [[]] * len(examples)
