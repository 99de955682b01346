"""The log posterior and its gradient, from whitened coordinates to the likelihood and back."""

from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.records import Work
from bayesirt.engine.kernels.simd import WIDTH, along, filled, total
from bayesirt.engine.plain.kernels.coordinates import constrain_item, place, pull_back_item
from bayesirt.engine.plain.kernels.log_prior import add_log_prior
from bayesirt.engine.plain.kernels.records import D_POSITION, POSITION, WHITE, Model
from bayesirt.engine.plain.kernels.takers import (
    place_takers,
    pull_back_stated,
    pull_back_takers,
    state_item,
)
from bayesirt.spec.constants import D_ASYMPTOTE, FIRST_B, A, C


@inner
def _stretch_white(directions: Floats, stretches: Floats, vectors: Floats) -> None:
    """Stretch the white vector along the directions. They are orthogonal, so order is free."""
    white, chunks = along(vectors, WHITE), vectors.shape[1] // WIDTH
    for k in range(len(stretches)):
        direction, dot = along(directions, k), filled(0.0)
        for chunk in range(chunks):
            dot = dot + direction[chunk] * white[chunk]
        extra = total(dot) * stretches[k]
        for chunk in range(chunks):
            white[chunk] = white[chunk] + extra * direction[chunk]


@inner
def _first_global(spans: Any) -> int:
    last = spans[len(spans) - 1]
    return last.first + FIRST_B + last.locations + last.offsets  # type: ignore[no-any-return]


@inner
def set_parameters(x: Any, model: Model, work: Work) -> float:
    """Write the parameters that x stands for to the model and the work. Return the log Jacobian."""
    rows, spans, vectors, blocks = model.rows, model.spans, model.vectors, model.blocks
    position = vectors[POSITION]
    for at in range(len(model.origin), vectors.shape[1]):
        vectors[WHITE, at] = 0.0  # a divergence may have left NaN in the padding
    for at in range(len(model.origin)):
        vectors[WHITE, at], position[at] = x[at], model.origin[at]
    _stretch_white(model.directions, model.stretches, vectors)
    for at in range(len(blocks)):
        position[blocks[at].row] += blocks[at].value * vectors[WHITE, blocks[at].column]

    log_jacobian, mean, groups = 0.0, _first_global(spans), len(work.groups)
    for at in range(mean, len(rows)):
        if rows[at].slot >= 0:
            log_jacobian += place(rows[at], position[rows[at].slot])
    if len(model.takers):
        place_takers(spans, model.takers, rows, mean + groups, groups)
    for j in range(len(spans)):
        span, item = spans[j], work.items[j]
        log_jacobian += constrain_item(span, rows, position)
        b = span.first + FIRST_B
        item.slope = span.D * rows[span.first + A].value
        item.c, item.d = rows[span.first + C].value, rows[span.first + D_ASYMPTOTE].value
        for v in range(item.steps):
            step = rows[b].value - rows[b + 1 + v].value if span.offsets else rows[b + v].value
            work.steps[item.first_step + v].value = step
    for g in range(groups):
        work.groups[g].mean, work.groups[g].sd = rows[mean + g].value, rows[mean + groups + g].value
    for k in range(len(work.coefficients)):
        work.coefficients[k].value = rows[mean + 2 * groups + k].value
    return log_jacobian


@inner
def pull_back(gradient: Any, jacobian: float, model: Model, work: Work) -> float:
    """Write the gradient for x, given the likelihood's derivatives. Return the log prior."""
    rows, spans, vectors, blocks = model.rows, model.spans, model.vectors, model.blocks
    for at in range(len(rows)):
        rows[at].stated, rows[at].d_stated, rows[at].d_value = rows[at].value, 0.0, 0.0
    for j in range(len(spans)):
        span, item = spans[j], work.items[j]
        b = span.first + FIRST_B
        rows[span.first + A].d_value = span.D * item.d_slope
        rows[span.first + C].d_value, rows[span.first + D_ASYMPTOTE].d_value = item.d_c, item.d_d
        for v in range(item.steps):
            by_step = work.steps[item.first_step + v].d_value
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
    for at in range(len(model.origin)):
        vectors[WHITE, at] = 0.0
    for at in range(len(blocks)):
        vectors[WHITE, blocks[at].column] += blocks[at].value * by_position[blocks[at].row]
    _stretch_white(model.directions, model.stretches, vectors)
    for at in range(len(model.origin)):
        gradient[at] = vectors[WHITE, at]
    return log_prior
