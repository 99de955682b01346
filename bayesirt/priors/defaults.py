"""The default priors, and the flat ones that give marginal maximum likelihood."""

import math
from functools import cache
from typing import NamedTuple

from bayesirt.priors.prior import Prior
from bayesirt.prob.families import DIFFICULTY, SLOPE, Declared, Role

FLAT_SLOPE = (0.01, 50.0)  # of D a, and of the SD of ability
FLAT_LOCATION = 50.0


class RoughScale(NamedTuple):
    """About the centre and the SD of ability, as far as they are known before a fit."""

    origin: float = 0.0
    unit: float = 1.0


STANDARD = RoughScale()


@cache
def default_prior(
    parameter: Declared,
    options: int | None = None,
    offsets: int = 0,
    D: float = 1,
    rough: RoughScale = STANDARD,
) -> Prior:
    """Return an item's default. Those of a, b and an item's own offsets are on u and t.

    See `spec.takers` for those. `offsets` is the number of steps of an item that has offsets.
    """
    match parameter.role:
        case Role.SLOPE if parameter.per_step:
            return Prior("Normal", mu=0, sigma=2 / (D * rough.unit))
        case Role.SLOPE:
            return Prior("Gamma", alpha=2, beta=1.3)
        case Role.LOCATION:
            return Prior("Normal", mu=0, sigma=2 / math.sqrt(max(offsets, 1)))
        case Role.OFFSET:
            return Prior("ZeroSumNormal", sigma=3 * rough.unit if parameter.shared else 2)
        case Role.INTERCEPT:
            return Prior("Normal", mu=0, sigma=(3 + 2 * abs(rough.origin) / rough.unit) / D)
        case Role.LOWER:
            return Prior.guessing(options or 5)
        case Role.UPPER:
            return Prior("Beta", alpha=18, beta=2)


def population_prior(parameter: str, rough: RoughScale) -> Prior:
    """Return the default for a mean, for sigma, or for a group's SD beside a fixed sigma."""
    if parameter == "mean":
        return Prior("Normal", mu=rough.origin, sigma=5 * rough.unit)
    # A wider group has more room for its mean, which along a vertical scale would stretch every
    # link. So an SD's prior is LogNormal(0, 0.6) divided by the SD, which is LogNormal(-0.36, 0.6).
    median, spread = (0.25, 0.8) if parameter == "sigma" else (-0.36, 0.6)
    return Prior("LogNormal", mu=median + math.log(rough.unit), sigma=spread)


@cache
def flat_prior(parameter: Declared, D: float = 1, rough: RoughScale = STANDARD) -> Prior:
    """Return a level prior for an item's parameter, bounded so that every estimate is finite."""
    origin, unit = rough
    match parameter.role:
        case Role.SLOPE:
            lower, upper = (bound / (D * unit) for bound in FLAT_SLOPE)
            return Prior("Uniform", lower=-upper if parameter.per_step else lower, upper=upper)
        case Role.OFFSET:  # offsets that sum to zero cannot each be cut
            return Prior("ZeroSumNormal", sigma=1e4 * unit)
        case Role.LOWER | Role.UPPER:
            return Prior("Uniform", lower=0, upper=1)
        case Role.INTERCEPT:
            origin, unit = 0, (1 + abs(origin) / unit) / D
    return Prior(
        "Uniform", lower=origin - FLAT_LOCATION * unit, upper=origin + FLAT_LOCATION * unit
    )


def flat_population_prior(parameter: str, rough: RoughScale) -> Prior:
    """Return the same for a mean or an SD."""
    if parameter == "mean":
        return flat_prior(DIFFICULTY, rough=rough)
    return flat_prior(SLOPE, rough=RoughScale(0, 1 / rough.unit))


def pooling_priors(parameter: str, options: int | None) -> tuple[Prior, Prior]:
    """Return priors for the median of a, b or c over items, and for their spread about it.

    The spread is the SD of log u, of t or of logit c. Its prior keeps away from zero, where the
    items would be identical.
    """
    medians = {
        "a": Prior("LogNormal", mu=0.25, sigma=0.5),
        "b": Prior("Normal", mu=0, sigma=1.5),
        "c": Prior.guessing(options or 5),
    }
    typical = {"a": 0.35, "b": 1.2, "c": 0.4}[parameter]
    return medians[parameter], Prior("LogNormal", mu=math.log(typical), sigma=0.4)
