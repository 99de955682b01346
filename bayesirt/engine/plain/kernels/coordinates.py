"""The map from unconstrained coordinates to an item's parameters, and its pullback.

The data pin an item's proportion correct, while a, b and c slide along a curved ridge. So a step
is sampled as its `level`, ``-D a b / sqrt(1 + (D a / 1.7)**2)``, which is about the logit of the
proportion that passes it. Here a and b are in the unit, and about the origin, of the item's takers.
With free asymptotes the coordinates are that proportion p, and how far c and d have come toward p
from their outer bounds. Each function returns or uses the log Jacobian of the map to a, b, c and d.
"""

import math
from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.plain.kernels.records import DERIVED
from bayesirt.spec.constants import D_ASYMPTOTE, FIRST_B, LOGISTIC_VARIANCE, SHEAR, SHEAR_END, A, C

_PULL = 0.15  # see `_place_slope`; it changes only the speed


@inner
def _logistic(u: float) -> tuple[float, float]:
    odds = math.exp(-u)
    return 1 / (1 + odds), 1 / (1 + 1 / odds)


@inner
def place(row: Any, u: float) -> float:
    """Map u into the row's bounds, keep the map's `rate` and `bend`, and return the log rate.

    The bend is the derivative of the log rate.
    """
    u = (u - row.middle) * row.unit
    if row.lower > -math.inf and row.upper < math.inf:
        up, down = _logistic(u)
        width = row.upper - row.lower
        row.value = row.lower + width * up
        row.rate = width * up * down * row.unit
        row.bend = (down - up) * row.unit
        return math.log(row.rate)
    if row.lower == -math.inf and row.upper == math.inf:
        row.value, row.rate, row.bend = u, row.unit, 0.0
        return 0.0
    sign, bound = (1.0, row.lower) if row.lower > -math.inf else (-1.0, row.upper)
    exponent: float = sign * u
    distance = math.exp(exponent)
    row.value, row.rate, row.bend = bound + sign * distance, distance * row.unit, sign * row.unit
    return exponent


@inner
def _inset(row: Any, position: Floats, gap: float) -> tuple[float, float, float]:
    """Move an asymptote into `gap` from its outer bound. Return how far, the rest, and the rate."""
    if row.slot < 0:
        return 0.0, gap, 1.0
    width = row.upper - row.lower if row.upper - row.lower < gap else gap
    up, down = _logistic(position[row.slot])
    row.gap, row.rate, row.inset = gap, width * up * down, up
    return width * up, (gap - width) + width * down, row.rate


@inner
def _pull_back_inset(
    row: Any, gradient: Floats, by_inset: float, by_rest: float, jacobian: float
) -> float:
    """Write the derivative for the asymptote's coordinate, and return that for the gap."""
    if row.slot < 0:
        return by_rest
    gap, up, gain = row.gap, row.inset, by_inset - by_rest
    gradient[row.slot] = gain * row.rate + jacobian * (1 - 2 * up)
    return by_rest + (0.0 if row.upper - row.lower < gap else gain * up + jacobian / gap)


@inner
def _place_slope(span: Any, rows: Any, position: Floats) -> float:
    """Place a slope by its log, bent so that the posterior is more nearly normal.

    The nearer c comes to the proportion correct, the steeper the item must be, so the log follows
    c some of the way. With no asymptote a weak item's log slope has a long tail, so there the log
    falls ever faster, by the row's `pull`. Return the log rate.
    """
    a, c, d = rows[span.first + A], rows[span.first + C], rows[span.first + D_ASYMPTOTE]
    x, a.pull = position[a.slot], 0.0
    if c.slot >= 0:
        odds = math.exp(position[c.slot])
        x += SHEAR * math.log((1 + odds) / (1 + SHEAR_END * odds))
        span.shear = SHEAR * (1 / (1 + SHEAR_END * odds) - 1 / (1 + odds))
    elif a.relative and d.slot < 0:
        a.pull = _PULL * math.exp(-2 * x)
        return place(a, x - a.pull - span.log_unit) + math.log(1 + 2 * a.pull)
    return place(a, x - span.log_unit)


@inner
def _stretch(slope: float, span: Any) -> float:
    """Return minus the change in b for a unit of level."""
    return math.sqrt(1 + (slope * span.unit) ** 2 / (LOGISTIC_VARIANCE * span.room)) / slope


@inner
def _order_levels(span: Any, rows: Any, position: Floats) -> float:
    """Write thresholds' levels as log gaps outward from the pivot. Return the log Jacobian.

    The pivot is the threshold nearest the median, so that no level hangs on a rare category.
    """
    first, log_jacobian = span.first + FIRST_B, 0.0
    rows[first + span.pivot].level = position[rows[first + span.pivot].slot]
    for k in range(1, span.locations):
        v, inward = (span.pivot - k, 1) if k <= span.pivot else (k, -1)
        log_gap = position[rows[first + v].slot]
        rows[first + v].level = rows[first + v + inward].level + inward * math.exp(log_gap)
        log_jacobian += log_gap
    return log_jacobian


@inner
def _pull_back_order(
    span: Any, slot: int, position: Floats, gradient: Floats, jacobian: float
) -> None:
    for k in range(span.locations - 1, 0, -1):
        at, inward = (slot + span.pivot - k, 1) if k <= span.pivot else (slot + k, -1)
        gradient[at + inward] += gradient[at]
        gradient[at] = jacobian + inward * gradient[at] * math.exp(position[at])


@inner
def constrain_item(span: Any, rows: Any, position: Floats) -> float:
    """Write an item's values, and return the log Jacobian."""
    a = rows[span.first + A]
    c = rows[span.first + C]
    d = rows[span.first + D_ASYMPTOTE]
    b = rows[span.first + FIRST_B]
    log_jacobian = _place_slope(span, rows, position) if a.slot >= 0 else 0.0
    level = position[b.slot] if b.slot >= 0 else 0.0
    if c.slot >= 0 or d.slot >= 0:
        room = d.upper - c.lower
        up, down = _logistic(level) if b.slot >= 0 else (1.0, 0.0)
        rise, above_c, rate_c = _inset(c, position, room * up)
        drop, below_d, rate_d = _inset(d, position, room * down if b.slot >= 0 else above_c)
        c.value, d.value, rate = c.lower + rise, d.upper - drop, rate_c * rate_d
        if b.slot >= 0:
            level, span.above_c, span.below_d = math.log(above_c / below_d), above_c, below_d
            rate *= room * up * down * (1 / above_c + 1 / below_d)
        log_jacobian += math.log(rate)

    if span.pivot >= 0:
        log_jacobian += _order_levels(span, rows, position)
    stretch, stretched, offsets = _stretch(span.D * a.value, span), 0, 0.0
    for v in range(span.locations + span.offsets):
        row = rows[span.first + FIRST_B + v]
        if row.slot == DERIVED:
            row.value = -offsets
        elif row.slot >= 0:
            if span.pivot < 0:
                row.level = position[row.slot] if v else level
            stretched += 1
            origin = span.origin if v < span.locations else 0.0
            log_jacobian += place(row, origin - stretch * row.level)
            offsets += row.value if v else 0.0
    return log_jacobian + (stretched * math.log(abs(stretch)) if stretched else 0.0)


@inner
def pull_back_item(
    span: Any, rows: Any, position: Floats, gradient: Floats, jacobian: float
) -> None:
    """Turn the rows' `d_value` into derivatives for the coordinates, with the weighted Jacobian."""
    a = rows[span.first + A]
    c = rows[span.first + C]
    d = rows[span.first + D_ASYMPTOTE]
    b = rows[span.first + FIRST_B]
    slope = span.D * a.value
    stretch = _stretch(slope, span)
    by_stretch = by_level = by_last_offset = by_origin = by_log_a = 0.0
    for v in range(span.locations + span.offsets - 1, -1, -1):
        row = rows[span.first + FIRST_B + v]
        if row.slot == DERIVED:
            by_last_offset = row.d_value
        elif row.slot >= 0:
            by_raw = (row.d_value - (by_last_offset if v else 0.0)) * row.rate + jacobian * row.bend
            by_stretch += jacobian / stretch - by_raw * row.level
            gradient[row.slot] = by_level = -by_raw * stretch
            by_origin += by_raw if v < span.locations else 0.0
    if span.pivot >= 0:
        _pull_back_order(span, b.slot, position, gradient, jacobian)
    if a.slot >= 0:
        by_a = a.d_value - by_stretch * span.D / (slope * slope * slope * stretch)
        by_log_a, rate = by_a * a.rate + jacobian * a.bend, 1 + 2 * a.pull
        gradient[a.slot] = by_log_a * rate - jacobian * 4 * a.pull / rate
    if span.follows:
        span.d_mean += by_origin
        span.d_log_sd -= by_log_a
        span.d_log_sd += (
            by_stretch * span.unit**2 / (LOGISTIC_VARIANCE * span.room * stretch)
            if by_stretch
            else 0.0
        )

    if b.slot < 0:
        by_rest = _pull_back_inset(d, gradient, -d.d_value, 0.0, jacobian)
        _pull_back_inset(c, gradient, c.d_value, by_rest, jacobian)
    elif c.slot >= 0 or d.slot >= 0:
        above_c, below_d = span.above_c, span.below_d
        shared = jacobian / (above_c + below_d)
        by_up = _pull_back_inset(
            c, gradient, c.d_value, (by_level - jacobian) / above_c + shared, jacobian
        )
        by_down = _pull_back_inset(
            d, gradient, -d.d_value, shared - (by_level + jacobian) / below_d, jacobian
        )
        up, down = _logistic(position[b.slot])
        gradient[b.slot] = (by_up - by_down) * (d.upper - c.lower) * up * down + jacobian * (
            down - up
        )
    if c.slot >= 0 and a.slot >= 0:
        gradient[c.slot] += gradient[a.slot] * span.shear
