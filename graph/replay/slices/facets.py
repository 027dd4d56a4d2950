"""The columns by which a table's rows can be split: its own, and its dimensions'."""

import re
from typing import NamedTuple

from sqlglot import exp

from graph.compose.carrying import FACET, VALUE
from graph.compose.steps import Composition, Step
from graph.probes.timing import family_of, is_temporal
from graph.project.specs import NodeSpec
from graph.replay.replayer import Replayer
from graph.replay.slices.choosing import SEVERAL
from graph.replay.slices.lookups import Lookup
from graph.sql import IDENTIFIER, Family

_MOST_OWN = 10
_MOST_LOOKED_UP = 12
_MOST_LOOKUPS = 6
_NAME = re.compile(r"(?:^|_)(?:name|title|label)$")
_BOOKKEEPING = re.compile(r"_|dbt_")


class Facet(NamedTuple):
    spec: NodeSpec
    column: str
    lookup: Lookup | None = None
    """How the split table reaches `spec`, where that is another table."""
    named_by: tuple[Lookup, str] | None = None
    """For an id: the dimension's column that holds its name."""
    refers_to: frozenset[str] = frozenset()
    """For an id: the keys of its dimensions."""


def facets_of(replayer: Replayer, spec: NodeSpec, columns: list[str], lookups: list[Lookup]) -> list[Facet]:
    """`columns` are those that the table has in both worlds."""
    hides = replayer.masking.hides
    lookups = [each for each in lookups if each.column in columns]
    keys = {each.column for each in lookups}
    secret = {each.column for each in lookups if hides(each.dimension, each.key)}
    own = [
        name
        for name in sorted(columns, key=lambda each: each not in keys)
        if name not in secret and not hides(spec, name)
        if not is_temporal(spec, name) and (name in keys or _is_label(replayer, spec, name))
    ]
    names: dict[str, tuple[Lookup, str]] = {}
    others: dict[tuple[str, str], Facet] = {}
    for lookup in lookups:
        dimension = lookup.dimension
        if len({each.lookup.dimension.key for each in others.values() if each.lookup}) >= _MOST_LOOKUPS:
            break
        for name in (each.name for each in dimension.columns if each.name != lookup.key):
            if not _is_label(replayer, dimension, name):
                continue
            if _NAME.search(name) and lookup.column in own:
                names.setdefault(lookup.column, (lookup, name))
            else:
                # A dimension's copies have the same labels.
                others.setdefault((lookup.column, name), Facet(dimension, name, lookup))
    facets = [
        Facet(
            spec, name, None, names.get(name), frozenset(e.dimension.key for e in lookups if e.column == name)
        )
        for name in own[:_MOST_OWN]
    ]
    return facets + list(others.values())[:_MOST_LOOKED_UP]


def _is_label(replayer: Replayer, spec: NodeSpec, name: str) -> bool:
    if replayer.masking.hides(spec, name) or is_temporal(spec, name) or _BOOKKEEPING.match(name):
        return False
    family, path = family_of(spec, name), replayer.path
    if family in (Family.TEXT, Family.BOOLEAN):
        return True
    read = path.columns(spec.key) if spec.key in path.nodes else []
    is_amount = name in read and name in path.columns(spec.key, value_only=True)
    if family is Family.UNKNOWN:
        return not is_amount or bool(IDENTIFIER.search(name))
    return family is Family.INTEGER and (bool(IDENTIFIER.search(name)) or (name in read and not is_amount))


class Splitter:
    """Writes the SQL that gives rows their facets. Facet 0 is the whole, and the others count from 1."""

    def __init__(
        self, replayer: Replayer, composition: Composition, spec: NodeSpec, facets: list[Facet]
    ) -> None:
        self._versions, self._composition, self._spec, self._facets = (
            replayer.versions, composition, spec, facets,
        )  # fmt: skip
        numbers = [exp.select(f"{place} as {FACET}") for place in range(len(facets) + 1)]
        self.numbers = composition.add(
            "facets", Step(exp.union(*numbers, distinct=False) if facets else numbers[0])
        )
        self._labels: dict[Lookup, exp.Table] = {}

    def split(self, table: exp.Table) -> exp.Table:
        rows = exp.select("t.*", f"f.{FACET}").from_(_called(table, "t"))
        value = exp.case(f"f.{FACET}").when("0", exp.Literal.string(""))
        lookups = list(dict.fromkeys(each.lookup for each in self._facets if each.lookup))
        for place, facet in enumerate(self._facets, 1):
            own = self._text(self._spec, facet.column, "t")
            label = f"d{lookups.index(facet.lookup)}.label_{place}" if facet.lookup else own
            value = value.when(str(place), label)
        for place, lookup in enumerate(lookups):
            on = self._text(self._spec, lookup.column, "t").eq(exp.column("label_key", f"d{place}"))
            rows = rows.join(_called(self._labels_of(lookup), f"d{place}"), on=on, join_type="left")
        rows = rows.join(_called(self.numbers, "f"), join_type="cross").select(exp.alias_(value, VALUE))
        return self._composition.add(f"{self._spec.title}_facets", Step(rows))

    def with_names(self, values: exp.Select) -> exp.Select:
        """Adds the name of each id to a select from `v`, which has a facet and a value."""
        name = exp.case(f"v.{FACET}").when("0", exp.cast(exp.null(), "varchar"))
        for place, facet in enumerate(self._facets, 1):
            if facet.named_by:
                on = f"v.{FACET} = {place} and v.{VALUE} = n{place}.label_key"
                labels = _called(self._labels_of(facet.named_by[0]), f"n{place}")
                values = values.join(labels, on=on, join_type="left")
                name = name.when(str(place), f"n{place}.label_{place}")
        return values.select(exp.alias_(name, "walkback_name"))

    def _labels_of(self, lookup: Lookup) -> exp.Table:
        """One row for each key, as the dimension is stored, so that both worlds label a row alike."""
        if lookup not in self._labels:
            dimension, key = lookup.dimension, self._text(lookup.dimension, lookup.key)
            labels = exp.select(exp.alias_(key, "label_key")).from_(self._versions.stored(dimension.key))
            for place, facet in enumerate(self._facets, 1):
                through, column = facet.named_by or (facet.lookup, facet.column)
                if through == lookup:
                    least, most = (each(this=self._text(dimension, column)) for each in (exp.Min, exp.Max))
                    label = exp.case().when(least.neq(most), exp.Literal.string(SEVERAL)).else_(least)
                    labels = labels.select(exp.alias_(label, f"label_{place}"))
            self._labels[lookup] = self._composition.add(
                f"{dimension.title}_labels", Step(labels.group_by(key))
            )
        return self._labels[lookup]

    def _text(self, spec: NodeSpec, column: str, alias: str = "") -> exp.Expr:
        return exp.cast(self._versions.column(spec.key, column, alias), "varchar")


def _called(table: exp.Table, alias: str) -> exp.Expr:
    return exp.alias_(table, alias, table=True)
