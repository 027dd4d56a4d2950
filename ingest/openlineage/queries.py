"""A run's SQL, ready to be parsed like any other."""

import re

from sqlglot import TokenType

from graph.core.names import join_name, kind_of, split_name
from graph.core.sql_types import Defaults, Sql
from ingest.openlineage.naming import Names
from ingest.openlineage.run_aggregation import RunAggregate
from ingest.readers.dbt.ephemeral import PREFIX, unpaste
from ingest.readers.dbt.warehouses import Target
from ingest.readers.openlineage.names import dialect_of
from ingest.readers.shared.sql_tokens import tokens_of

# What an orchestrator fills in anew for each run, and what never changes a result.
_PER_RUN = re.compile(
    r"--[^\n]*|/\*.*?(?:\*/|\Z)|[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}"
    r"|\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d(?::\d\d){0,2}(?:\.\d+)?)?"
    r"|(?<![\d.])(?:20\d{6}(?:T?\d{2,6})?|1\d{9,12})\b"
    r"|\b(?:year|month|day|hour|hr|minute|run_id|batch_id)\s*=\s*'?\d+",
    re.I | re.S,
)
_IS_QUERY = re.compile(r"[(\s]*(select|with|from|values)\b", re.I)
_STRING = re.compile(r"'[^']*'")


def essence(text: str) -> str:
    """The same for two runs of one template.

    >>> essence("select 1 where d = '2024-03-21' -- a") == essence("select 1  where d = '2024-03-22'")
    True
    """
    like_comments = [each for each in _STRING.findall(text) if "--" in each or "/*" in each]
    return " ".join(_PER_RUN.sub(" ", text).split() + like_comments)


def scripts_of(aggregate: RunAggregate, names: Names) -> list[Sql]:
    query, outputs = aggregate.facets.query, aggregate.outputs
    # dbt also reports each statement that it sends, on temporary names, beside the model's own run.
    if (
        not query
        or not query.text.strip()
        or (not outputs and (aggregate.is_dbt or aggregate.job_type.type == "TEST"))
    ):
        return []
    datasets = [*outputs, *aggregate.inputs]
    dialect = query.dialect or next(filter(None, (dialect_of(d.name.namespace) for d in datasets)), "")
    if not query.dialect and aggregate.job_type.integration == "SPARK":
        dialect = "spark"
    # In Spark, a query may be only the first step towards what is written.
    is_result = _IS_QUERY.match(essence(query.text)) and aggregate.job_type.integration != "SPARK"
    target = names.of(outputs[0].name) if len(outputs) == 1 and is_result else ""
    if aggregate.is_dbt and target and PREFIX in query.text.lower():
        return _with_ephemerals(Sql(query.text, dialect, target=target), aggregate, names)
    places = {split_name(name)[:-1] for each in datasets if not kind_of(name := names.of(each.name))}
    place = places.pop() if len(places) == 1 else ()
    defaults = Defaults(place[0] if len(place) == 2 else "", place[-1:]) if len(place) <= 2 else Defaults()
    return [Sql(query.text, dialect, defaults, target)]


def _with_ephemerals(sql: Sql, aggregate: RunAggregate, names: Names) -> list[Sql]:
    """Each ephemeral model that dbt pasted in becomes a hop of its own, as it is in a manifest."""
    inputs = {split_name(name)[-1]: name for each in aggregate.inputs if (name := names.of(each.name))}
    bodies = _pasted(sql)
    tables = {
        cte: inputs.get(own) or join_name([*split_name(sql.target)[:-1], own])
        for cte in bodies
        if (own := cte.removeprefix(PREFIX))
    }
    parts = {cte: split_name(table) for cte, table in tables.items()}
    texts = {sql.target: sql.text} | {table: bodies[cte] for cte, table in tables.items()}
    spelling = Target(dialect=sql.dialect)
    return [Sql(unpaste(text, parts, spelling), sql.dialect, target=table) for table, text in texts.items()]


def _pasted(sql: Sql) -> dict[str, str]:
    tokens = tokens_of(sql.text, sql.dialect)
    bodies: dict[str, str] = {}
    opened: list[int] = []
    for index, token in enumerate(tokens):
        if token.token_type == TokenType.L_PAREN:
            opened.append(index)
        elif token.token_type == TokenType.R_PAREN and opened and (start := opened.pop()) >= 2:
            name = tokens[start - 2].text.lower()
            if name.startswith(PREFIX) and tokens[start - 1].token_type == TokenType.ALIAS:
                bodies[name] = sql.text[tokens[start].end + 1 : token.start].strip()
    return bodies
