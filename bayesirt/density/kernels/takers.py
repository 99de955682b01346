"""The ability of each item's takers, the u and t of `priors.takers`, and their pullbacks."""

import math
from typing import Any

from bayesirt.priors.parameters import FIRST_B, A
from bayesirt.priors.takers import LOGISTIC_VARIANCE
from bayesirt.quadrature.kernels.compiling import inner


@inner
def place_takers(spans: Any, cells: Any, rows: Any, first_sd: int, groups: int) -> None:
    """Write the mean and SD of each item's takers, given the population's rows."""
    for at in range(first_sd, first_sd + groups):
        rows[at].level = math.log(rows[at].value)
    for j in range(len(spans)):
        spans[j].mean, spans[j].log_sd = spans[j].base_mean, spans[j].base_log_sd
    for at in range(len(cells)):
        span, row = spans[cells[at].row], rows[cells[at].column]
        if first_sd <= cells[at].column < first_sd + groups:
            span.log_sd += cells[at].value * row.level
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
    return log_jacobian + (count * math.log(abs(rate)) if count else 0.0)


@inner
def pull_back_stated(span: Any, rows: Any, jacobian: float) -> None:
    """Carry the derivatives for u and t, and the weighted Jacobian's, to values and takers."""
    a, by_log_rate = rows[span.first + A], 0.0
    rate, damping = _level_rate(span, span.D * a.value)
    for v in range(span.locations + span.offsets):
        row = rows[span.first + FIRST_B + v]
        if row.relative:
            row.d_value += row.d_stated * rate
            span.d_mean -= row.d_stated * rate if v < span.locations else 0.0
            by_log_rate += row.d_stated * row.stated + (jacobian if row.slot >= 0 else 0.0)
    by_log_u = a.d_stated * a.stated if a.relative else 0.0
    a.d_value += (by_log_rate * (1 - damping) + by_log_u) / a.value
    span.d_log_sd += by_log_u + jacobian * a.relative - by_log_rate * damping
