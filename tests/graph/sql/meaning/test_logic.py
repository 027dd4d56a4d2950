import os
import subprocess
import sys

import pytest

from tests.graph.sql.meaning.support import column, written

pytestmark = pytest.mark.usefixtures("no_swallowed_faults")

BASE = """select o.day, sum(o.amount * 100 - coalesce(r.amount, 0)) as x, count(*) as n
from orders o left join refunds r on r.order_id = o.id
where o.status = 'paid' and o.fee > 0 group by o.day"""

REWRITES = {
    "layout, case and comments": BASE.upper().replace("'PAID'", "'paid' -- only these\n").replace(" ", "  "),
    "brackets": BASE.replace("o.amount * 100", "((o.amount) * 100)").replace("o.fee > 0", "(o.fee > 0)"),
    "aliases": BASE.replace("o.", "sale.").replace("orders o", "orders as sale"),
    "terms and sides swapped": BASE.replace(
        "o.status = 'paid' and o.fee > 0", "0 < o.fee and 'paid' = o.status"
    ),
    "a position for a name": BASE.replace("group by o.day", "group by 1"),
    "another column changed, and one added": BASE.replace("count(*) as n", "max(o.fee) as n, 1 as one"),
    "items reordered": BASE.replace("select o.day,", "select").replace("as n", "as n, o.day"),
    "OUTER spelled out, and an ORDER BY": BASE.replace("left join", "left outer join") + " order by 1",
    "pass-through CTEs": f"with src as (select * from orders), final as ({BASE.replace('orders o', 'src o')}) select * from final",
    "logic moved into CTEs": """
        with paid as (select id, day, fee, amount * 100 as cents from orders where status = 'paid'),
        net as (select day, fee, cents - coalesce(amount, 0) as net from paid left join refunds on id = order_id)
        select day, sum(net) as x from net where fee > 0 group by day""",
    "a temporary table": f"create temp table t as {BASE}; select * from t",
}
VALUE_EDITS = [
    ("100", "10"),
    ("o.amount *", "o.fee *"),
    ("r.amount", "o.amount"),
    ("sum(", "avg("),
    (" - ", " + "),
    ("o.amount *", "o.amount::int *"),
    ("sum(", "sum(distinct "),
]
ROW_EDITS = [
    ("'paid'", "'Paid'"),
    ("left join", "join"),
    ("left join", "full join"),
    ("r.order_id = o.id", "r.order_id = o.customer_id"),
    (" and ", " or "),
    ("> 0", ">= 0"),
    ("by o.day", "by o.day, o.status"),
    ("by o.day", "by o.day having count(*) > 1"),
    ("by o.day", "by o.day limit 5"),
    ("select", "select distinct"),
    ("\nwhere", " and"),
]


def digests(sql, dialect="duckdb"):
    return column(sql, dialect=dialect).logic, written(sql, dialect).row_logic


@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_that_means_the_same_changes_no_digest(rewrite):
    assert digests(REWRITES[rewrite]) == digests(BASE)


@pytest.mark.parametrize(("old", "new"), VALUE_EDITS)
def test_an_edit_to_a_column_changes_its_logic_alone(old, new):
    logic, rows = digests(BASE.replace(old, new))
    assert (logic == digests(BASE)[0], rows == digests(BASE)[1]) == (False, True)


@pytest.mark.parametrize(("old", "new"), ROW_EDITS)
def test_an_edit_to_the_rows_changes_the_row_logic_alone(old, new):
    logic, rows = digests(BASE.replace(old, new))
    assert (logic == digests(BASE)[0], rows == digests(BASE)[1]) == (True, False)


@pytest.mark.parametrize(
    ("template", "one", "other"),
    [
        ("select id as x from orders union {} select id from customers", "", "all"),
        ("select id as x from orders order by day {} limit 3", "asc", "desc"),
        ("select id as x from orders order by day limit {}", "3", "4"),
        ("select {}.name as x from customers a join customers b on b.id = a.referrer_id", "a", "b"),
        ("select amount::decimal(9, {}) as x from orders", "1", "2"),
        ("select date_trunc('{}', day) as x from orders", "week", "month"),
        ("select rank() over w as x from orders window w as (order by {})", "day", "id"),
        (
            "select (select max(amount) from refunds r where r.order_id = o.{}) as x from orders o",
            "id",
            "customer_id",
        ),
        ("select k as x from unknown, unnest({}) u (k)", "tags", "labels"),
        ("select doc.{} as x from unknown", "city", "zip"),
        ("select doc ->> '{}' as x from unknown", "city", "City"),
        ("update orders set x = 1 where fee > {}", "1", "2"),
        (
            "merge into t using orders o on t.id = o.id when matched and o.fee > {} then update set x = o.fee",
            "1",
            "2",
        ),
    ],
)
def test_other_edits_change_a_digest(template, one, other):
    assert digests(template.format(one)) != digests(template.format(other))


def test_a_filter_before_a_window_differs_from_one_after_it():
    latest = "qualify row_number() over (partition by customer_id order by day) = 1"
    before = f"select id as x from orders where fee > 0 {latest}"
    after = f"select id as x from (select * from orders {latest}) where fee > 0"
    assert digests(before)[1] != digests(after)[1]


def test_the_database_is_no_part_of_a_digest():
    sql = "select a + b as x from {}.shop.t where c > 0"
    assert digests(sql.format("dev")) == digests(sql.format("prod"))


def test_another_process_gives_the_same_result():
    script = "import sys; from tests.graph.sql.meaning.support import written; print(written(sys.argv[1]))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script, BASE], env=environment, text=True)
    assert printed.strip() == str(written(BASE))
