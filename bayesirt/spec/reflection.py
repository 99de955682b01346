"""A test of nominal items alone fits as well with ability upside down. One way up is kept."""

import numpy as np

from bayesirt.arrays import Floats
from bayesirt.priors.prior import Prior
from bayesirt.spec.parameters import ParameterTable


def facing(table: ParameterTable, values: Floats, toward: Floats) -> Floats:
    """Turn over those draws of the free rows whose slopes point away from those in `toward`.

    A model is left alone if a prior, an anchor or an ordered item sets it upright.
    """
    facets = table.facets.names if table.facets else ()
    turned = [
        row.name in ("mean", "coefficient", *facets) or (row.name == "a" and row.step > 0)
        for row in table.rows
    ]
    even = all(_is_even(row.prior) for row, turns in zip(table.rows, turned, strict=True) if turns)
    if (
        not (even and table.layout.normal_form and all(kind.nominal for kind in table.kinds))
        or table.own_coords
    ):
        return values
    slopes = np.array([row.name == "a" for row in table.free_rows])
    away = values[..., slopes] @ toward[slopes] < 0
    return np.where(away[..., None] & np.array(turned)[table.free], -values, values)


def _is_even(prior: object) -> bool:
    if not isinstance(prior, Prior):
        return prior == 0
    return prior.distribution in ("Normal", "ZeroSumNormal") and prior.log_density.location == 0
