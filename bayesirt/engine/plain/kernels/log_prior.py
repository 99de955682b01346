"""The log prior of the parameter table's rows, up to a constant."""

import math
from typing import Any

from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.plain.kernels.records import FIXED
from bayesirt.priors.distributions import LAPLACE, LOG, LOGIT, NONE, NORMAL, STUDENT


@inner
def _linked(link: int, x: float) -> tuple[float, float]:
    """Return the link of x, and its derivative."""
    if link == LOG:
        return math.log(x), 1 / x
    if link == LOGIT:
        return math.log(x / (1 - x)), 1 / (x * (1 - x))
    return x, 1.0


@inner
def _bell(shape: int, nu: float, z: float) -> tuple[float, float]:
    """Return a standard log density, and its derivative."""
    if shape == NORMAL:
        return -0.5 * z * z, -z
    if shape == STUDENT:
        return -0.5 * (nu + 1) * math.log1p(z * z / nu), -(nu + 1) * z / (nu + z * z)
    if shape == LAPLACE:
        return -abs(z), -math.copysign(1.0, z)
    return -abs(z) - 2 * math.log1p(math.exp(-abs(z))), -math.tanh(0.5 * z)


@inner
def add_log_prior(rows: Any) -> float:
    """Return the log prior of the quantities that the rows state, and add its derivatives."""
    value = 0.0
    for at in range(len(rows)):
        row = rows[at]
        if row.slot == FIXED:
            continue
        x = row.stated
        if row.log_x:
            value, row.d_stated = value + row.log_x * math.log(x), row.d_stated + row.log_x / x
        if row.log_1mx:
            value += row.log_1mx * math.log(1 - x)
            row.d_stated -= row.log_1mx / (1 - x)
        if row.linear or row.inverse:
            value += row.linear * x + row.inverse / x
            row.d_stated += row.linear - row.inverse / (x * x)
        if row.shape == NONE:
            continue
        linked, rate = _linked(row.link, x)
        height, slope = _bell(row.shape, row.nu, (linked - row.location) / row.scale)
        value, row.d_stated = value + height, row.d_stated + slope / row.scale * rate
    return value
