"""Clauses as a query again, also where some come from one definition and some from another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlglot import exp

from graph.compose.definitions.clauses import IN_SUBQUERY, Clause, Kind, references, scope_of
from graph.compose.definitions.spelling import canonical, with_parentheses

Placed = tuple[Clause, Sequence[tuple[str, ...]]]
"""A clause, with its path in each definition that has it."""


class Unrenderable(Exception):
    """A clause reads what the others do not give."""


def render(
    clauses: Iterable[Placed], values: Sequence[exp.Expr], is_inner: bool = False
) -> tuple[exp.Select, list[exp.Expr]]:
    """A select with no outputs, and the values in its terms. An inner one may read the query around it."""
    return _Renderer(list(clauses), values, is_inner).select("", values)


class _Renderer:
    def __init__(self, placed: list[Placed], values: Sequence[exp.Expr], is_inner: bool) -> None:
        terms = [*values, *(t for each, _ in placed if each.kind is not Kind.TABLE for t in each.terms)]
        used = {id for each in terms for id in _reads(each)}
        placed = [(each, paths) for each, paths in placed if each.kind is not Kind.WINDOW or each.id in used]
        self._by_id = {each.id: each for each, _ in placed if each.id}
        self._is_inner = is_inner
        self._children: dict[str, list[Clause]] = defaultdict(list)
        self._parents: dict[str, str] = {}
        for clause, paths in placed:
            # A clause whose scope is gone belongs to the one around that.
            deepest = max(([id for id in path if id in self._by_id] for path in paths), key=len)
            self._parents[clause.id] = deepest[-1] if deepest else ""
            self._children[self._parents[clause.id]].append(clause)

    def select(self, scope: str, values: Sequence[exp.Expr]) -> tuple[exp.Select, list[exp.Expr]]:
        sources = {each.id: each for each in self._children[scope] if each.id}
        if not sources:
            raise Unrenderable
        wanted: dict[str, dict[str, tuple[str, exp.Expr]]] = defaultdict(dict)

        def local(value: exp.Expr) -> exp.Expr:
            return with_parentheses(value.transform(lambda node: self._lifted(node, scope, wanted)))

        def tests(terms: Iterable[exp.Expr]) -> list[tuple[set[str], exp.Expr]]:
            ordered = sorted(terms, key=canonical)
            return [
                ({self._source(id, scope) for id in _reads(e)} & sources.keys(), local(e)) for e in ordered
            ]

        pool = tests(each.terms[0] for each in self._children[scope] if each.kind is Kind.CONDITION)
        links = {id: tests(each.terms) for id, each in sources.items() if each.kind is Kind.OUTER}
        outputs = [local(each) for each in values]
        select = exp.Select()
        joined: set[str] = set()
        while waiting := sorted(sources.keys() - joined):
            ready = {
                id: links.get(id, [test for test in pool if id in test[0] and joined & test[0]])
                for id in waiting
            }
            fitting = {id: [t for needs, t in on if needs <= joined | {id}] for id, on in ready.items()}
            able = [
                id for id in waiting if id not in links or (joined and len(fitting[id]) == len(links[id]))
            ]
            if not able:
                raise Unrenderable
            id = min(able, key=lambda each: (not fitting[each], each in links))
            item = self._item(sources[id], wanted[id].values())
            if not joined:
                select.set("from_", exp.From(this=item))
            elif on := fitting[id] or ([exp.true()] if id in links else []):
                side = "LEFT" if id in links else None
                select.append("joins", exp.Join(this=item, side=side, on=exp.and_(*on)))
            else:
                select.append("joins", exp.Join(this=item, kind="CROSS"))
            pool = [each for each in pool if not any(each[1] is test for test in fitting[id])]
            joined.add(id)
        return (select.where(*(test for _, test in pool), copy=False) if pool else select), outputs

    def _source(self, id: str, scope: str) -> str:
        """The FROM item of the scope that is, or holds, this table or scope."""
        if id not in self._by_id:
            if self._is_inner:
                return ""
            raise Unrenderable
        for _ in self._by_id:
            if self._parents[id] == scope:
                return id
            if not (id := self._parents[id]):
                break
        raise Unrenderable

    def _lifted(
        self, node: exp.Expr, scope: str, wanted: dict[str, dict[str, tuple[str, exp.Expr]]]
    ) -> exp.Expr:
        """Where a derived table must give the node, the column by which it does."""
        marked = scope_of(node)
        if marked.startswith(Kind.OUTER) and marked not in self._by_id and not self._is_inner:
            return node.expressions[0].transform(lambda each: self._lifted(each, scope, wanted))
        reads = {id for id in _reads(node) if id in self._by_id or IN_SUBQUERY not in id}
        holders = {self._source(id, scope) for id in ([marked] if marked else reads)}
        if len(holders) != 1 or not (holder := holders.pop()) or self._by_id[holder].kind is Kind.TABLE:
            return node
        text = canonical(node)
        if not (marked or isinstance(node, exp.Column) or text in self._keys_within(holder)):
            return node
        name, _ = wanted[holder].setdefault(text, (f"c{len(wanted[holder])}", node.copy()))
        return exp.column(name, holder)

    def _keys_within(self, scope: str) -> set[str]:
        own = self._by_id[scope].terms if self._by_id[scope].kind is Kind.GROUP else []
        inner = (each.id for each in self._children[scope] if each.is_scope)
        return set(map(canonical, own)).union(*map(self._keys_within, inner))

    def _item(self, source: Clause, wanted: Iterable[tuple[str, exp.Expr]]) -> exp.Expr:
        alias = exp.TableAlias(this=exp.to_identifier(source.id))
        if source.kind is Kind.TABLE:
            table = source.terms[0].copy()
            table.set("alias", alias)
            return table
        outputs = dict(wanted)
        if source.kind is not Kind.UNION:
            return exp.Subquery(this=self._derived(source, outputs), alias=alias)
        ids = [each.name for each in source.terms]
        if sorted(each.id for each in self._children[source.id]) != ids or any(
            scope_of(each) != source.id or len(each.expressions) != len(ids) for each in outputs.values()
        ):
            raise Unrenderable
        selects = [
            self._derived(self._by_id[id], {name: each.expressions[place] for name, each in outputs.items()})
            for place, id in enumerate(ids)
        ]
        return exp.Subquery(this=exp.union(*selects, distinct=False, copy=False), alias=alias)

    def _derived(self, scope: Clause, outputs: dict[str, exp.Expr]) -> exp.Select:
        keys = {canonical(each): each for each in scope.terms} if scope.kind is Kind.GROUP else {}
        values = []
        for value in outputs.values():
            if scope_of(value) == scope.id:
                values.append(value.expressions[0])
            elif scope.kind is Kind.GROUP and canonical(value) not in keys:
                raise Unrenderable
            else:
                values.append(keys.get(canonical(value), value))
        select, local = self.select(scope.id, [*values, *keys.values()])
        named = [exp.alias_(each, name) for name, each in zip(outputs, local, strict=False)]
        filler = exp.Count(this=exp.Star()) if scope.kind is Kind.GROUP else exp.Literal.number(1)
        select.set("expressions", named or [exp.alias_(filler, "c0")])
        return select.group_by(*local[len(values) :], copy=False) if keys else select


def _reads(value: exp.Expr) -> set[str]:
    """As `references`, with the tables of the subquery that is being rendered, but not of those within it."""
    own = value.walk(prune=lambda each: isinstance(each, exp.Query))
    found = {each.table if isinstance(each, exp.Column) else scope_of(each) for each in own}
    return (found - {""}) | references(value)
