"""Finds the schema that a folder of bare SELECTs is built into, from how those files read each other.

`staging/stg_orders.sql` is named `staging.stg_orders`, but the folder may only be a way to sort files.
If no SQL uses it as a schema, and most of what is read from `analytics` has a file of that name, then
`analytics.stg_orders` is that file, unless that would make it an input of itself.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import networkx as nx

from graph.core.facts import Alias
from graph.core.names import join_name, kind_of, split_name
from graph.project.held import ProjectStatement

_MODEL_PREFIXES = ("stg_", "int_", "dim_", "fct_", "fact_", "base_")


def inferred_aliases(steps: Sequence[ProjectStatement], declared: Collection[str]) -> list[Alias]:
    by_source = defaultdict(list)
    for step in steps:
        if not step.emitted:
            by_source[step.held.source].append(step)
    return [alias for own in by_source.values() for alias in _within(own, declared)]


def _within(steps: list[ProjectStatement], declared: Collection[str]) -> Iterator[Alias]:
    targets = {step.statement.sql.target for step in steps} - {""}
    by_path = {name for name in targets if name not in declared and not kind_of(name)}
    if not by_path:
        return
    created = {name for step in steps for name in step.outline.creates}
    reads = {name: split_name(name) for step in steps for name in step.outline.needs if name not in created}
    schemas_used = {parts[-2] for parts in reads.values() if len(parts) > 1}
    files = defaultdict(list)
    for name in by_path:
        *folders, own = split_name(name)
        files[own].append(name if folders and folders[-1] not in schemas_used else "")

    by_schema = defaultdict(list)
    for name, parts in reads.items():
        if len(parts) > 1:
            by_schema[join_name(parts[:-1])].append(name)
    meanings = defaultdict(list)
    for names in by_schema.values():
        own_name = {name: split_name(name)[-1] for name in names}
        matched = {
            name: found[0] for name in names if len(found := files.get(own_name[name], [])) == 1 and found[0]
        }
        telling = len(matched) > 1 or any(own_name[name].startswith(_MODEL_PREFIXES) for name in matched)
        if telling and 2 * len(matched) >= len(names) and not _makes_cycle(steps, matched):
            for name, file in matched.items():
                meanings[file].append(name)
    for file, names in sorted(meanings.items()):
        if len(names) == 1:
            yield Alias(name=file, means=names[0])


def _makes_cycle(steps: list[ProjectStatement], matched: dict[str, str]) -> bool:
    flows: nx.DiGraph[str] = nx.DiGraph(
        (matched.get(name, name), created)
        for step in steps
        for name in step.outline.needs
        for created in step.outline.creates
    )
    joined = set(matched.values())
    cycles = (group for group in nx.strongly_connected_components(flows) if len(group) > 1)
    return any(flows.has_edge(name, name) for name in joined) or any(group & joined for group in cycles)
