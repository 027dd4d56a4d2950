from collections.abc import Iterator

from sqlglot import exp

from graph.sql.dialects import traits
from graph.sql.hazards.rule import EMPTY, TOO_LOW, Occurrence, Rule
from graph.sql.hazards.wording import line, quoted, stored_as
from graph.sql.meaning import trees
from graph.sql.meaning.nulls import is_never_null
from graph.sql.meaning.reach import Reach


def find(reach: Reach) -> Iterator[Occurrence]:
    if traits(reach.dialect).in_ignores_nulls:
        return
    for value, node in reach.expressions(exp.In, exp.NEQ):
        select, around = value.select, trees.holder(node)
        test = around if type(around) is exp.Not else node
        if found := trees.excluding_subquery(test):
            rowset = select.subquery(found[1])
            nullable = [each for each in rowset.values if not is_never_null(each, rowset)] if rowset else []
            if nullable:
                table, key = stored_as(nullable[:1])
                name = f"{table}.{key[0]}" if table else nullable[0].name or "the subquery's column"
                subject = f"{quoted(found[0], reach.dialect)} NOT IN a subquery"
                effect = f"is true for no row at all once {name} holds a single null."
                yield Occurrence(value, line(node, select), subject, effect, False, table, key)
        elif type(node) is exp.In and trees.negation(test)[1] and exp.Null in map(type, node.expressions):
            effect = "is true for no row at all, because its list holds a null."
            yield Occurrence(value, line(node, select), quoted(test, reach.dialect), effect)


RULE = Rule(
    "not-in-null",
    (EMPTY, TOO_LOW),
    find,
    """`NOT IN` is never true once its subquery gives one null, so every row is dropped. Silent where the
    column is NOT NULL, or the subquery filters nulls out.""",
    bad="""select order_id
from orders
where order_id not in (select order_id from refunds)""",
    good="""select order_id
from orders o
where not exists (select 1 from refunds r where r.order_id = o.order_id)""",
)
