"""The rows of the parameter table that belong to items."""

import math
from collections.abc import Mapping
from itertools import pairwise
from numbers import Real
from typing import Any

import pandas as pd

from bayesirt.errors import InputError
from bayesirt.priors.defaults import RoughScale, default_prior, flat_prior
from bayesirt.priors.distributions import IDENTITY, NORMAL
from bayesirt.priors.prior import Prior
from bayesirt.prob.families import NEUTRAL, Family
from bayesirt.prob.formulas import GRADED
from bayesirt.spec.parameters import Parameter


def item_rows(
    item: str,
    family: Family,
    steps: int,
    stated: Mapping[str, Any],
    *,
    D: float,
    options: int | None,
    flat: RoughScale | None,
) -> list[Parameter]:
    """Return an item's rows, given the priors and values that the user stated for it.

    The other priors are the defaults, or level ones around the scale `flat`.
    """
    offsets = steps if family.per_step == "d" else 0

    def prior_of(name: str) -> Any:
        if name in stated:
            return stated[name]
        return flat_prior(name, D, offsets, flat) if flat else default_prior(name, options, offsets)

    rows = []
    for name in ("a", "c", "d", "b"):
        if name in family.parameters and name != family.per_step:
            rows.append(in_range(Parameter(name, prior_of(name), item)))
        elif name in NEUTRAL:
            rows.append(Parameter(name, NEUTRAL[name], item))
    if not rows[1].log_density.lower < rows[2].log_density.upper:
        raise InputError(f"Item {item} needs c below d, which its priors rule out.")
    if family.per_step:
        rows += _step_rows(item, family, steps, prior_of(family.per_step))
    return [
        row._replace(relative=row.free and row.on_scale and not flat and row.name not in stated)
        for row in rows
    ]


def in_range(row: Parameter) -> Parameter:
    """Return the row, if its prior or its fixed value suits the parameter."""
    prior, (lower, upper) = row.prior, row.range
    if isinstance(prior, Prior):
        if prior.distribution == "ZeroSumNormal" and not (row.name == "d" and row.step):
            raise InputError(
                f"ZeroSumNormal is for the step offsets of GPCM2, not for {row.label}."
            )
        if not row.log_density.lower < row.log_density.upper:
            raise InputError(
                f"{row.label} lies in ({lower}, {upper}), which {prior.formula} rules out."
            )
        return row
    if isinstance(prior, bool) or not isinstance(prior, Real):
        raise InputError(
            f"The prior of {row.label} must be a Prior or a number, not {prior!r:.60}."
        )
    closed = upper == 1  # an asymptote may sit on its outer bound
    if not (lower < prior < upper or (closed and prior == (lower if row.name == "c" else upper))):
        raise InputError(
            f"{row.label} cannot be fixed at {prior}: it lies between {lower} and {upper}."
        )
    return row._replace(prior=float(prior))


def _step_rows(item: str, family: Family, steps: int, stated: Any) -> list[Parameter]:
    name = str(family.per_step)
    if name == "d" and steps == 1 and isinstance(stated, Prior):
        stated = 0.0  # one offset that sums to zero
    each = list(stated) if pd.api.types.is_list_like(stated) else [stated] * steps
    if len(each) != steps:
        raise InputError(f"Item {item} has {steps} steps, but {name} is given {len(each)} values.")
    rows = [
        in_range(Parameter(name, prior, item, step)) for step, prior in enumerate(each, start=1)
    ]
    kernels = [row.log_density for row in rows]
    fixed = not any(row.free for row in rows)
    if family.formula == GRADED:
        increasing = all(low.lower < high.lower for low, high in pairwise(kernels))
        alike = all(row.free for row in rows) and len({kernel[:2] for kernel in kernels}) == 1
        if not (increasing if fixed else alike):
            raise InputError(
                f"The thresholds b of {item} must stay in order. Give a list of increasing "
                "numbers, or priors that all cover the same range."
            )
    if name == "d" and not fixed:
        first = kernels[0]
        centred = first[:2] == (-math.inf, math.inf) and first.location == 0
        if not (
            centred and (first.shape, first.link) == (NORMAL, IDENTITY) and len(set(kernels)) == 1
        ):
            raise InputError(
                f"The step offsets d of {item} sum to zero. Give them a ZeroSumNormal prior, "
                "or a list of numbers."
            )
    return rows
