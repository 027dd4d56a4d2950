"""A label that is new at a source, such as 'ENDED' for 'done', and that a filter or a join does not know."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date, timedelta
from difflib import get_close_matches
from typing import NamedTuple

from sqlglot import exp

from graph.compose.columns import subject
from graph.core.experiments import CauseKind
from graph.core.results import Basis
from graph.core.words import listed
from graph.replay.findings import Findings, amount, spelled
from graph.replay.forecast import ENOUGH_DAYS, Forecast
from graph.replay.replacing import with_column
from graph.replay.replayer import Measured, Replayer
from graph.replay.sources.departures import ODD_SIGMAS, USUAL_SIGMAS, chance_in
from graph.replay.sources.profiles import HOUR, MOST_LABELS, Of, Source, Tally
from graph.replay.sources.usual import Days
from graph.replay.uses import Uses
from graph.replay.windows import midnight
from graph.replay.worlds import Contrast, World

_NEW_FOR = timedelta(days=10)
# Only the latest rows are still under way, so such a status looks new every day.
_UNDER_WAY = re.compile(
    r"pend|plac|process|progress|open|^new$|creat|draft|await|wait|hold|queue|ship|transit|dispatch|submit|author"
    r"|schedul|active|start|init|review|unpaid|request|confirm|accept|approv|prepar|pack|pick|running|booked"
)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Meaning(NamedTuple):
    label: str
    """The known label that the new one stands for."""
    is_sure: bool


def repair_new_labels(days: Days, source: Source, uses: Uses, findings: Findings, clean: World) -> World:
    """Returns the world with those put right that were a cause."""
    replayer, spec = days.replayer, source.spec
    for column, mix in source.mixes.items():
        is_key = any(
            column == each.column
            for match in source.matches
            for each in match.own
            if any(match.unmatched.values())
        )
        readers = uses.labels.get((source.key, column), set())
        if (
            column == HOUR
            or not (readers or is_key)
            or not (new := _new_labels(source, mix, replayer.window.days))
        ):
            continue
        is_many = max(source.totals[Of.DISTINCT, column].values()) > MOST_LABELS
        meanings = dict(
            _meanings(source, mix, new, replayer.window.days, guesses=bool(readers) and not is_many)
        )
        # A filter that names other labels altogether treats the old one and the new one alike.
        named = set(map(plain, uses.constants.get((source.key, column), ())))
        meanings = {new: e for new, e in meanings.items() if is_key or e.is_sure or plain(e.label) in named}
        if not meanings:
            continue
        renamed = {label: each.label for label, each in meanings.items()}
        now, without, repaired = relabelled(replayer, clean, source.key, column, renamed)
        is_sure = all(each.is_sure for each in meanings.values())
        if now.error or replayer.same(now.value, without.value):
            continue
        if not is_sure and not _is_nearer(days, without.value):
            continue
        rows = sum(mix[label].rows.get(day, 0) for label in renamed for day in replayer.window.days)
        titles = listed(sorted(map(replayer.pipeline.title, readers))) or "a join"
        some = "1 row has" if rows == 1 else f"{rows:,.0f} rows have"
        findings.cause(
            spec,
            CauseKind.NEW_LABEL,
            f"a new value in {column}",
            f"{some} a value of {column} that is new, and unknown to {titles}. "
            + relabelling(renamed, now, without),
            replayer.effect(now.value, without.value),
            is_new=True,
            is_proven=is_sure,
            basis=Basis.REPLAYED if is_sure else Basis.ESTIMATED,
            queries=[now.sql],
            since=midnight(min(new[label] for label in renamed)),
            contrast=Contrast(replace(repaired, repairs=clean.repairs), repaired),
        )
        findings.relabelled[source.key] = column
        clean = repaired
    return clean


def relabelled(
    replayer: Replayer, world: World, key: str, column: str, renamed: Mapping[str, str]
) -> tuple[Measured, Measured, World]:
    """The number as it is and with those labels replaced, and the world in which they are."""
    template = exp.case()
    for new, old in renamed.items():
        is_new = exp.cast(subject(), "varchar").eq(exp.Literal.string(new))
        template = template.when(is_new, exp.Literal.string(old))
    having = world.recomputing(replayer.pipeline.after(key))
    repair = with_column(replayer, key, column, template.else_(subject()))
    repaired = replace(having, repairs=(*having.repairs, repair))
    purpose = f"give the labels of {replayer.pipeline.title(key)} their known names"
    now, without = replayer.compare([having, repaired], purpose, key, by_day=False)
    return now, without, repaired


def relabelling(renamed: Mapping[str, str], now: Measured, without: Measured) -> str:
    pairs = listed(f"{spelled(new)} as {spelled(old)}" for new, old in renamed.items())
    return f"Read {pairs}, and the number is {amount(without.value)}, not {amount(now.value)}."


def _new_labels(source: Source, mix: dict[str | None, Tally], window: list[date]) -> dict[str, date]:
    """Each with its first day."""
    settled = next(iter(source.rows)) + timedelta(days=ENOUGH_DAYS)
    firsts = {
        label: next((day for day, rows in each.rows.items() if rows), None) for label, each in mix.items()
    }
    return {
        label: first
        for label, first in firsts.items()
        if label is not None and first and first >= max(settled, window[0] - _NEW_FOR)
        if any(mix[label].rows.get(day) for day in window)
    }


def _meanings(
    source: Source, mix: dict[str | None, Tally], new: dict[str, date], window: list[date], guesses: bool
) -> Iterator[tuple[str, Meaning]]:
    known = [label for label in mix if label is not None and label not in new]
    for label, first in new.items():
        if same := [each for each in known if plain(each) == plain(label)]:
            yield label, Meaning(same[0], True)
            continue
        day = max((each for each in window if each in source.rows), key=lambda each: mix[label].rows[each])
        share = mix[label].rows[day] / source.rows[day]
        # A renamed label takes its share from one that was there. A new store takes a little from each.
        losses = {each: _loss(source, mix[each], day, first) for each in known}
        loser = max(known, key=lambda each: losses[each][0], default=None)
        lost, sigmas = losses[loser] if loser else (0, 0)
        rest = source.rows[day] - mix[label].rows[day]
        expected = Forecast(source.rows, first).at(day)
        is_extra = bool(expected and abs(rest - expected.usual) < abs(source.rows[day] - expected.usual))
        if loser and sigmas >= ODD_SIGMAS and abs(lost - share) <= 0.25 * share and not is_extra:
            is_gone = not mix[loser].rows[day]
            is_clear = bool(expected and expected.sigmas(rest, expected.usual**0.5) <= -ODD_SIGMAS)
            began = mix[label].rows[first] / source.rows[first]
            is_abrupt = began >= share / 2 and not _UNDER_WAY.search(label.lower())
            yield label, Meaning(loser, (is_gone or is_clear) and is_abrupt)
        elif guesses and (
            close := get_close_matches(label, [e for e in known if _digits(e) == _digits(label)], 1, 0.75)
        ):
            yield label, Meaning(close[0], False)
        elif guesses and loser and lost >= share / 2:
            yield label, Meaning(loser, False)


def _loss(source: Source, tally: Tally, day: date, first: date) -> tuple[float, float]:
    """How much of its usual share of the rows a label lacks, and by how many sigmas."""
    shares = {each: tally.rows[each] / rows for each, rows in source.rows.items() if rows and each < first}
    if not (expected := Forecast(shares, first).at(first)):
        return 0, 0
    rows = source.rows[day]
    return expected.usual - tally.rows[day] / rows, -expected.sigmas(
        tally.rows[day] / rows, chance_in(expected.usual, rows)
    )


def _is_nearer(days: Days, repaired: float | None) -> bool:
    """Whether the repair leaves the number usual, or nearer to it."""
    usual = days.usual()
    if not usual or repaired is None:
        return False
    return abs(usual.sigmas(repaired)) < max(USUAL_SIGMAS / 2, abs(usual.sigmas(days.value or 0)))


def plain(label: str) -> str:
    """A number's sign and point are no mere spelling: -1 is a placeholder, and not another way to write 1."""
    if _NUMBER.fullmatch(label.strip()):
        return label.strip()
    return _NOT_A_LETTER.sub("", label.casefold()) or label


def _digits(label: str) -> str:
    return "".join(filter(str.isdigit, label))
