"""MAP, ML and Warm's WLE: the highest peak of a curve over ability, for each person.

Each curve is a sum of table rows. It is tabulated finely enough that a polynomial through seven
points locates a peak, so a likelihood with two peaks gets the higher.
"""

import numpy as np

from bayesirt.arrays import Floats
from bayesirt.data.responses import Responses
from bayesirt.engine.sums import choices
from bayesirt.prob.curves import TINY, Curves
from bayesirt.prob.population import Membership, Population

# Logits of a typical item from the items' centre. A peak beyond it counts as infinite.
_FARTHEST = 50.0
_AROUND = np.arange(-3, 4)
_TO_POLYNOMIAL = np.linalg.inv(np.vander(_AROUND, increasing=True))


class _Axis:
    """Abilities that are evenly spaced among the items, and ever sparser away from them."""

    def __init__(self, curves: Curves, sd: float) -> None:
        self._centre, self.unit = curves.rough_scale()
        width = float(np.clip(np.abs(curves.steps - self._centre).max() / self.unit, 4, 12))
        steepest = self.unit * np.max(curves.steepness * np.sqrt(curves.categories - 1))
        # A narrow prior must be resolved too, however flat the items.
        step = min(np.clip(0.6 / (steepest + 1e-9), 0.005, 0.3), max(sd / self.unit, 0.005))
        self._width, self._step = width * self.unit, float(step) / width
        self._half = int(np.arcsinh(_FARTHEST / width) / self._step) + 3
        self.index = np.arange(2 * self._half + 1.0)

    def theta(self, index: Floats) -> Floats:
        return self._centre + self._width * np.sinh((index - self._half) * self._step)

    def rate(self, index: Floats) -> Floats:
        return self._width * self._step * np.cosh((index - self._half) * self._step)


def _polynomials(table: Floats, rows: np.ndarray, points: np.ndarray) -> Floats:
    return _TO_POLYNOMIAL @ table[rows, points + _AROUND[:, None]]  # type: ignore[no-any-return]


def _evaluate(coefficients: Floats, x: Floats, derivative: int = 0) -> Floats:
    derived = np.polynomial.polynomial.polyder(coefficients, derivative)
    return np.polynomial.polynomial.polyval(x, derived, tensor=False)  # type: ignore[return-value]


def _highest(curve: Floats) -> tuple[np.ndarray, Floats, Floats]:
    """Return, for each row's highest peak, the nearest point, the offset and the curvature."""
    inner, everyone = curve[:, 3:-3], np.arange(len(curve))
    best = inner.argmax(axis=1)
    # A peak between points may top one that a point happens to hit.
    rows, points = np.divmod(
        np.flatnonzero(inner > inner[everyone, best][:, None] - 0.5), inner.shape[1]
    )
    points += 3
    height = curve[rows, points]
    local = (height > curve[rows, points - 1]) & (height >= curve[rows, points + 1]) | (
        points == best[rows] + 3
    )
    rows, points = rows[local], points[local]
    fitted, offset = _polynomials(curve, rows, points), np.zeros(len(rows))
    for _ in range(4):
        bend = np.minimum(_evaluate(fitted, offset, 2), -TINY)
        offset = np.clip(offset - np.clip(_evaluate(fitted, offset, 1), bend, -bend) / bend, -1, 1)
    order = np.lexsort((-_evaluate(fitted, offset), rows))
    winners = order[np.searchsorted(rows[order], everyone)]
    return points[winners], offset[winners], -_evaluate(fitted, offset, 2)[winners]


def peak_scores(
    curves: Curves, data: Responses, method: str, prior: Population, members: Membership
) -> tuple[Floats, Floats]:
    """Return each person's estimate and standard error. Only the MAP uses the `prior`."""
    axis = _Axis(curves, (prior.sd * prior.form.finest).min() if method == "MAP" else np.inf)
    theta, log_prob = axis.theta(axis.index), curves.log_prob(axis.theta(axis.index))
    estimate, se = np.empty((2, len(data)))
    if method == "WLE":
        nudge = 1e-5 * axis.unit
        bend = (curves.rate(theta + nudge) - curves.rate(theta - nudge)) / (2 * nudge)
        skew = curves.by_item(curves.rate(theta) * bend / np.maximum(curves.prob(theta), TINY))
        by_row = np.hstack([curves.information(theta), skew])[curves.row_item]
    for piece, chosen in choices(data, len(theta)):
        curve = chosen @ log_prob
        if method == "MAP":
            curve += prior.log_priors(members.take(piece), theta)
        elif method == "WLE":
            complete = np.all(data.answered[piece] == len(curves))
            information, skew = np.hsplit((chosen[:1] if complete else chosen) @ by_row, 2)
            curve += _integral(skew / (2 * information + TINY) * axis.rate(axis.index))
        points, offset, curvature = _highest(curve)
        at, everyone = points + offset, np.arange(len(curve))
        estimate[piece] = axis.theta(at)
        se[piece] = axis.rate(at) / np.sqrt(np.maximum(curvature, TINY))
        if method == "ML":
            for edge, sign in ((0, -1), (-1, 1)):
                beyond = curve[:, edge] > curve[everyone, points] - 1e-9
                estimate[piece][beyond], se[piece][beyond] = sign * np.inf, np.inf
    empty = data.answered == 0
    if method != "MAP":
        estimate[empty] = se[empty] = np.nan
    elif prior.normal_form:
        estimate[empty], se[empty] = prior.of(members.take(np.flatnonzero(empty)))
    return estimate, se


def _integral(values: Floats) -> Floats:
    """Integrate rows over a unit spacing, by the trapezoid rule with its end correction."""
    return np.cumsum(values, axis=1) - values / 2 - np.gradient(values, axis=1) / 12
