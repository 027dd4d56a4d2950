"""Merged results: queries that run apart, and are joined to the first on their shared fields."""

from collections.abc import Callable

from graph.core.facts import Formula
from ingest.readers.looker.content import Tile
from ingest.readers.looker.expressions import translate
from ingest.readers.looker.lowering import Lowering
from ingest.readers.looker.projects import Model
from ingest.readers.looker.selects import column_name, select
from ingest.readers.shared.loose_json import trimmed
from ingest.readers.shared.tiles import CannotLower


def merged(tile: Tile, lowering: Lowering, model_named: Callable[[str], Model]) -> str:
    """Merged queries as one SELECT. Looker joins them in memory, so no database runs it."""
    lowering.approximate = True
    first, quoted = lowering.model, lowering.quoted
    outputs: dict[str, str] = {}
    merged_away: dict[str, str] = {}
    sources = []
    for number, query in enumerate(tile.queries):
        lowering.model, name = model_named(query.model), f"query_{number}"
        lowering.ctes[name] = select(lowering, query)
        keys = {column_name(own): column_name(theirs) for own, theirs in query.merged_on}
        tests = [f"{name}.{quoted(own)} = {outputs.get(theirs, 'NULL')}" for own, theirs in keys.items()]
        sources.append(f"LEFT JOIN {name} ON {' AND '.join(tests) or '1 = 1'}" if number else f"FROM {name}")
        calculations = [each for each, said in query.custom.items() if "table_calculation" in said]
        for column in dict.fromkeys(map(column_name, [*query.fields, *calculations])):
            shown = f"q{number}_{column}" if column in outputs else column
            (merged_away if column in keys else outputs)[shown] = f"{name}.{quoted(column)}"
    lowering.model = first

    def value(name: str, within: tuple[str, ...] = ()) -> str:
        if found := (merged_away | outputs).get(column_name(name)):
            return found
        if name not in tile.calculations or name in within:
            raise CannotLower(f"a calculation uses {name}, which none of its queries gives")
        said = tile.calculations[name]
        source = trimmed(said.get("expression")) or f"calculation(${{{trimmed(said.get('based_on'))}}})"
        sql, understood = translate(source, lambda other: value(other, (*within, name)), lowering.dialect)
        lowering.formulas.append(Formula(label := trimmed(said.get("label")) or name, source))
        if not understood:
            lowering.unread.append(f"{label}: only the fields of its Looker expression were read.")
        return lowering.bounded(sql)

    outputs |= {column_name(name): value(name) for name in tile.calculations}
    items = ",\n".join(f"  {sql} AS {quoted(column)}" for column, sql in outputs.items())
    return "\n".join(["SELECT", items, *sources])
