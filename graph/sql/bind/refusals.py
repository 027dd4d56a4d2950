"""Why a database would refuse a query, given that the dialects differ on how much of it they check."""

from sqlglot import exp

from graph.sql.bind.flow import Lines
from graph.sql.bind.scope import Scope
from graph.sql.dialects import traits


def refuse(scope: Scope, message: str, lines: Lines) -> None:
    tree = next((each.tree for each in scope.outwards() if each.tree), None)
    # SQL lowered from Python has hundreds of CTEs, and none that nothing reads.
    if tree is None or scope.binder.is_python or is_checked(tree, scope.binder.dialect):
        scope.binder.refuse(message, lines)


def is_checked(node: exp.Expr, dialect: str) -> bool:
    """Whether the database checks this node. Some never look inside a CTE that nothing reads."""
    return not traits(dialect).skips_unused_ctes or _is_read(node, frozenset())


def _is_read(node: exp.Expr, seen: frozenset[int]) -> bool:
    cte = node.find_ancestor(exp.CTE)
    owner = cte and cte.parent and cte.parent.parent
    if cte is None or owner is None or cte.args.get("scalar"):
        return True
    if id(cte) in seen:
        return False
    name = cte.alias.lower()
    readers = (table for table in owner.find_all(exp.Table) if not table.db and table.name.lower() == name)
    return any(_is_read(table, seen | {id(cte)}) for table in readers)
