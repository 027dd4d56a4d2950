"""How far one slot's figure lies from the earlier ones, in standard deviations of a normal distribution."""

from collections.abc import Sequence
from math import copysign, log, sqrt
from statistics import median
from typing import NamedTuple

from graph.probes.bisect.measuring import Series
from graph.probes.bisect.slots import HISTORY_DAYS, Slots
from graph.state.baselines import MIN_HISTORY, deviation_from

UNSETTLED_DAYS = 5
"""A fault may have stood this long before someone asked, so these days do not say what is usual."""
ENOUGH_DAYS = 9
FEWEST_DAYS = 2
"""For shares and means, which a weekend does not move as it does a count."""
LEAST_SHIFT = 0.01
"""In a share. With millions of rows, smaller shifts are both certain and ordinary."""
EXACT = 0.001


class Gap(NamedTuple):
    value: float
    usual: float
    sigmas: float
    """Signed."""
    exact: bool = False
    """The figure used never to vary."""


def known_slots(rows: Series) -> list[int]:
    """The earlier slots, from the first that has rows."""
    return list(range(next((at for at in range(HISTORY_DAYS) if rows[at]), HISTORY_DAYS), HISTORY_DAYS))


def settled_slots(rows: Series) -> list[int]:
    """The earlier slots that have rows, without the latest few where enough remain."""
    slots = [at for at in range(HISTORY_DAYS) if rows[at]]
    return slots[: max(ENOUGH_DAYS, sum(at < HISTORY_DAYS - UNSETTLED_DAYS for at in slots))]


def volume_gap(series: Series, rows: Series, slots: Slots, at: int, of_groups: bool = False) -> Gap | None:
    """The gap in a count or a sum, allowing for the weekday. Groups do not come and go by chance."""
    known = known_slots(rows)
    if len(known) < MIN_HISTORY:
        return None
    gaps = []
    for earlier in (known, known[: max(ENOUGH_DAYS, len(known) - UNSETTLED_DAYS)]):
        history = [(slots.periods[each].start, series[each]) for each in earlier]
        if found := deviation_from(history, slots.periods[at].start, series[at], floor=0.05):
            typical = median(abs(series[each]) / rows[each] for each in earlier if rows[each])
            by_chance = sqrt(max(abs(found.usual), typical) * typical)
            noise = found.noise if of_groups else max(found.noise, by_chance)
            gaps.append(Gap(series[at], found.usual, (series[at] - found.usual) / noise if noise else 0))
    latest, settled = gaps
    # The settled days decide only if the latest ones lean the same way, or steady growth would count.
    lately = median(series[each] / max(series[each - 7], 1e-9) for each in known[-3:])
    began = (lately - 1) * settled.sigmas > 0 and abs(lately - 1) > 0.2
    return settled if began and abs(settled.sigmas) > abs(latest.sigmas) else latest


def share_gap(counts: Series, rows: Series, at: int) -> Gap | None:
    earlier = settled_slots(rows)
    if len(earlier) < FEWEST_DAYS or not rows[at]:
        return None
    counted, seen = (sum(series[each] for each in earlier) for series in (counts, rows))
    chance, share = (counted + 0.5) / (seen + 1), counts[at] / rows[at]
    spread = _typical([_deviance_sigmas(counts[each], rows[each], chance) for each in earlier])
    sigmas = _deviance_sigmas(counts[at], rows[at], chance) / sqrt(1 + rows[at] / seen)
    sigmas /= _beyond_chance(spread)
    return Gap(share, counted / seen, sigmas if abs(share - chance) >= LEAST_SHIFT else 0, not counted)


def ratio_gap(above: Series, below: Series, sizes: Series, at: int, least_noise: float) -> Gap | None:
    """The gap in a ratio, whose noise shrinks as its rows grow. `least_noise` is relative."""
    earlier = [each for each in settled_slots(sizes) if below[each]]
    if len(earlier) < FEWEST_DAYS or not below[at] or not sizes[at]:
        return None
    usual, value = median(above[each] / below[each] for each in earlier), above[at] / below[at]
    if not usual:
        return None
    errors = [above[each] / below[each] - usual for each in earlier]
    noise = _typical([error * sqrt(sizes[each]) for error, each in zip(errors, earlier, strict=True)])
    # More rows do not quiet the part of the noise that is not chance.
    noise /= sqrt(min(sizes[at], median(sizes[each] for each in earlier)))
    sigmas = (value - usual) / (least_noise * abs(usual))
    if noise:
        sigmas = _least(sigmas, _as_normal((value - usual) / noise, len(earlier) - 1))
    return Gap(value, usual, sigmas, noise <= EXACT * abs(usual))


def mean_gap(sums: Series, squares: Series, counts: Series, at: int) -> Gap | None:
    earlier = settled_slots(counts)
    if len(earlier) < FEWEST_DAYS or not counts[at]:
        return None
    total, squared, seen = (sum(series[each] for each in earlier) for series in (sums, squares, counts))
    usual, value = total / seen, sums[at] / counts[at]
    deviation = max(sqrt(max(squared / seen - usual**2, 0)), EXACT * abs(usual))
    if not deviation:
        return None
    spread = _typical([(sums[e] / counts[e] - usual) * sqrt(counts[e]) / deviation for e in earlier])
    sigmas = (value - usual) / (deviation * sqrt(1 / counts[at] + 1 / seen))
    sigmas /= _beyond_chance(spread)
    return Gap(value, usual, _least(sigmas, (value - usual) / (0.02 * abs(usual) or deviation)))


def extreme_gap(series: Series, at: int, side: int) -> Gap | None:
    """For the least (-1) or greatest (1) value: whether it is of another order than any before."""
    earlier = [log(series[each]) for each in settled_slots(series) if series[each] > 0]
    if len(earlier) < MIN_HISTORY or series[at] <= 0:
        return None
    record = max(earlier, key=lambda each: side * each)
    beyond = side * (log(series[at]) - record)
    sigmas = max(beyond, 0) / max(max(earlier) - min(earlier), 0.5)
    usual = side * max(side * series[each] for each in settled_slots(series) if series[each] > 0)
    return Gap(series[at], usual, side * 2 * sigmas)


def corrected_for_tries(sigmas: float, tries: int) -> float:
    """The sigmas of the largest of several comparisons, corrected for their number."""
    return copysign(sqrt(max(sigmas**2 - 2 * log(tries), 0)), sigmas)


def _deviance_sigmas(count: float, rows: float, chance: float) -> float:
    """The signed root of the binomial deviance, which stays near normal for rare values too."""
    pairs = ((count, rows * chance), (rows - count, rows * (1 - chance)))
    deviance = 2 * sum(seen * log(seen / expected) for seen, expected in pairs if seen > 0)
    return copysign(sqrt(max(deviance, 0)), count - rows * chance)


def _typical(errors: Sequence[float]) -> float:
    """The root mean square, with the worst tenth cut down to size: an earlier incident must not hide this."""
    sizes = sorted(map(abs, errors))
    cap = 1.5 * sizes[-1 - max(len(sizes) // 10, 1)]
    return sqrt(sum(min(size, cap) ** 2 for size in sizes) / (len(sizes) - 1))


def _beyond_chance(spread: float) -> float:
    """How much more the days differ than sampling explains. A few days often overstate that a little."""
    return 1.0 if spread < 1.15 else spread


def _as_normal(t: float, freedom: int) -> float:
    """Student's t as a normal deviate: noise that was estimated from few days is less sure."""
    return copysign(sqrt(freedom * log(1 + t * t / freedom)), t)


def _least(one: float, other: float) -> float:
    return min(one, other, key=abs)
