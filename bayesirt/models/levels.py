"""Sample a binary item that has a free c by what its data pin down, as the plain case does.

Its a, b and c slide along a curved ridge, on which the proportion correct p stays as it is. So the
coordinates are ``y = logit(p)`` and ``s = logit(c / p)``, from which, with t as in `spec.takers`,

    t = softplus(s) - y        c = logistic(y) logistic(s)

The log slope follows s some of the way. That map keeps volumes, so only the step from t to b has a
Jacobian. It serves where PyMC's own coordinates are log a, b or t, and logit c.
"""

from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms

from bayesirt.arrays import Bools, Ints
from bayesirt.spec.constants import FIRST_B, LOGISTIC_VARIANCE, SHEAR, SHEAR_END, A, C
from bayesirt.spec.parameters import ParameterTable

_TRANSFORMS = {A: transforms.log, FIRST_B: None, C: transforms.logodds}


class Levels(NamedTuple):
    """The coordinates of a, b and c for each such item, and whether b stands there or t."""

    a: Ints
    b: Ints
    c: Ints
    located: Bools


def find_levels(table: ParameterTable, coordinates: dict[int, tuple[int, Any]]) -> Levels:
    """Pick the items, given the coordinate and transform of each row that has one to itself."""
    found = []
    for first in table.first[:-1].tolist():
        own = [coordinates.get(first + row, (-1, ...)) for row in _TRANSFORMS]
        if all(
            type(has) is type(needs)
            for (_, has), needs in zip(own, _TRANSFORMS.values(), strict=True)
        ):
            located = not table.rows[first + FIRST_B].relative
            if not located or table.rough == (0, 1):
                found.append((*(at for at, _ in own), located))
    a, b, c, located = np.reshape(found, (-1, 4)).astype(int).T
    return Levels(a, b, c, located > 0)


def from_levels(position: Any, levels: Levels, D: float) -> tuple[Any, Any]:
    """Return PyMC's coordinates, and the log Jacobian."""
    if not len(levels.a):
        return position, 0
    log_a, y, s = (position[at] for at in levels[:3])
    log_a += SHEAR * (pt.softplus(s) - pt.softplus(s + np.log(SHEAR_END)))
    log_c = -pt.softplus(-y) - pt.softplus(-s)
    b, log_stretch = pt.softplus(s) - y, pt.zeros(1)
    if levels.located.any():
        log_stretch = levels.located * pt.log(pt.exp(-2 * log_a) / D**2 + 1 / LOGISTIC_VARIANCE) / 2
        b *= pt.exp(log_stretch)
    changed = pt.concatenate([log_a, b, log_c - pt.log1mexp(log_c)])
    return position[np.concatenate(levels[:3])].set(changed), log_stretch.sum()
