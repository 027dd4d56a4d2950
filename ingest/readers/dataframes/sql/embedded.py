"""SQL that the Python holds as text."""

import re
from typing import Any

import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from graph.sql import redact
from ingest.readers.dataframes.python.run import NotUnderstood, active
from ingest.readers.dataframes.python.values import HOLE, Unknown
from ingest.readers.dataframes.results import DIALECT, Script
from ingest.readers.dataframes.sql.expressions import (
    Expr,
    Ref,
    Text,
    expr_of,
    listed,
    quoted,
    raw,
    sql,
    unknown,
)
from ingest.readers.dataframes.sql.relations import Relation, detached, opaque, was_read

_STATEMENT = re.compile(
    r"\s*(--.*\n\s*)*\(*(select|with|from|insert|create|merge|update|delete|copy|alter|replace)\b", re.I
)
_PARAMETER = re.compile(r"%\(\w+\)s|(?<![\w%'])%s\b")
_CLAUSE_HOLE = re.compile(rf"(?<=[\w')]\s){HOLE.pattern}(?=\s|$)|^[ \t]*{HOLE.pattern}[ \t]*$", re.M)
_SETTING = re.compile(r"\s*(set|reset|truncate|alter\s+session)\b", re.I)
_USE = re.compile(r"\s*use\s+(?:(catalog|database|schema|namespace)\s+)?([\w.`\"]+)\s*;?\s*", re.I)
_PARTLY_KNOWN = "part of the SQL is only known when the Python runs"
_LIKELY_DIALECTS = ("", "postgres", "snowflake", "bigquery", "spark", "tsql", "duckdb")


def is_sql(text: Any) -> bool:
    return isinstance(text, str) and bool(_STATEMENT.match(text))


def run_sql(text: Any, dialect: str = "", parameters: Any = None) -> Relation | None:
    """The result of its last query. What it creates from a query, or inserts by name, is a write."""
    run = active()
    if not isinstance(text, str) or HOLE.fullmatch(text.strip()):
        return opaque("the SQL is only known when the Python runs", digest=Unknown("sql", text).digest)
    first_line = run.text_lines.get(text)
    bound = Unknown("a parameter", parameters)
    dialect, trees = _parsed(_PARAMETER.sub("?", text), dialect or run.dialect)
    is_partial = bool(
        trees and any(HOLE.search(each.name) for tree in trees for each in tree.find_all(exp.TableAlias))
    )
    if trees is None and HOLE.search(text):
        is_partial = True
        dialect, trees = _parsed(_CLAUSE_HOLE.sub("", _PARAMETER.sub("?", text)), dialect)
    if trees is None and _set_up(redact(text), dialect):
        return None
    if trees is None:
        why = "the SQL in the Python cannot be parsed"
        if not re.match(r"\s*(select|with)\b", text, re.I) and is_sql(text):
            run.scripts.append(_script(text, dialect, first_line))
        views = [view for name, view in run.views.items() if name in re.findall(r"\w+", text.lower())]
        return opaque(why, *views, digest=Unknown("sql", text.split()).digest)
    result = None
    for tree in trees:
        query = tree if isinstance(tree, exp.Query) else tree.expression
        if not isinstance(query, exp.Query) or not isinstance(tree, exp.Query | exp.Create | exp.Insert):
            own = tree.sql(dialect, comments=False, unsupported_level=ErrorLevel.IGNORE)
            if not _set_up(own, dialect) and isinstance(tree, exp.DML | exp.DDL | exp.Alter):
                run.scripts.append(_script(text if len(trees) == 1 else own, dialect, first_line))
            continue
        if query is not tree and tree.args.get("with_"):
            query.set("with_", tree.args["with_"])
        relation = _Translation(first_line, bound).relation(query)
        if is_partial:
            relation = relation.filter(detached(unknown(_PARTLY_KNOWN, text)))
        if query is tree:
            result = was_read(relation)
        else:
            _store(tree, relation, _script(text if len(trees) == 1 else "", dialect, first_line))
    return result


def _set_up(text: str, dialect: str) -> bool:
    """Notes a statement that only prepares for the others."""
    if used := _USE.fullmatch(text):
        kind = (used[1] or "").lower()
        is_outer = kind == "catalog" or (dialect == "snowflake" and kind != "schema" and "." not in used[2])
        active().use(re.sub('[`"]', "", used[2]), "catalog" if is_outer else "schema")
    elif _SETTING.match(text):
        active().settings.append(("", " ".join(text.split())))
    return bool(used or _SETTING.match(text))


def _script(text: str, dialect: str, line: int | None) -> Script:
    place = active().qualified("t")[:-2]
    return Script(f"USE {place}; {text}" if text and place else text, dialect, line or active().line)


def query_of(text: Any, dialect: str = "", parameters: Any = None) -> Relation:
    found = run_sql(text, dialect, parameters)
    return found or opaque("the SQL in the Python is not a query", digest=Unknown("sql", text).digest)


def sql_expression(text: str, dialect: str = "") -> tuple[Expr, str]:
    """An expression over the frame at hand, and its name."""
    _, trees = _parsed(f"SELECT {text}", dialect)
    if not trees or len(trees[0].expressions) != 1:
        raise NotUnderstood
    item = trees[0].expressions[0]
    holder = exp.Paren(this=item.unalias())
    translation = _Translation(None, None)
    for column in list(holder.find_all(exp.Column)):
        if not column.find_ancestor(exp.Query) and not column.is_star and not HOLE.search(column.name):
            column.replace(translation.token(Expr((Ref(column.name, active().line),))))
    is_name = isinstance(holder.this, exp.Var)
    return translation.expr(holder.this if is_name else holder), item.output_name


def _parsed(text: str, dialect: str) -> tuple[str, list[exp.Expr] | None]:
    active().spend(len(text) // 10)
    for each in [dialect] if dialect else _LIKELY_DIALECTS:
        try:
            return each, [tree for tree in sqlglot.parse(redact(text), each or None) if tree]
        except (SqlglotError, RecursionError):
            continue
    return dialect, None


def _store(tree: exp.Expr, relation: Relation, script: Script) -> None:
    run, target = active(), tree.this
    name = ".".join(part.name for part in (target.find(exp.Table) or target).parts)
    names = [each.name for each in target.expressions] if isinstance(target, exp.Schema) else []
    reads_frames = any(isinstance(part, Relation) for part in relation.body.parts)
    if names:
        body = sql("SELECT * FROM {0} AS t ({1})", relation, listed(raw(quoted(each)) for each in names))
        relation = Relation(body, tuple(names), open=False)
    if tree.find(exp.TemporaryProperty):
        run.views[name.lower()] = relation
    elif isinstance(tree, exp.Insert) and script.sql and not reads_frames and not HOLE.search(script.sql):
        run.scripts.append(script)  # Its columns go by position, which only the engine can follow.
    else:
        inserts = isinstance(tree, exp.Insert)
        by_position = inserts and not names and not tree.args.get("by_name")
        run.write(relation, name, appends=inserts and not tree.args.get("overwrite"), by_position=by_position)


class _Translation:
    """Writes a tree in DuckDB's SQL, with tokens where relations, run-time values and lines belong."""

    def __init__(self, first_line: int | None, parameter: Unknown | None) -> None:
        self.first_line, self.parameter = first_line, parameter
        self.parts: list[Any] = []

    def token(self, part: Any) -> exp.Var:
        self.parts.append(part)
        return exp.Var(this=f"__wb{len(self.parts) - 1}__")

    def relation(self, query: exp.Query) -> Relation:
        names = [each.output_name for each in query.selects]
        columns = tuple(name for name in names if name not in ("", "*") and not HOLE.search(name))
        return Relation(
            self.expr(query), columns, open=len(columns) < len(names), line=self.first_line or active().line
        )

    def expr(self, tree: exp.Expr) -> Expr:
        own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
        for division in tree.find_all(exp.Div):
            division.set("safe", None)  # DuckDB's SQL would guard it with a NULLIF, which hides the hazard.
        for node in list(tree.find_all(exp.Table, exp.Column, exp.Placeholder, exp.Literal)):
            self._mark(node, own)
        try:
            text = tree.sql(DIALECT, comments=False, unsupported_level=ErrorLevel.IGNORE)
        except (SqlglotError, RecursionError):
            raise NotUnderstood from None
        line, parts = self.first_line or active().line, []
        for index, piece in enumerate(re.split(r'("?)__wb(\d+)__', text)):
            if index % 3 == 0:
                parts.append(Text(piece, line))
            elif index % 3 == 1:
                quote = piece
            elif isinstance(part := self.parts[int(piece)], int):
                line = part
                parts.append(Text(quote, line))
            else:
                parts += part.parts if isinstance(part, Expr) else [part]
        return detached(Expr(tuple(parts)))

    def _mark(self, node: exp.Expr, own: set[str]) -> None:
        run = active()
        if isinstance(node, exp.Placeholder):
            node.replace(self.token(expr_of(Unknown("a parameter", self.parameter, node.name))))
        elif isinstance(node, exp.Literal):
            if HOLE.search(node.name) and not isinstance(node.parent, exp.Interval):
                node.replace(self.token(expr_of(node.name)))
        elif isinstance(node, exp.Column) and HOLE.search(node.name):
            is_value = isinstance(
                node.parent, exp.Predicate | exp.Limit | exp.Add | exp.Sub | exp.Mul | exp.Div
            )
            value = expr_of(node.name)
            node.replace(self.token(value if is_value else unknown(_PARTLY_KNOWN, value)))
        elif (
            isinstance(node, exp.Table | exp.Column)
            and node.parts
            and isinstance(node.parts[0], exp.Identifier)
        ):
            name, first = ".".join(part.name for part in node.parts).lower(), node.parts[0]
            source = run.views.get(name.removeprefix("global_temp.")) if name not in own else None
            if isinstance(node, exp.Table) and name not in own and not source and run.used:
                name = run.qualified(name)
                for key, part in zip(("db", "catalog"), name.split(".")[-2::-1], strict=False):
                    node.set(key, exp.to_identifier(part))
            if isinstance(node, exp.Table) and HOLE.search(name):
                source = opaque("a table's name is only known when the Python runs", digest=name)
            if isinstance(node, exp.Table) and source:
                alias = node.args.get("alias") or exp.TableAlias(this=node.this.copy())
                node.set("alias", alias)
                node.set("db", None)
                node.set("catalog", None)
                node.set("this", self.token(source))
            elif (
                self.first_line
                and "line" in first.meta
                and (isinstance(node, exp.Table) or not node.find_ancestor(exp.Lambda))
            ):
                first.set("this", self.token(self.first_line + first.meta["line"] - 1).name + first.name)
