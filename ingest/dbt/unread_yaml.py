"""What a YAML file said of its models stands while that file cannot be read."""

from msgspec.structs import replace

from graph.core.facts import Declaration, DeclaredCheck, Fact
from ingest.dbt.builds import Build


def with_last_good_yaml(new: Build, old: Build) -> Build:
    """A model's facts name its .sql file, so they are not carried over as the YAML file's own are."""
    unread = {id: old.nodes[id] for id, node in new.nodes.items() if node.yaml_unread and id in old.nodes}
    if not unread:
        return new
    known = {fact.handles[0]: fact for fact in old.facts if isinstance(fact, Declaration) and fact.handles}

    def restored(fact: Fact) -> Fact:
        if not (isinstance(fact, Declaration) and fact.handles and fact.handles[0] in unread):
            return fact
        was, documented = known[fact.handles[0]], unread[fact.handles[0]].documented
        said = {column.name: column for column in was.columns if column.name in documented or column.tags}
        real = (replace(said.get(column.name, column), type=column.type) for column in fact.columns)
        return replace(
            was,
            file=fact.file,
            line=fact.line,
            name=fact.name,
            tags=tuple(sorted({*was.tags, *fact.tags})),
            columns=tuple(real if fact.complete else said.values()),
            complete=fact.complete,
        )

    tables = {node.table: new.nodes[id].table for id, node in unread.items()}
    tested = {(fact.id, fact.dataset) for fact in new.facts if isinstance(fact, DeclaredCheck)}
    checks = [
        replace(fact, dataset=tables[fact.dataset])
        for fact in old.facts
        if isinstance(fact, DeclaredCheck) and fact.dataset in tables
        if (fact.id, tables[fact.dataset]) not in tested
    ]
    nodes = tuple(
        replace(node, documented=unread[id].documented) if id in unread else node
        for id, node in new.nodes.items()
    )
    return Build(new.key, new.label, replace(new.said, nodes=nodes), [*map(restored, new.facts), *checks])
