"""From coordinates to the likelihood's parameters, and back with the log prior."""

from typing import Any

from bayesirt.engine.kernels.callback import D_POSITION, JACOBIAN, POSITION, Map
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.plain.kernels.coordinates import constrain_item, place, pull_back_item
from bayesirt.engine.plain.kernels.log_prior import add_log_prior
from bayesirt.engine.plain.kernels.records import Model
from bayesirt.engine.plain.kernels.takers import (
    place_takers,
    pull_back_stated,
    pull_back_takers,
    state_item,
)
from bayesirt.spec.constants import D_ASYMPTOTE, FIRST_B, A, C


@inner
def _first_global(spans: Any) -> int:
    last = spans[len(spans) - 1]
    return last.first + FIRST_B + last.locations + last.offsets  # type: ignore[no-any-return]


@inner
def _location(span: Any, rows: Any, v: int) -> float:
    b = span.first + FIRST_B
    return rows[b].value - rows[b + 1 + v].value if span.offsets else rows[b + v].value  # type: ignore[no-any-return]


@inner
def set_parameters(map: Map, model: Model, work: Any) -> float:
    """Write the position's parameters to the model and the work. Return the log Jacobian."""
    rows, spans, position = model.rows, model.spans, map.vectors[POSITION]
    log_jacobian, mean, groups = 0.0, _first_global(spans), len(work.groups)
    for at in range(mean, len(rows)):
        if rows[at].slot >= 0:
            log_jacobian += place(rows[at], position[rows[at].slot])
    if len(model.takers):
        place_takers(spans, model.takers, rows, mean + groups, groups)
    for j in range(len(spans)):
        span, item = spans[j], work.items[j]
        log_jacobian += constrain_item(span, rows, position)
        slope = span.D * rows[span.first + A].value
        item.c, item.d = rows[span.first + C].value, rows[span.first + D_ASYMPTOTE].value
        for v in range(item.steps):
            step = work.steps[item.first_step + v]
            step.loading, step.intercept = slope, -slope * _location(span, rows, v)
    for g in range(groups):
        work.groups[g].mean, work.groups[g].sd = rows[mean + g].value, rows[mean + groups + g].value
    for k in range(len(work.coefficients)):
        work.coefficients[k].value = rows[mean + 2 * groups + k].value
    return log_jacobian


@inner
def pull_back(map: Map, model: Model, work: Any) -> float:
    """Write the position's gradient, given the likelihood's derivatives. Return the log prior."""
    rows, spans, vectors, jacobian = model.rows, model.spans, map.vectors, map.settings[JACOBIAN]
    for at in range(len(rows)):
        rows[at].stated, rows[at].d_stated, rows[at].d_value = rows[at].value, 0.0, 0.0
    for j in range(len(spans)):
        span, item = spans[j], work.items[j]
        b = span.first + FIRST_B
        rows[span.first + C].d_value, rows[span.first + D_ASYMPTOTE].d_value = item.d_c, item.d_d
        for v in range(item.steps):
            step = work.steps[item.first_step + v]
            by_slope = step.d_loading - _location(span, rows, v) * step.d_intercept
            rows[span.first + A].d_value += span.D * by_slope
            by_step = -step.loading * step.d_intercept
            rows[b if span.offsets else b + v].d_value += by_step
            if span.offsets:
                rows[b + 1 + v].d_value = -by_step
    mean, groups = _first_global(spans), len(work.groups)
    for g in range(groups):
        rows[mean + g].d_value = work.groups[g].d_mean
        rows[mean + groups + g].d_value = work.groups[g].d_sd
    for k in range(len(work.coefficients)):
        rows[mean + 2 * groups + k].d_value = work.coefficients[k].d_value
    log_prior = 0.0
    for j in range(len(spans)):
        spans[j].d_mean = spans[j].d_log_sd = 0.0
        if spans[j].relative:
            log_prior += jacobian * state_item(spans[j], rows)
    log_prior += add_log_prior(rows)
    for at in range(len(rows)):
        rows[at].d_value += 0.0 if rows[at].relative else rows[at].d_stated

    position, by_position = vectors[POSITION], vectors[D_POSITION]
    for j in range(len(spans)):
        if spans[j].relative:
            pull_back_stated(spans[j], rows, jacobian)
        pull_back_item(spans[j], rows, position, by_position, jacobian)
    pull_back_takers(spans, model.takers, rows, mean + groups, groups)
    for at in range(mean, len(rows)):
        if rows[at].slot >= 0:
            by_position[rows[at].slot] = rows[at].d_value * rows[at].rate + jacobian * rows[at].bend
    return log_prior
