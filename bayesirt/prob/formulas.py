"""The three formulas behind the families.

An item with categories 0..m has m steps. Step v has the logit ``z = loading theta + intercept``,
which is mostly ``D a (theta - b[v])``, and two curves, ``up[v] = s(z)`` and ``down[v] = s(-z)``,
where s is the logistic function. A formula turns those curves into ``prob[0..m]`` by arithmetic
alone, so the same lines run on NumPy arrays, on numbers held as logarithms, on PyTensor variables
and in the compiled sampler.

Its pullback takes ``weight[k]``, the derivative of some total with respect to ``prob[k]``, and
writes the derivative of that total with respect to each logit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

type Curve = Any  # a sequence of whatever kind of number the caller computes with


def asymptotic(m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve) -> None:
    """Rasch to 4PL: ``P(1) = c + (d - c) s(z)``."""
    prob[1] = c + (d - c) * up[0]
    prob[0] = (1.0 - d) + (d - c) * down[0]


def asymptotic_pullback(
    m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve, weight: Curve, gradient: Curve
) -> None:
    """Write the derivatives for the logit, and after it those for c and d."""
    gain = weight[1] - weight[0]
    gradient[0] = gain * (d - c) * up[0] * down[0]
    gradient[1] = gain * down[0]
    gradient[2] = gain * up[0]


def graded(m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve) -> None:
    """GRM: ``P(X >= k) = s(z[k])``, and a category is the difference of neighbours."""
    prob[0] = down[0]
    for k in range(1, m):
        # This is up[k - 1] - up[k], in a form that keeps its digits where both are near 1.
        prob[k] = up[k - 1] * down[k] - up[k] * down[k - 1]
    prob[m] = up[m - 1]


def graded_pullback(
    m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve, weight: Curve, gradient: Curve
) -> None:
    """Write the derivatives for the logits: each moves mass between its two neighbours."""
    for v in range(m):
        gradient[v] = (weight[v + 1] - weight[v]) * up[v] * down[v]


def partial_credit(m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve) -> None:
    """Partial credit and nominal: ``P(k)`` is proportional to ``exp(z[1] + .. + z[k])``.

    Since ``exp(z) = up / down``, that is the chance of passing the first k steps and failing the
    rest, which cannot overflow.
    """
    prob[1] = up[0]
    for k in range(2, m + 1):
        prob[k] = prob[k - 1] * up[k - 1]
    total = prob[m]
    failing = down[m - 1]
    for k in range(m - 1, 0, -1):
        prob[k] = prob[k] * failing
        total = total + prob[k]
        failing = failing * down[k - 1]
    prob[0] = failing
    total = total + failing
    for k in range(m + 1):
        prob[k] = prob[k] / total


def partial_credit_pullback(
    m: int, up: Curve, down: Curve, c: Any, d: Any, prob: Curve, weight: Curve, gradient: Curve
) -> None:
    """Write the derivatives for the logits: each raises every category above its step."""
    mean = weight[0] * prob[0]
    for k in range(1, m + 1):
        mean = mean + weight[k] * prob[k]
    gradient[m - 1] = (weight[m] - mean) * prob[m]
    for k in range(m - 1, 0, -1):
        gradient[k - 1] = gradient[k] + (weight[k] - mean) * prob[k]


class Formula(NamedTuple):
    """Category probabilities and their pullback."""

    prob: Callable[..., None]
    pullback: Callable[..., None]


ASYMPTOTIC, GRADED, PARTIAL_CREDIT = range(3)
FORMULAS = (
    Formula(asymptotic, asymptotic_pullback),
    Formula(graded, graded_pullback),
    Formula(partial_credit, partial_credit_pullback),
)
