"""How a note names the SQL that it is about."""

import re
from collections.abc import Iterable, Sequence

from sqlglot import ErrorLevel, exp

from graph.core.names import split_name
from graph.sql.bind.spans import line_of
from graph.sql.meaning import trees
from graph.sql.meaning.joins import FromItem
from graph.sql.meaning.rowsets import Rowset, StoredTable
from graph.sql.meaning.selects import Select
from graph.sql.meaning.values import Computed, Joined, Stored, Value, origin

_LONGEST_QUOTE = 70
_OPERATORS: dict[type, str] = {
    exp.EQ: "=", exp.NEQ: "<>", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=",
    exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/",
}  # fmt: skip


def quoted(node: exp.Expr, dialect: str) -> str:
    text = _text(trees.bare(node), dialect)
    return text if len(text) <= _LONGEST_QUOTE else f"{text[: _LONGEST_QUOTE - 3].rstrip()}..."


def line(node: exp.Expr | None, select: Select) -> int:
    """Keywords carry no position, so a node with no name in it takes that of what is around it."""
    while node is not None:
        if found := line_of(node):
            return found
        node = node.parent
    return select.binder.line


def first_line(rowset: Rowset) -> int:
    if isinstance(rowset, Select):
        return line(rowset.tree.expressions[0] if rowset.tree.expressions else rowset.tree, rowset)
    if isinstance(rowset, StoredTable):
        return rowset.line
    return first_line(rowset.inputs[0]) if rowset.inputs else 1


def listed(items: Iterable[object], most: int = 4) -> str:
    names = [str(each) for each in dict.fromkeys(items)]
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def key_text(names: Iterable[str]) -> str:
    different = list(dict.fromkeys(names))
    return f"({', '.join(different)})" if len(different) > 1 else "".join(different)


def label(reading: FromItem) -> str:
    """The table or CTE as the query calls it; a CTE that only stands for a table gives way to it."""
    item = reading.source.tree
    if isinstance(item, exp.Table) and item.name:
        table = only_table(reading.rowset)
        stands_for = table and table.values is reading.rowset.values
        if table and stands_for:
            return _short_name(table.name)
        if isinstance(reading.rowset, Select) and reading.rowset.binder.is_python:
            return f"the frame from {listed(sorted(map(_short_name, reading.rowset.tables))) or 'the code'}"
        return item.name.lower()
    return f"the subquery {reading.source.name[-1]}" if reading.source.name else "the subquery"


def _short_name(table: str) -> str:
    return re.split("[/:]", table.rstrip("/"))[-1] if table.startswith("file:") else split_name(table)[-1]


def joined_name(reading: FromItem) -> tuple[str, ...]:
    """The bare name in `label`, by which a probe finds the join; none for a subquery with no alias."""
    item = reading.source.tree
    return (label(reading),) if isinstance(item, exp.Table) and item.name else tuple(reading.source.name[-1:])


def only_table(rowset: Rowset) -> StoredTable | None:
    """The lasting table, if the rowset reads nothing else."""
    while len(rowset.inputs) == 1:
        rowset = rowset.inputs[0]
    return rowset if isinstance(rowset, StoredTable) else None


def column_name(value: Value, select: Select) -> str:
    """What the query calls one of its inputs."""
    if isinstance(value, Joined):
        return value.reading.rowset.name_of(value.inner) or value.name
    if isinstance(value, Computed) and value.select is select:
        return quoted(value.tree, select.binder.dialect)
    return (len(select.readings) == 1 and select.inputs[0].name_of(value)) or value.name


def stored_as(values: Sequence[Value]) -> tuple[str, tuple[str, ...]]:
    """The one lasting table that the values are columns of, and their names there."""
    columns = [each for each in map(origin, values) if isinstance(each, Stored)]
    if len(columns) != len(values) or len({each.table.name for each in columns}) != 1:
        return "", ()
    return columns[0].table.name, tuple(dict.fromkeys(each.name for each in columns))


def _text(node: exp.Expr, dialect: str) -> str:
    """The commonest shapes are spelled here, since sqlglot's generator copies the tree first."""
    kind = type(node)
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    if kind is exp.Literal:
        return f"'{node.name}'" if node.is_string else node.name
    if kind is exp.Paren:
        return f"({_text(node.this, dialect)})"
    if kind in _OPERATORS:
        return f"{_text(node.this, dialect)} {_OPERATORS[kind]} {_text(node.expression, dialect)}"
    if kind is exp.Case:
        return "CASE ... END"
    test, negated = trees.negation(node)
    if found := trees.null_test(node):
        return f"{_text(found[0], dialect)} IS {'' if found[1] else 'NOT '}NULL"
    if type(test) is exp.In and test.expressions:
        members = ", ".join(_text(each, dialect) for each in test.expressions[:12])
        return f"{_text(test.this, dialect)} {'NOT ' if negated else ''}IN ({members})"
    if kind is exp.And or kind is exp.Or:
        return f" {node.key.upper()} ".join(_text(each, dialect) for each in trees.terms(node, kind)[:6])
    return " ".join(node.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE).split())
