"""The ability of each item's takers, the u and t of `spec.takers`, and their pullbacks."""

import math
from typing import Any

from bayesirt.engine.kernels.compiling import inner
from bayesirt.spec.constants import FIRST_B, LOGISTIC_VARIANCE, USUAL_VARIANCE, A


@inner
def place_takers(spans: Any, cells: Any, rows: Any, first_sd: int, groups: int) -> None:
    """Write the mean and SD of each item's takers, given the population's rows."""
    for at in range(first_sd, first_sd + groups):
        rows[at].log_value = math.log(rows[at].value)
    for j in range(len(spans)):
        spans[j].mean, spans[j].log_sd = spans[j].base_mean, spans[j].base_log_sd
    for at in range(len(cells)):
        span, row = spans[cells[at].row], rows[cells[at].column]
        if first_sd <= cells[at].column < first_sd + groups:
            span.log_sd += cells[at].value * row.log_value
        else:
            span.mean += cells[at].value * row.value
    for j in range(len(spans)):
        span = spans[j]
        span.sd = math.exp(span.log_sd)
        if span.follows:
            span.origin, span.log_unit, span.unit = span.mean, span.log_sd, span.sd


@inner
def pull_back_takers(spans: Any, cells: Any, rows: Any, first_sd: int, groups: int) -> None:
    """Add the derivatives for the takers' means and log SDs to the population's rows."""
    for at in range(len(cells)):
        span, row = spans[cells[at].row], rows[cells[at].column]
        if first_sd <= cells[at].column < first_sd + groups:
            row.d_value += cells[at].value * span.d_log_sd / row.value
        else:
            row.d_value += cells[at].value * span.d_mean


@inner
def _level_rate(span: Any, slope: float) -> tuple[float, float]:
    """Return t for a unit of b, and minus the derivative of its log in the log SD."""
    spread = (slope * span.sd) ** 2 / LOGISTIC_VARIANCE
    return slope / math.sqrt(span.room + spread), spread / (span.room + spread)


@inner
def _steps_of(span: Any) -> slice:
    stop = span.first + FIRST_B + span.locations + span.offsets
    return slice(stop - (span.offsets or span.locations), stop)


@inner
def _loosen(span: Any, steps: Any) -> float:
    """Turn a long item's t into what has independent priors. Return the log Jacobian."""
    m, k, mean, trend, squares = len(steps), span.loosening, 0.0, 0.0, 0.0
    for v in range(m):
        mean += steps[v].stated / m
    for v in range(m):
        trend += steps[v].stated * (v - (m - 1) / 2) * 12 / (m * (m * m - 1))
        squares += (steps[v].stated - mean) ** 2
    span.squares, span.factor = squares, (squares / (USUAL_VARIANCE * (m - 1))) ** ((1 / k - 1) / 2)
    for v in range(m):
        steps[v].apart = apart = steps[v].stated - mean
        if span.pivot >= 0:
            steps[v].stated = mean / k + span.factor * apart
        else:
            steps[v].stated += (k - 1) * (apart - trend * (v - (m - 1) / 2))
    return (m - 1) * math.log(span.factor) if span.pivot >= 0 else 0.0


@inner
def _pull_back_loosening(span: Any, steps: Any, jacobian: float) -> None:
    m, k, mean, trend = len(steps), span.loosening, 0.0, 0.0
    by_log_factor = jacobian * (m - 1)
    for v in range(m):
        mean += steps[v].d_stated / m
        trend += steps[v].d_stated * (v - (m - 1) / 2) * 12 / (m * (m * m - 1))
        by_log_factor += steps[v].d_stated * span.factor * steps[v].apart
    for v in range(m):
        row = steps[v]
        if span.pivot >= 0:
            row.d_stated = mean / k + span.factor * (row.d_stated - mean)
            row.d_stated += by_log_factor * (1 / k - 1) * row.apart / span.squares
        else:
            row.d_stated += (k - 1) * (row.d_stated - mean - trend * (v - (m - 1) / 2))


@inner
def state_item(span: Any, rows: Any) -> float:
    """Write u and t for an item's relative rows, and return the log Jacobian of that change."""
    a, log_jacobian, count = rows[span.first + A], 0.0, 0
    if a.relative:
        a.stated, log_jacobian = abs(span.D) * a.value * span.sd, span.log_sd
    rate = _level_rate(span, span.D * a.value)[0]
    for v in range(span.locations + span.offsets):
        row = rows[span.first + FIRST_B + v]
        if row.relative:
            row.stated = rate * (row.value - (span.mean if v < span.locations else 0.0))
            count += row.slot >= 0
    if span.loosening > 1:
        log_jacobian += _loosen(span, rows[_steps_of(span)])
    return log_jacobian + (count * math.log(abs(rate)) if count else 0.0)


@inner
def pull_back_stated(span: Any, rows: Any, jacobian: float) -> None:
    """Carry the derivatives for u and t, and the weighted Jacobian's, to values and takers."""
    a, by_log_rate = rows[span.first + A], 0.0
    rate, damping = _level_rate(span, span.D * a.value)
    if span.loosening > 1:
        _pull_back_loosening(span, rows[_steps_of(span)], jacobian)
    for v in range(span.locations + span.offsets):
        row = rows[span.first + FIRST_B + v]
        if row.relative:
            row.d_value += row.d_stated * rate
            span.d_mean -= row.d_stated * rate if v < span.locations else 0.0
            t = rate * (row.value - (span.mean if v < span.locations else 0.0))
            by_log_rate += row.d_stated * t + (jacobian if row.slot >= 0 else 0.0)
    by_log_u = a.d_stated * a.stated if a.relative else 0.0
    a.d_value += (by_log_rate * (1 - damping) + by_log_u) / a.value
    span.d_log_sd += by_log_u + jacobian * a.relative - by_log_rate * damping
