"""Gives a repo that does not say where it builds the names that its stored manifest has."""

from msgspec.structs import replace

from graph.core.facts import Declaration, DeclaredEdge, Fact, Statement
from graph.core.names import split_name
from graph.diff import targets
from ingest.dbt.builds import Build, is_metric


def named_as(bare: Build, home: Build) -> Build:
    names = targets.names_in(_tables(home), _tables(bare))
    tables = {node.table for node in home.said.nodes}
    statements = (fact.sql for fact in home.facts if isinstance(fact, Statement) and not fact.python)
    usual = next((sql for sql in statements if sql.target in tables), None)

    def moved(fact: Fact) -> Fact:
        fact = targets.moved(fact, names, usual.defaults.database if usual else "")
        if usual and isinstance(fact, Statement) and not fact.python:
            return replace(fact, sql=replace(fact.sql, dialect=usual.dialect))
        return fact

    nodes = tuple(replace(node, table=names.get(node.table, node.table)) for node in bare.said.nodes)
    said = replace(bare.said, place=home.said.place, target=home.said.target, nodes=nodes)
    # A metric's name holds its schema, so the manifest's metrics stay.
    facts = [moved(fact) for fact in bare.facts if not _is_of_a_metric(fact)]
    return Build(home.key, home.label, said, facts + list(filter(_is_of_a_metric, home.facts)))


def _tables(build: Build) -> targets.Build:
    tables = {id: node.table for id, node in build.nodes.items()}
    return targets.Build(build.said.project, split_name(build.said.place), tables)


def _is_of_a_metric(fact: Fact) -> bool:
    match fact:
        case Statement():
            return is_metric(fact.sql.target)
        case Declaration():
            return is_metric(fact.name)
        case DeclaredEdge():
            return is_metric(fact.source)
    return False
