"""Changes to the columns of a table that was made elsewhere, as in a folder of migrations."""

from msgspec.structs import replace

from graph.core.sql_types import ColumnDef
from graph.sql.statements.statement import BoundStatement
from graph.sql.statements.table import Table


def restate(statement: BoundStatement, table: Table, name: str, **changes: str | bool) -> None:
    """Change what is known of one column. `to` renames it, and an empty `to` drops it."""
    known = table.standing or statement.session.catalog.get(table.name)
    if not table.elsewhere or known is None:
        return
    new_name = str(changes.pop("to", name))
    if new_name != name:
        table.renamed.append((name, new_name))

    def changed(column: ColumnDef) -> ColumnDef:
        return replace(column, name=new_name, **changes) if column.name == name else column

    columns = tuple(column for column in map(changed, known.columns) if column.name)
    keys = (tuple(new_name if each == name else each for each in key) for key in known.keys)
    table.standing = replace(known, columns=columns, keys=tuple(key for key in keys if all(key)))
