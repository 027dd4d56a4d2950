"""Which tables can move the column `n` of the last model. Each table has the columns k, j, v and tag."""

from collections import Counter

import pytest

from benchmarks import pruning_oracle as oracle
from graph.lookup.graph_view import Target
from graph.lookup.needs import left_out, needs_of
from graph.lookup.needs.proofs import Proofs
from graph.lookup.paths import upstream

JOINED = "select a.v as n from a left join side s on s.k = a.k"
GROUPED = "select k, sum(v) as v from b group by k"
FIRST = "row_number() over (partition by k order by v)"
LABELLED = "select v, 'sale' as kind from a union all select v, 'refund' from b"
SURROGATE = "md5(coalesce(tag, '{0}') || '-' || coalesce(cast({1} as text), '{0}'))"


def walked(number, dialect="duckdb", before=(), **models):
    statements = [*(f"create table {name} {oracle.DEFINITION}" for name in "abc"), *before]
    statements += [f"create table {name} as {sql}" for name, sql in (models | {"top": number}).items()]
    graph = oracle.graph_of(statements, dialect)
    target = Target(graph.node("top"), "n")
    needs = needs_of(graph, target)
    path = upstream(graph, target, needs.includes)
    return path, {each.reason.value: each.nodes for each in left_out(upstream(graph, target), path, needs)}


def hops(number, **models):
    return " ".join(sorted(walked(number, **models)[0].nodes.keys() - {"top"}))


@pytest.mark.parametrize(
    "side",
    [
        GROUPED,
        "select k, count(*) as v from b join c using (k) group by all",
        "select distinct k from b",
        "select distinct k, 1 as v from b",
        "select distinct on (k) * from b order by k, v",
        f"select * from b qualify {FIRST} = 1",
        f"with x as (select *, {FIRST} as r from b) select k, v from x where r = 1",
        "select max(k) as k from b",
        "select k from b order by v limit 1",
        "select k from b union select k from c",
        "select k, sum(v) as v from b where j = 1 group by k, j",
        f"select g.k from ({GROUPED}) g join (select distinct k from c) d on d.k = g.v",
    ],
)
def test_a_left_join_to_a_side_that_is_unique_by_construction_is_left_out(side):
    assert hops(JOINED, side=side) == "a"
    assert hops(f"with side as ({side}) {JOINED}") == "a"
    assert hops(JOINED, made=side, side="select * from made where k > 0") == "a"


@pytest.mark.parametrize(
    "side",
    [
        "select k from b group by k, j",
        "select k from b group by rollup (k)",
        "select distinct k, v from b",
        "select * from b qualify rank() over (partition by k order by v) = 1",
        f"select * from b qualify {FIRST} <= 2",
        f"select * from b qualify {FIRST} = 1 or v = 1",
        "select k % 2 as k from b group by b.k",
        f"select k, unnest([1, 2]) as v from ({GROUPED})",
        "select distinct k from b union all select distinct k from b",
        "select distinct tag as k from b",
        "select k from b limit 2",
        "select k from b limit {{ most }}",
        "select {% if clean %} distinct {% endif %} k from b",
        "select k, generate_subscripts(list(v), 1) as v from b group by k",
        "select k from (select distinct k, j from b) where j in ({{ chosen }})",
    ],
)
def test_a_side_that_can_repeat_its_key_stays(side):
    assert hops(JOINED, side=side) == "a b side"


@pytest.mark.parametrize(
    "number",
    [
        "select n from joined where total > 0",
        "select count(*) as n from joined group by total",
        "select count(*) as n from (select distinct * from joined)",
        "select sum(n) over (partition by total) as n from joined",
        "select n from joined order by total limit 3",
        "select n from (select total, n from joined order by all limit 3)",
        "select n from joined left join a on a.k = joined.total",
        "select n from joined where exists (select 1 from a where a.k = joined.total)",
        "select hash(joined) as n from joined",
        "select walkback_unknown('a macro') as n from joined",
    ],
)
def test_a_unique_side_stays_where_anything_downstream_uses_its_column(number):
    joined = "select a.v as n, s.v as total from a left join side s using (k)"
    assert hops("select count(*) as n from joined", side=GROUPED, joined=joined) == "a joined"
    assert hops(number, side=GROUPED, joined=joined) == "a b joined side"


@pytest.mark.parametrize(
    ("dialect", "number", "side"),
    [
        ("snowflake", "select $1 as n from (select s.v {})", GROUPED),
        ("snowflake", "select identifier('v') as n from (select s.v {})", GROUPED),
        ("snowflake", "select count(distinct id) as n from (select ids.nextval as id {})", "select k from b"),
        ("spark", "select a.v as n {} sort by s.v limit 1", GROUPED),
        ("spark", "select a.v as n {}", "select k, inline(collect_list(struct(v))) from b group by k"),
        ("postgres", "select a.v as n {}", "select k, jsonb_path_query(max(tag), '$[*]') from b group by k"),
        ("clickhouse", "select max(x) as n from (select runningDifference(a.v) as x {})", "select k from b"),
    ],
)
def test_a_dialect_s_own_ways_to_use_a_side_or_repeat_its_key(dialect, number, side):
    path, _ = walked(number.format("from a left join side s on s.k = a.k"), dialect, side=side)
    assert "b" in path.nodes


@pytest.mark.parametrize(
    "before",
    [
        [
            f"create materialized view side engine = MergeTree order by k as {GROUPED}",
            f"create table m as {JOINED}",
        ],
        [
            f"create table side as {GROUPED}",
            "create table m engine = ReplacingMergeTree order by w as "
            "select a.v as n, s.v as w from a left join side s on s.k = a.k",
        ],
    ],
)
def test_a_clickhouse_table_need_not_hold_its_query_s_rows(before):
    assert "b" in walked("select n from m", "clickhouse", before)[0].nodes


def test_a_key_that_is_compared_without_letter_case_is_not_unique():
    folded = "(select v, tag collate nocase as tag from a) x"
    number = f"select x.v as n from {folded} left join side s on s.tag = x.tag"
    assert hops(number, side="select distinct tag from b") == "a b side"


def test_an_inner_join_to_a_unique_side_can_drop_rows():
    assert hops(JOINED.replace("left ", ""), side=GROUPED) == "a b side"


def test_a_declared_key_or_a_second_writer_is_no_construction():
    assert hops(JOINED, before=["create table side (k int primary key)"]) == "a side"
    assert hops(JOINED, side=GROUPED, before=["insert into side select k, v from c"]) == "a b c side"


def test_a_join_that_can_only_repeat_rows_is_followed_by_its_key_alone():
    side = "select b.k, g.v, (select max(v) from a) as most from b left join g on g.k = b.j"
    path, omitted = walked(JOINED, g="select k, sum(v) as v from c group by k", side=side)
    assert (path.columns("side"), path.columns("b")) == (["k"], ["k"])
    assert omitted == {"unique-join": ["c", "g"]}


def test_a_filter_behind_such_a_join_stays_since_it_can_let_a_second_row_through():
    side = "select k from b where j in (select j from c)"
    assert hops(JOINED, side=side) == "a b c side"
    database = oracle.connect()
    database.execute("create table a as select 1 k, 5 v; create table c as select 1 j")
    database.execute(f"create table b as from (values (1, 1), (1, 2)) t(k, j); create view side as {side}")
    assert database.execute(JOINED).fetchall() == [(5,)]
    assert database.execute(f"insert into c values (2); {JOINED}").fetchall() == [(5,), (5,)]


@pytest.mark.parametrize(
    ("measure", "expected"),
    [("max(n)", "a j"), ("count(distinct n)", "a j"), ("sum(n)", "a j side"), ("own_sum(n)", "a j side")],
)
def test_repeats_matter_only_where_they_are_counted(measure, expected):
    assert hops(f"select {measure} as n from j", j=JOINED, before=["create table side (k int)"]) == expected


@pytest.mark.parametrize(
    ("second", "null", "expected"),
    [("day", "_null_", "a"), ("other", "_null_", "a b side"), ("day", "", "a b side")],
)
def test_a_surrogate_key_is_unique_only_if_its_parts_cannot_run_together(second, null, expected):
    parts = "select distinct tag, cast(j as date) as day, cast(v as text) as other from b"
    side = f"select {SURROGATE.format(null, second)} as k from (select distinct tag, {second} from ({parts}))"
    assert hops(JOINED.replace("a.k", "a.tag"), side=side) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("kind = 'sale'", "a"),
        ("kind <> 'sale'", "b"),
        ("kind in ('refund', 'fee')", "b"),
        ("kind not in ('refund')", "a"),
        ("kind = 'sale' or kind = 'fee'", "a"),
        ("kind = 'sale' or v > 0", "a b"),
        ("kind = 'REFUND '", "b"),
        ("kind <> 'SALE'", "a b"),
        ("lower(kind) = 'sale'", "a b"),
        ("kind = 'sales'", "a b"),
        ("kind in ('sale', '{{ kind }}')", "a b"),
        ("kind in ('sale', ${kind})", "a b"),
        ("kind = 'sale' or kind = '$kind'", "a b"),
    ],
)
def test_a_branch_that_a_constant_filter_excludes_is_left_out(condition, expected):
    assert hops(f"select sum(v) as n from ({LABELLED}) where {condition}") == expected
    between = "select kind, sum(v) as v from u group by kind"
    number = f"select v as n from (select * from m) where {condition}"
    if "v >" not in condition:
        assert hops(number, u=LABELLED, m=between) == f"{expected} m u"


def test_a_label_that_is_a_placeholder_may_be_any():
    labelled = LABELLED.replace("refund", "{{ kind }}")
    assert hops(f"select v as n from ({labelled}) where kind = 'sale'") == "a b"


def test_a_model_that_is_a_whole_excluded_branch_is_left_out():
    _, omitted = walked(
        "select v as n from u where kind = 'sale'",
        refunds="select v, 'refund' as kind from b",
        u="select v, 'sale' as kind from a union all select * from refunds",
    )
    assert omitted == {"excluded-branch": ["b", "refunds"]}


@pytest.mark.parametrize(
    "between",
    [
        "select kind, v / sum(v) over () as v from u",
        "select * from u order by v limit 5",
        "select * from u qualify row_number() over (order by v) = 1",
        "select max(kind) as kind, sum(v) as v from u",
        "select distinct on (v) * from u order by v, kind",
    ],
)
def test_a_branch_stays_where_its_rows_act_before_the_filter(between):
    assert hops("select v as n from m where kind = 'sale'", u=LABELLED, m=between) == "a b m u"


def test_a_subquery_for_another_column_is_left_out():
    _, omitted = walked("select v as n, (select max(v) from b) as most from a")
    assert omitted == {"other-columns": ["b"]}


def test_a_key_is_found_behind_a_star_over_unknown_columns():
    assert hops(JOINED, side=f"select * from unlisted qualify {FIRST} = 1") == "a"


def test_nothing_that_is_left_out_changes_the_number_in_duckdb():
    database = oracle.connect()
    trials = [oracle.trial(seed, database) for seed in range(30)]
    assert [each.fault for each in trials if each.fault] == []
    counts = sum((each.counts for each in trials), Counter())
    assert all(counts[each] for each in ("unique-join", "repeats-ignored", "excluded-branch"))


def test_the_oracle_notices_a_false_proof(monkeypatch):
    monkeypatch.setattr(Proofs, "is_unique", lambda *_: True)
    database = oracle.connect()
    assert any(oracle.trial(seed, database).fault for seed in range(50))
