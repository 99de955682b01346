"""The default priors, and the flat ones that give marginal maximum likelihood."""

import math
from functools import cache

from bayesirt.priors.prior import Prior

FLAT_SLOPE = (0.01, 50.0)  # of D a, and of the SD of ability
FLAT_LOCATION = 50.0


@cache
def default_prior(
    parameter: str, D: float = 1, options: int | None = None, offsets: int = 0
) -> Prior:
    """Return the default for a parameter. `offsets` is the number of steps of a GPCM2 item."""
    match parameter:
        case "a" | "sigma":
            return Prior("LogNormal", mu=0.25 - math.log(D), sigma=0.6)
        case "b" | "mean":
            return Prior("Normal", mu=0, sigma=2 / math.sqrt(max(offsets, 1)))
        case "c":
            return Prior.guessing(options or 5)
        case "d":
            return Prior("ZeroSumNormal", sigma=2) if offsets else Prior("Beta", alpha=18, beta=2)
        case _:
            return Prior("LogNormal", mu=0, sigma=0.6)  # a group's SD, beside a reference of 1


@cache
def flat_prior(parameter: str, D: float = 1, offsets: int = 0) -> Prior:
    """Return a level prior, bounded so that every estimate is finite."""
    if parameter in ("a", "sigma", "sd"):
        return Prior("Uniform", lower=FLAT_SLOPE[0] / D, upper=FLAT_SLOPE[1] / D)
    if parameter == "d" and offsets:
        return Prior("ZeroSumNormal", sigma=1e4)  # offsets that sum to zero cannot each be cut
    if parameter in ("c", "d"):
        return Prior("Uniform", lower=0, upper=1)
    return Prior("Uniform", lower=-FLAT_LOCATION, upper=FLAT_LOCATION)


def pooling_priors(parameter: str, D: float, options: int | None) -> tuple[Prior, Prior]:
    """Return priors for the median of a, b or c over items, and for their spread about it.

    The spread is the SD of log a, of b or of logit c. Its prior keeps away from zero, where the
    items would be identical.
    """
    medians = {
        "a": Prior("LogNormal", mu=0.25 - math.log(D), sigma=0.5),
        "b": Prior("Normal", mu=0, sigma=1.5),
        "c": Prior.guessing(options or 5),
    }
    typical = {"a": 0.35, "b": 1.2, "c": 0.4}[parameter]
    return medians[parameter], Prior("LogNormal", mu=math.log(typical), sigma=0.4)
