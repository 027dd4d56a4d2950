"""The keys that a stored table lacks, has to spare, or holds with other values than its SQL gives."""

from sqlglot import exp

from graph.compose.explicit import Plain, named, output, union_all
from graph.compose.steps import items
from graph.lookup.paths import upstream
from graph.probes.asking import Asker, Cell
from graph.probes.relations import NoRelation
from graph.probes.rows import hop_of
from graph.probes.timing import family_of
from graph.project.specs import NodeSpec
from graph.replay.diagnosis import as_it_is_now, replayer_for
from graph.replay.fate.results import ChangedValue, DifferingKey, DifferingKeys, TableDifference
from graph.replay.fate.session import CannotTell, Session, as_text
from graph.replay.keys import own_ids
from graph.sql import Family
from graph.walk.moments import trace

MOST_KEYS = 20
# Sums of floats differ in their last digits from run to run.
_DECIMALS = 6
_KINDS = """case when t.walkback_stored < t.walkback_made then 0
    when t.walkback_stored > t.walkback_made then 1 else 2 end"""


def differing_keys(
    ref: str, node: str, asker: Asker, period: str | None = None, as_of: str | None = None
) -> TableDifference:
    """Only the columns that the number needs are compared, and only the period's rows if they have a date."""
    traced = as_it_is_now(trace(ref, period, as_of, upstream))
    spec = hop_of(traced, node)
    found = TableDifference(
        node=spec.ref,
        title=spec.title,
        missing=DifferingKeys(),
        surplus=DifferingKeys(),
        changed=DifferingKeys(),
    )
    try:
        session = Session(replayer_for(traced, asker))
        if spec.key not in session.pipeline.recomputable:
            why = (
                session.pipeline.stopped.get(spec.key)
                or "it is not a stored model that the number's SQL reads"
            )
            raise CannotTell(spec.key, f"{spec.title} cannot be recomputed: {why}.")
        _compare(session, spec, found)
    except (CannotTell, NoRelation) as why:
        found.error = str(why)
    return found


def _compare(session: Session, spec: NodeSpec, found: TableDifference) -> None:
    replayer, stored, made = session.replayer, session.read(spec.key), session.recomputed(spec.key)
    spelled = {each.lower(): each for each in made.columns if each in stored.columns}
    keys = (spec.unique_key, *spec.keys, own_ids(spec)[:1], _grouped_by(session, made))
    key = next(([spelled[n] for n in each] for each in keys if each and set(each) <= spelled.keys()), [])
    needed = set(replayer.path.columns(spec.key))
    used = [own for name, own in spelled.items() if name in needed] or key or list(spelled.values())
    key = key or used
    others = [each for each in used if each not in key]
    found.key, found.compared, found.masked = key, used, not stored.hidden.isdisjoint(key)
    found.for_period = session.in_period(stored) is not None

    floats = _floats(session, spec, stored, [*key, *others])
    names = [f"walkback_{n}" for n in range(len(key) + len(others))]
    sides = []
    for is_stored, step in ((1, stored), (0, made)):
        values = [_rounded(named(e, "t")) if e in floats else named(e, "t") for e in (*key, *others)]
        side = session.over(step.table, f"{is_stored} as walkback_side", *map(output, values, names))
        sides.append(side.where(session.in_period(stored)))
    columns, by_key = [named(each, "t") for each in names], [named(each, "t") for each in names[: len(key)]]
    rows = session.over(
        union_all(sides),
        *columns,
        "sum(t.walkback_side) as walkback_stored",
        "sum(1 - t.walkback_side) as walkback_made",
    ).group_by(*columns)
    pairs = [
        output(
            exp.Min(this=exp.case().when(f"t.walkback_stored {sign} t.walkback_made", as_text(each))),
            f"{each.name}_{n}",
        )
        for each in columns[len(key) :]
        for n, sign in enumerate("><")
    ]
    totals = [f"sum(t.{each}) as {each}" for each in ("walkback_stored", "walkback_made")]
    differing = session.over(rows, *by_key, *totals, *pairs).group_by(*by_key)
    differing = differing.having("max(abs(t.walkback_stored - t.walkback_made)) > 0")
    order = exp.Order(expressions=[exp.Ordered(this=each.copy()) for each in by_key])
    place = exp.Window(this=exp.RowNumber(), partition_by=[exp.condition(_KINDS)], order=order)
    ranked = session.over(
        differing,
        "*",
        f"{_KINDS} as walkback_kind",
        f"count(*) over (partition by {_KINDS}) as walkback_count",
        output(place, "walkback_place"),
    )
    shown: list[exp.Expr] = [exp.null() if found.masked else as_text(each) for each in by_key]
    for name, pair in zip((each for each in others for _ in "><"), pairs, strict=True):
        shown.append(exp.null() if name in stored.hidden or found.masked else named(pair.alias, "t"))
    shown += [
        exp.case()
        .when(exp.NullSafeEQ(this=named(a.alias, "t"), expression=named(b.alias, "t")), "0")
        .else_("1")
        for a, b in zip(pairs[::2], pairs[1::2], strict=True)
    ]
    figures = (f"t.walkback_{each}" for each in ("kind", "count", "stored", "made"))
    query = (
        session.over(ranked, *figures, *shown)
        .where(f"t.walkback_place <= {MOST_KEYS}")
        .order_by("t.walkback_place")
    )
    answer = session.ask(query, spec.key, "list the keys that differ in")
    found.sql, found.error = answer.sql, answer.error
    for kind, count, has, gives, *cells in answer.rows:
        listing = (found.missing, found.surplus, found.changed)[int(kind or 0)]
        listing.count = int(count or 0)
        if not found.masked:
            changes = _changes(others, stored, cells[len(key) :]) if listing is found.changed else []
            listing.keys.append(DifferingKey(cells[: len(key)], int(has or 0), int(gives or 0), changes))


def _changes(columns: list[str], stored: Plain, cells: list[Cell]) -> list[ChangedValue]:
    """The cells are a pair of values for each column, and then for each whether the two differ."""
    texts = [None if each is None else str(each) for each in cells]
    return [
        ChangedValue(name, texts[2 * n], texts[2 * n + 1], name in stored.hidden)
        for n, name in enumerate(columns)
        if cells[2 * len(columns) + n]
    ]


def _grouped_by(session: Session, step: Plain) -> list[str]:
    """The model's last GROUP BY, looking through selects from one table."""
    while len(step.selects) == 1 and (tables := items(select := step.selects[0])):
        if group := select.args.get("group"):
            return [each.alias.lower() for each in select.expressions if each.this in group.expressions]
        if len(tables) > 1 or not (read := session.explicit.read_by(tables[0])):
            break
        step = read
    return []


def _floats(session: Session, spec: NodeSpec, stored: Plain, columns: list[str]) -> set[str]:
    """Where no type is declared, the warehouse's values show it."""
    families = {each: family_of(spec, each.lower()) for each in columns}
    untyped = [each for each in columns if families[each] is Family.UNKNOWN and each not in stored.hidden]
    query = session.over(stored.table, *(named(each, "t") for each in untyped)).limit(MOST_KEYS)
    rows = session.ask(query, spec.key, "read the types of").rows if untyped else []
    shown = {name for row in rows for name, cell in zip(untyped, row, strict=True) if isinstance(cell, float)}
    return shown | {each for each in columns if families[each] is Family.FLOAT}


def _rounded(value: exp.Expr) -> exp.Expr:
    return exp.cast(exp.cast(value, f"decimal(38, {_DECIMALS})"), "double")
