"""The default priors, and the flat ones that give marginal maximum likelihood."""

import math
from functools import cache
from typing import NamedTuple

from bayesirt.priors.prior import Prior

FLAT_SLOPE = (0.01, 50.0)  # of D a, and of the SD of ability
FLAT_LOCATION = 50.0


class RoughScale(NamedTuple):
    """About the centre and the SD of ability, as far as they are known before a fit."""

    origin: float = 0.0
    unit: float = 1.0


STANDARD = RoughScale()


@cache
def default_prior(parameter: str, options: int | None = None, offsets: int = 0) -> Prior:
    """Return an item's default. Those of a, b and step offsets are on u and t: see `takers`.

    `offsets` is the number of steps of a GPCM2 item.
    """
    match parameter:
        case "a":
            return Prior("Gamma", alpha=2, beta=1.3)
        case "b":
            return Prior("Normal", mu=0, sigma=2 / math.sqrt(max(offsets, 1)))
        case "c":
            return Prior.guessing(options or 5)
        case _:
            return Prior("ZeroSumNormal", sigma=2) if offsets else Prior("Beta", alpha=18, beta=2)


def population_prior(parameter: str, rough: RoughScale) -> Prior:
    """Return the default for a mean, for sigma, or for a group's SD beside a fixed sigma."""
    if parameter == "mean":
        return Prior("Normal", mu=rough.origin, sigma=5 * rough.unit)
    # A wider group has more room for its mean, which along a vertical scale would stretch every
    # link. So an SD's prior is LogNormal(0, 0.6) divided by the SD, which is LogNormal(-0.36, 0.6).
    median, spread = (0.25, 0.8) if parameter == "sigma" else (-0.36, 0.6)
    return Prior("LogNormal", mu=median + math.log(rough.unit), sigma=spread)


@cache
def flat_prior(
    parameter: str, D: float = 1, offsets: int = 0, rough: RoughScale = STANDARD
) -> Prior:
    """Return a level prior, bounded so that every estimate is finite."""
    origin, unit = rough
    if parameter in ("a", "sigma", "sd"):
        scale = 1 / (D * unit) if parameter == "a" else unit
        return Prior("Uniform", lower=FLAT_SLOPE[0] * scale, upper=FLAT_SLOPE[1] * scale)
    if parameter == "d" and offsets:  # offsets that sum to zero cannot each be cut
        return Prior("ZeroSumNormal", sigma=1e4 * unit)
    if parameter in ("c", "d"):
        return Prior("Uniform", lower=0, upper=1)
    reach = FLAT_LOCATION * unit
    return Prior("Uniform", lower=origin - reach, upper=origin + reach)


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
