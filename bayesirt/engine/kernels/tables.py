"""Fill the table of probabilities from the parameters, and carry derivatives back to them."""

from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.simd import along, downward, exp, filled, larger, total
from bayesirt.prob.formulas import FORMULAS


@inner
def _no_formula(formula: int, *given: Any) -> None:
    """End the chain of `_by_formula`."""


def _by_formula(functions: list[Any]) -> Any:
    """Return compiled code that calls the function at a formula's index, and no other."""
    if not functions:
        return _no_formula
    index, last, earlier = len(functions) - 1, inner(functions[-1]), _by_formula(functions[:-1])

    def call(formula: int, *given: Any) -> None:
        if formula == index:
            last(*given)
        else:
            earlier(formula, *given)

    call.__qualname__ = f"up_to_{functions[-1].__name__}"  # cached code is linked by name
    return inner(call)


_probabilities = _by_formula([each.prob for each in FORMULAS])
_pullback = _by_formula([each.pullback for each in FORMULAS])


@inner
def tabulate_items(
    items: Any, steps: Any, theta: Any, chunks: int, curves: Floats, table: Floats
) -> None:
    """Write each category's probability at so many chunks of abilities."""
    for j in range(len(items)):
        item = items[j]
        m, first, c, d = item.steps + 0, item.first_step, item.c, item.d
        for v in range(m):
            up, down = along(curves, item.first_curve + v), along(curves, item.first_curve + m + v)
            loading, intercept = steps[first + v].loading, steps[first + v].intercept
            for chunk in range(chunks):
                odds_against = exp(-intercept - loading * theta[chunk])
                passing = 1.0 / (1.0 + odds_against)
                up[chunk], down[chunk] = passing, odds_against * passing
        for chunk in range(chunks):
            up = downward(curves, item.first_curve, chunk)
            down = downward(curves, item.first_curve + m, chunk)
            prob = downward(table, item.first_row, chunk)
            _probabilities(item.formula, m, up, down, c, d, prob)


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
        by_c = by_d = filled(0.0)
        for chunk in range(chunks):
            up = downward(curves, item.first_curve, chunk)
            down = downward(curves, item.first_curve + m, chunk)
            prob, weight = downward(table, item.first_row, chunk), downward(scratch, 0, chunk)
            gradient = downward(scratch, m + 1, chunk)
            gradient[m] = gradient[m + 1] = filled(0.0)  # for a formula with no asymptotes
            _pullback(item.formula, m, up, down, c, d, prob, weight, gradient)
            by_c, by_d = by_c + gradient[m], by_d + gradient[m + 1]
        for v in range(m):
            gradient, by_logit, by_loading = along(scratch, m + 1 + v), filled(0.0), filled(0.0)
            for chunk in range(chunks):
                by_logit = by_logit + gradient[chunk]
                by_loading = by_loading + gradient[chunk] * theta[chunk]
            steps[first + v].d_loading, steps[first + v].d_intercept = (
                total(by_loading),
                total(by_logit),
            )
        item.d_c, item.d_d = total(by_c), total(by_d)
