"""The weights of the grid's points under each population, and their derivatives.

A group is a row of the table: the density of the form in `prob.forms` at
``y = centre + spread (theta - mean) / sd``, where centre and spread are that mixture's own.

Covariates move a person's mean by `shift`. Under the normal form, which alone may have them, that
multiplies the row by ``exp(tilt theta + offset)``.
"""

import math
from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.records import MEAN, OFFSET, SHIFT, THETA, TILT
from bayesirt.engine.kernels.simd import WIDTH, along, exp, filled, total
from bayesirt.prob.forms import GAP, LEAST_WIDTH, STRETCHED_WIDTH


@inner
def _moments(components: Any) -> tuple[float, float]:
    """Write the components' centres and widths, and return the mixture's mean and SD."""
    passed = centre = squares = 0.0
    for part in components:
        part.stretch = math.exp(part.log_stretch)
        part.centre, passed = passed + GAP * part.stretch / 2, passed + GAP * part.stretch
        part.width = math.hypot(STRETCHED_WIDTH * part.stretch, LEAST_WIDTH)
        centre += part.share * part.centre
        squares += part.share * (part.centre**2 + part.width**2)
    return centre, math.sqrt(squares - centre**2)


@inner
def tabulate_groups(
    groups: Any, components: Any, points: Floats, table: Floats, first_row: int
) -> None:
    """Write each group's weights, which sum to one."""
    theta, chunks = along(points, THETA), points.shape[1] // WIDTH
    centre, spread = _moments(components)
    for g in range(len(groups)):
        group, weight, mass = groups[g], along(table, first_row + g), filled(0.0)
        for chunk in range(chunks):
            y, density = centre + spread / group.sd * (theta[chunk] - group.mean), filled(1e-300)
            for k in range(len(components)):
                apart = (y - components[k].centre) * (1 / components[k].width)
                density = density + components[k].share / components[k].width * exp(
                    -0.5 * apart * apart
                )
            weight[chunk], mass = density, mass + density
        group.mass = total(mass)
        for chunk in range(chunks):
            weight[chunk] = weight[chunk] / group.mass


@inner
def pull_back_groups(
    groups: Any, components: Any, points: Floats, table: Floats, counts: Floats, first_row: int
) -> None:
    """Write the derivatives for each group's mean and SD, and for the components' stretches."""
    theta, chunks = along(points, THETA), points.shape[1] // WIDTH
    (centre, spread), by_centre, by_spread = _moments(components), 0.0, 0.0
    for k in range(len(components)):
        components[k].d_centre = components[k].d_width = 0.0
    for g in range(len(groups)):
        group, weight, count = groups[g], along(table, first_row + g), along(counts, first_row + g)
        persons = by_y = by_stretch = filled(0.0)
        for chunk in range(chunks):
            persons = persons + count[chunk]
        for k in range(len(components)):
            part, by_own, by_width = components[k], filled(0.0), filled(0.0)
            for chunk in range(chunks):
                z = (theta[chunk] - group.mean) * (1 / group.sd)
                apart = (centre + spread * z - part.centre) * (1 / part.width)
                # The persons at a point beyond those expected, times this component's part in it.
                own = part.share / (part.width * group.mass) * exp(-0.5 * apart * apart)
                surplus = count[chunk] * (own / weight[chunk]) - total(persons) * own
                pull = surplus * apart * (-1 / part.width)
                by_own, by_width = by_own - pull, by_width + surplus * (apart * apart - 1.0)
                by_y, by_stretch = by_y + pull, by_stretch + pull * z
            part.d_centre += total(by_own)
            part.d_width += total(by_width) / part.width
        group.d_mean = -spread / group.sd * total(by_y)
        group.d_sd = -spread / group.sd * total(by_stretch)
        by_centre, by_spread = by_centre + total(by_y), by_spread + total(by_stretch)
    by_later = 0.0  # a stretch moves all the centres above it
    for k in range(len(components) - 1, -1, -1):
        part = components[k]
        by_own = part.d_centre + part.share * (
            by_centre + by_spread * (part.centre - centre) / spread
        )
        by_width = part.d_width + part.share * by_spread * part.width / spread
        part.d_log_stretch = part.stretch * GAP * (by_own / 2 + by_later)
        part.d_log_stretch += by_width * (STRETCHED_WIDTH * part.stretch) ** 2 / part.width
        by_later += by_own


@inner
def tilt_patterns(
    groups: Any, coefficients: Any, patterns: Any, covariates: Floats, by_pattern: Floats
) -> None:
    """Write each pattern's shift, tilt and offset."""
    for p in range(len(patterns)):
        group, shift = groups[patterns[p].group], 0.0
        for k in range(len(coefficients)):
            shift += coefficients[k].value * covariates[k, p]
        tilt = shift / (group.sd * group.sd)
        by_pattern[SHIFT, p], by_pattern[TILT, p] = shift, tilt
        by_pattern[OFFSET, p] = -tilt * (group.mean + 0.5 * shift)


@inner
def pull_back_tilts(
    groups: Any, coefficients: Any, patterns: Any, covariates: Floats, by_pattern: Floats
) -> None:
    """Write the derivatives for the coefficients, and add to those of the groups."""
    for k in range(len(coefficients)):
        coefficients[k].d_value = 0.0
    for p in range(len(patterns)):
        group, shift = groups[patterns[p].group], by_pattern[SHIFT, p]
        above = by_pattern[MEAN, p] - group.mean
        per_variance = patterns[p].weight / (group.sd * group.sd)
        for k in range(len(coefficients)):
            coefficients[k].d_value += per_variance * (above - shift) * covariates[k, p]
        group.d_mean -= per_variance * shift
        group.d_sd -= per_variance * shift * (2 * above - shift) / group.sd
