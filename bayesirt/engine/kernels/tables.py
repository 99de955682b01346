"""Fill the table of probabilities from the parameters, and carry derivatives back to them."""

from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.simd import along, downward, exp, filled, larger, total
from bayesirt.prob.formulas import (
    ASYMPTOTIC,
    FORMULAS,
    GRADED,
    asymptotic,
    asymptotic_pullback,
    graded,
    graded_pullback,
    partial_credit,
    partial_credit_pullback,
)

for _formula in FORMULAS:
    inner(_formula.prob)
    inner(_formula.pullback)


@inner
def tabulate_items(
    items: Any, steps: Any, theta: Any, chunks: int, curves: Floats, table: Floats
) -> None:
    """Write each category's probability at so many chunks of abilities."""
    for j in range(len(items)):
        item = items[j]
        m, first, slope, c, d = item.steps + 0, item.first_step, item.slope, item.c, item.d
        for v in range(m):
            up, down = along(curves, item.first_curve + v), along(curves, item.first_curve + m + v)
            location = steps[first + v].value
            for chunk in range(chunks):
                odds_against = exp(slope * (location - theta[chunk]))
                passing = 1.0 / (1.0 + odds_against)
                up[chunk], down[chunk] = passing, odds_against * passing
        for chunk in range(chunks):
            up = downward(curves, item.first_curve, chunk)
            down = downward(curves, item.first_curve + m, chunk)
            prob = downward(table, item.first_row, chunk)
            if item.formula == ASYMPTOTIC:
                asymptotic(m, up, down, c, d, prob)
            elif item.formula == GRADED:
                graded(m, up, down, c, d, prob)
            else:
                partial_credit(m, up, down, c, d, prob)


@inner
def pull_back_items(
    items: Any,
    steps: Any,
    theta: Any,
    chunks: int,
    curves: Floats,
    table: Floats,
    counts: Floats,
    scratch: Floats,
) -> None:
    """Write the derivatives of ``sum(counts * log(table))`` for the items' parameters."""
    for j in range(len(items)):
        item = items[j]
        m, first, c, d = item.steps + 0, item.first_step, item.c, item.d
        for k in range(m + 1):
            count, prob = along(counts, item.first_row + k), along(table, item.first_row + k)
            weight = along(scratch, k)
            for chunk in range(chunks):
                weight[chunk] = count[chunk] / larger(prob[chunk], 1e-290)
        by_c = by_d = by_slope = filled(0.0)
        for chunk in range(chunks):
            up = downward(curves, item.first_curve, chunk)
            down = downward(curves, item.first_curve + m, chunk)
            prob, weight = downward(table, item.first_row, chunk), downward(scratch, 0, chunk)
            gradient = downward(scratch, m + 1, chunk)
            if item.formula == ASYMPTOTIC:
                asymptotic_pullback(m, up, down, c, d, prob, weight, gradient)
                by_c, by_d = by_c + gradient[1], by_d + gradient[2]
            elif item.formula == GRADED:
                graded_pullback(m, up, down, c, d, prob, weight, gradient)
            else:
                partial_credit_pullback(m, up, down, c, d, prob, weight, gradient)
        for v in range(m):
            step, gradient, by_logit = steps[first + v], along(scratch, m + 1 + v), filled(0.0)
            for chunk in range(chunks):
                by_logit = by_logit + gradient[chunk]
                by_slope = by_slope + gradient[chunk] * (theta[chunk] - step.value)
            step.d_value = -item.slope * total(by_logit)
        item.d_slope, item.d_c, item.d_d = total(by_slope), total(by_c), total(by_d)
