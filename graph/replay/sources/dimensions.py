"""Changes to tables with no date, which show only in a snapshot's versions or in rows that were built earlier."""

from dataclasses import replace
from datetime import timedelta
from statistics import median

from msgspec import structs
from sqlglot import exp

from graph.compose.columns import subject
from graph.compose.repairs import WithoutRows
from graph.core.experiments import CauseKind
from graph.core.local_time import day
from graph.core.materialization import Materialization
from graph.core.results import Basis
from graph.project.specs import NodeSpec
from graph.replay.findings import Findings, amount, percent
from graph.replay.replacing import with_column
from graph.replay.replayer import Measured, Replayer
from graph.replay.sources.profiles import Source
from graph.replay.windows import midnight
from graph.replay.worlds import World

_NEW_FOR = timedelta(days=3)
_MOST_SNAPSHOTS = 3
_LEAST_SHARE = 0.003
_REBUILT_DAYS = 7
"""An incremental model's lookback, at most."""


def undo_new_versions(replayer: Replayer, findings: Findings, clean: World) -> None:
    """A price or an address may have been meant to change, so this is only ever a lead."""
    versions, start = replayer.versions, replayer.period.start - _NEW_FOR
    specs = [versions.spec(key) for key in replayer.pipeline.leaves]
    for spec in [each for each in specs if each.validity and len(each.unique_key) == 1][:_MOST_SNAPSHOTS]:
        begins, ends = spec.validity or ("", "")
        key, begin = (versions.column(spec.key, each) for each in (spec.unique_key[0], begins))
        moment = exp.Literal.string(midnight(start.date()).date())
        older = exp.select(key).from_(versions.stored(spec.key)).where(begin < moment)
        reopened = exp.case().when(subject() < moment, subject())
        repairs = (
            WithoutRows(spec.key, exp.and_(begin >= moment, key.isin(query=older))),
            with_column(replayer, spec.key, ends, reopened),
        )
        having = clean.recomputing(replayer.pipeline.after(spec.key))
        worlds = [having, replace(having, repairs=(*having.repairs, *repairs))]
        now, without = replayer.compare(
            worlds, f"undo the new versions in {spec.title}", spec.key, by_day=False
        )
        effect = replayer.effect(now.value, without.value)
        if not now.error and effect and abs(effect) >= _LEAST_SHARE * abs(without.value or 0):
            message = (
                f"{spec.title} recorded changes to its rows after {day(start)}. With the rows as they were "
                f"before, the number is {amount(without.value)}, not {amount(now.value)}."
            )
            findings.cause(
                _fed_by(replayer, spec), CauseKind.SOURCE, "its values changed", message, effect,
                is_new=True, is_proven=False, queries=[now.sql],
            )  # fmt: skip


def find_changed_input(
    replayer: Replayer, findings: Findings, clean: World, stored: Measured, leaves: list[Source]
) -> None:
    """An incremental model keeps what its lookups held when each day was built, and replay uses what they hold now."""
    pipeline, window = replayer.pipeline, replayer.window
    keeping = [
        key
        for key in pipeline.recomputable
        if replayer.versions.spec(key).materialization is Materialization.INCREMENTAL
    ]
    behind = {each for key in keeping for each in pipeline.behind(key)}
    undated = [
        each.spec
        for each in leaves
        if each.key in behind and not (each.date or each.parent or each.spec.validity)
    ]
    if not undated or not stored.by_day or not window.covers:
        return
    (now,) = replayer.compare([clean.recomputing(replayer.everything)], "recompute the earlier days")
    earlier = [each for each in window.history if stored.by_day.get(each) and now.by_day.get(each)]
    differing = [each for each in earlier if not replayer.same(stored.by_day[each], now.by_day[each])]
    recent = [each for each in earlier if differing and each <= differing[-1]][-7:]
    if (
        len(recent) < 5
        or (window.days[0] - recent[-1]).days > _REBUILT_DAYS
        or sum(each in differing for each in recent) < 5
    ):
        return
    ratio = median((stored.by_day[each] or 0) / (now.by_day[each] or 1) for each in recent)
    is_edited = any(
        each.kind == CauseKind.EDIT and each.since and each.since.date() >= recent[0]
        for each in findings.causes
        if not each.is_new
    )
    is_differing = any(each.kind == CauseKind.MISMATCH and each.key in keeping for each in findings.causes)
    if abs(ratio - 1) < _LEAST_SHARE or not now.value or is_edited or is_differing:
        return
    effect = now.value * (1 - ratio)
    message = (
        f"It has no dates, but {pipeline.title(keeping[-1])} keeps the days that it built until {day(midnight(recent[-1]))}, and with "
        f"today's inputs those would be {percent(abs(1 / ratio - 1))} {'higher' if ratio < 1 else 'lower'}. So an input has changed since."
    )
    findings.in_history += effect if clean.recomputed or clean.repairs else 0
    for place, cause in enumerate(findings.causes):
        if (
            cause.kind == CauseKind.UNMATCHED_KEYS
            and not cause.is_new
            and cause.effect
            and 0.5 < cause.effect / effect < 2
        ):
            findings.causes[place] = structs.replace(cause, is_new=True, message=f"{cause.message} {message}")
            return
    path = replayer.path
    blamed = max(
        undated,
        key=lambda each: (
            each.key in path.nodes and path.makes_value(each.key),
            len(path.columns(each.key)) if each.key in path.nodes else 0,
        ),
    )
    findings.cause(
        blamed,
        CauseKind.SOURCE,
        "its values changed",
        message,
        effect,
        is_new=True,
        is_proven=False,
        basis=Basis.ESTIMATED,
        queries=[now.sql],
    )


def _fed_by(replayer: Replayer, spec: NodeSpec) -> NodeSpec:
    """The table that a snapshot copies, through any models that read nothing else."""
    graph = replayer.versions.graph(None)
    seen = {spec.key}
    while len(inputs := {edge.source for edge in graph.edges_into([spec.key]).get(spec.key, [])} - seen) == 1:
        seen |= inputs
        spec = graph.node(inputs.pop()) or spec
    return spec
