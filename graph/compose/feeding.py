"""Every node's column that goes into a value, through the steps of a composition."""

from sqlglot import exp

from graph.compose.columns import Columns
from graph.compose.steps import NODE, Composition, items

Feeds = frozenset[tuple[str, str]] | None
"""Pairs of a node's key and a column. None where some of them cannot be told."""


class Feeding:
    def __init__(self, composition: Composition, columns: Columns) -> None:
        self._composition, self._columns = composition, columns
        self._known: dict[tuple[str, str], Feeds] = {}

    def of_value(self, select: exp.Select, value: exp.Expr | None) -> Feeds:
        if value is None or value.find(exp.Query, exp.Columns, exp.PositionalColumn):
            return None
        if any(not isinstance(star.parent, exp.Count) for star in value.find_all(exp.Star)):
            return None
        # A column of a FULL JOIN's USING, and the name of a whole row, have no one owner.
        rows = {each.alias_or_name.lower() for each in items(select)}
        found: list[Feeds] = []
        for column in value.find_all(exp.Column):
            table, name = self._columns.owner(select, column), column.name.lower()
            is_row = table is not None and name in rows and name not in self._columns.names(table).listed
            found.append(None if table is None or is_row else self.of_column(table, name))
        return _together(found)

    def of_column(self, table: exp.Expr, name: str) -> Feeds:
        if table.alias_column_names or table.args.get("pivots") or table.args.get("joins"):
            return None
        if key := table.meta.get(NODE):
            return frozenset({(key, name)})
        if not isinstance(table, exp.Table) or table.name not in self._composition.steps:
            return None
        if (table.name, name) not in self._known:
            made = [self.of_value(*each) for each in self._columns.outputs(table.name, name)]
            key = self._composition.results.get(table.name)
            self._known[table.name, name] = _together([*made, frozenset({(key, name)} if key else ())])
        return self._known[table.name, name]


def _together(parts: list[Feeds]) -> Feeds:
    return None if None in parts else frozenset(pair for part in parts for pair in part or ())
