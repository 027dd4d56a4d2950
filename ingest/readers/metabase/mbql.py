"""Metabase's query language in one form, read from either the legacy or the stages spelling."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ingest.readers.metabase.exports import Json, objects
from ingest.readers.shared.tiles import CannotLower

MAX_NESTING = 60
REFERENCES = ("field", "expression")

_CARD_PREFIX = "card__"
_TEXT_MATCHES = ("contains", "does-not-contain", "starts-with", "ends-with")
_NULL_OPTIONS = (*REFERENCES, *_TEXT_MATCHES, "value", "aggregation", "case", "if", "time-interval")


@dataclass(frozen=True)
class Clause:
    """`[operator, options, ...args]`. An argument is a clause or a literal."""

    operator: str
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def references(self) -> Iterator["Clause"]:
        if self.operator in REFERENCES:
            yield self
        for argument in self.args:
            if isinstance(argument, Clause):
                yield from argument.references()

    def without(self, *options: str) -> "Clause":
        return replace(
            self, options={key: value for key, value in self.options.items() if key not in options}
        )


@dataclass(frozen=True)
class Join:
    alias: str
    stages: tuple["Stage", ...]
    conditions: tuple[Any, ...]
    strategy: str
    fields: str | tuple[Any, ...]
    """References, or the word `all` or `none`."""


@dataclass(frozen=True)
class Stage:
    """Reads a table, a card or else the stage before it."""

    native: str | None = None
    tags: Mapping[str, Json] = field(default_factory=dict)
    table: Any = None
    card: Any = None
    joins: tuple[Join, ...] = ()
    expressions: Mapping[str, Any] = field(default_factory=dict)
    filters: tuple[Any, ...] = ()
    aggregations: tuple[Any, ...] = ()
    breakouts: tuple[Any, ...] = ()
    fields: tuple[Any, ...] = ()
    order: tuple[Any, ...] = ()
    limit: int | None = None

    def clauses(self) -> Iterator[Clause]:
        """All of them, however deeply nested, apart from those inside what it joins."""
        waiting = [*self.expressions.values(), *self.filters, *self.aggregations, *self.breakouts]
        waiting += [*self.fields, *self.order]
        waiting += [each for join in self.joins for each in (*join.conditions, *join.fields)]
        while waiting:
            if isinstance(clause := waiting.pop(), Clause):
                yield clause
                waiting += clause.args


def stages_of(query: Any, depth: int = 0) -> tuple[Stage, ...]:
    """From a card's `dataset_query`, a join, or a segment's or metric's definition."""
    if not isinstance(query, dict) or not query:
        raise CannotLower("the export holds no query for it; fetch it as a user who may view it")
    _check(depth)
    if "stages" in query:
        return tuple(_stage(each, depth) for each in objects(query["stages"]))
    if isinstance(query.get("native"), dict) and query.get("type") != "query":
        native = query["native"]
        return (_stage({**native, "native": native.get("query") or ""}, depth),)
    if isinstance(query.get("query"), dict):
        return stages_of(query["query"], depth + 1)
    earlier = stages_of(query["source-query"], depth + 1) if "source-query" in query else ()
    return (*earlier, _stage(query, depth))


def clause_of(value: Any, depth: int = 0) -> Any:
    """Options come second in the stages spelling and last in the legacy one.

    >>> clause_of(["field", 7, {"a": 1}]) == clause_of(["field", {"a": 1}, 7])
    True
    """
    if not isinstance(value, list):
        return value
    _check(depth)
    if not value or not isinstance(value[0], str):
        return Clause("list", tuple(clause_of(each, depth + 1) for each in value))
    operator, *args = value
    options: Json = {}
    if args and (isinstance(args[0], dict) or (args[0] is None and operator in _TEXT_MATCHES)):
        options = args.pop(0) or {}
    elif len(args) > 1 and (isinstance(args[-1], dict) or (args[-1] is None and operator in _NULL_OPTIONS)):
        options = args.pop() or {}
    if operator in ("case", "if"):
        # Laid out flat: condition, value, condition, value, and perhaps a default.
        default = args[1:] or ([options["default"]] if "default" in options else [])
        args = [part for condition, result in args[0] or () for part in (condition, result)] + default
    clause = Clause(operator, tuple(clause_of(each, depth + 1) for each in args), options)
    if operator == "aggregation-options" and isinstance(inner := clause.args[0], Clause):
        return replace(inner, options={**inner.options, **options})
    return clause


def _check(depth: int) -> None:
    if depth > MAX_NESTING:
        raise CannotLower(f"its query is nested over {MAX_NESTING} levels deep")


def _stage(stage: Json, depth: int) -> Stage:
    if stage.get("native") is not None:
        tags = stage.get("template-tags") or {}
        by_name = tags if isinstance(tags, dict) else {tag["name"]: tag for tag in objects(tags)}
        return Stage(native=str(stage["native"]), tags=by_name)
    table, card = stage.get("source-table"), stage.get("source-card")
    if isinstance(table, str):
        # Serialization gives the card's entity id.
        card, table = int(table.removeprefix(_CARD_PREFIX)) if table.startswith(_CARD_PREFIX) else table, None
    return Stage(
        table=table,
        card=card,
        joins=tuple(_join(each, depth + 1) for each in objects(stage.get("joins"))),
        expressions=_expressions(stage.get("expressions") or {}),
        filters=_clauses(stage.get("filters") or stage.get("filter")),
        aggregations=_clauses(stage.get("aggregation")),
        breakouts=_clauses(stage.get("breakout")),
        fields=_clauses(stage.get("fields")),
        order=_clauses(stage.get("order-by")),
        limit=None if stage.get("limit") is None else int(stage["limit"]),
    )


def _join(join: Json, depth: int) -> Join:
    source = {key: join[key] for key in ("stages", "source-table", "source-card") if key in join}
    fields = join.get("fields") or "none"
    return Join(
        alias=str(join.get("alias") or ""),
        stages=stages_of(join.get("source-query", source), depth),
        conditions=_clauses(join.get("conditions") or join.get("condition")),
        strategy=join.get("strategy") or "left-join",
        fields=fields if isinstance(fields, str) else _clauses(fields),
    )


def _clauses(value: Any) -> tuple[Any, ...]:
    """A list of clauses, or one alone."""
    if not value:
        return ()
    return tuple(clause_of(each) for each in ([value] if isinstance(value[0], str) else value))


def _expressions(value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return {name: clause_of(each) for name, each in value.items()}
    return {clause.options["lib/expression-name"]: clause for clause in _clauses(value)}
