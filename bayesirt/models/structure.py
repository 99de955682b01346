"""The equations that tie items together: shared steps, explained difficulty and DIF."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesirt.priors.distributions import IDENTITY, LOG, LOGIT
from bayesirt.spec.constants import FIRST_B
from bayesirt.spec.labelling import Variable
from bayesirt.spec.parameters import ParameterTable
from bayesirt.spec.rows import Parameter

# Each link and its inverse.
_LINKS = {
    IDENTITY: (pt.as_tensor, pt.as_tensor),
    LOG: (pt.log, pt.exp),
    LOGIT: (pm.math.logit, pt.sigmoid),
}


def linked(row: Parameter, value: Any) -> Any:
    """Return a value on the scale on which a row's prior is a bell curve."""
    return _LINKS[row.log_density.link][0](value)


def with_shared_offsets(table: ParameterTable, values: Any) -> Any:
    """Rating scales: ``d[item, step] = d[step]``."""
    rows, sources = table.shared
    return values[rows].set(values[sources]) if rows else values


def with_explained_difficulties(table: ParameterTable, values: Any, shown: Variable | None) -> Any:
    """The LLTM: ``b = features @ effect``, and by default a normal residual for each item."""
    assert table.features is not None
    model, features = pm.modelcontext(None), np.array(list(table.features.values.values()))
    rows = table.first[:-1][np.isin(table.items, list(table.features.values))] + FIRST_B
    b = features @ values[table.rows_named("effect")]
    if spread := table.rows_named("residual_sd"):
        whole = shown is not None and shown.rows.size == len(rows) and "b" not in model.named_vars
        dims = tuple(shown.coords) if shown and whole else None
        b = pm.Normal("b" if whole else "b_free", b, values[spread[0]], shape=len(rows), dims=dims)
    return values[rows].set(b)


def near_the_reference(
    name: str, places: list[list[Parameter]], values: Any, *, summed: bool
) -> Any:
    """DIF: a group's value is the reference group's plus a difference with heavy tails.

    That is on the scale of the log for a slope and of the logit for an asymptote. `places` holds,
    for each of the rows that are drawn together, that row of each item.
    """
    prior, shape = places[0][0].distribution.parameters, (len(places[0]), len(places))
    reference = values[np.transpose([[row.centre for row in rows] for rows in places])]
    if summed:
        return reference + pm.ZeroSumNormal(name, prior["sigma"], shape=shape)
    difference = pm.StudentT(name, prior["nu"], sigma=prior["sigma"], shape=shape)
    link, inverse = _LINKS[places[0][0].log_density.link]
    return inverse(link(reference) + difference)
