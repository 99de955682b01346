"""The weights of the grid's points under each population, and their derivatives.

A group is a row of the table. Covariates move a person's mean by `shift`, which multiplies that
row by ``exp(tilt theta + offset)``.
"""

from typing import Any

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.records import MEAN, OFFSET, SHIFT, THETA, TILT
from bayesirt.engine.kernels.simd import WIDTH, along, exp, filled, total


@inner
def tabulate_groups(groups: Any, points: Floats, table: Floats, first_row: int) -> None:
    """Write each group's normal weights, which sum to one."""
    theta, chunks = along(points, THETA), points.shape[1] // WIDTH
    for g in range(len(groups)):
        weight, mass = along(table, first_row + g), filled(0.0)
        for chunk in range(chunks):
            z = (theta[chunk] - groups[g].mean) / groups[g].sd
            weight[chunk] = exp(-0.5 * z * z)
            mass = mass + weight[chunk]
        for chunk in range(chunks):
            weight[chunk] = weight[chunk] / total(mass)


@inner
def pull_back_groups(
    groups: Any, points: Floats, table: Floats, counts: Floats, first_row: int
) -> None:
    """Write the derivatives for each group's mean and SD."""
    theta, chunks = along(points, THETA), points.shape[1] // WIDTH
    for g in range(len(groups)):
        group, weight, count = groups[g], along(table, first_row + g), along(counts, first_row + g)
        persons = by_mean = by_sd = filled(0.0)
        for chunk in range(chunks):
            persons = persons + count[chunk]
        for chunk in range(chunks):
            z = (theta[chunk] - group.mean) / group.sd
            surplus = count[chunk] - total(persons) * weight[chunk]
            by_mean, by_sd = by_mean + surplus * z, by_sd + surplus * z * z
        group.d_mean, group.d_sd = total(by_mean) / group.sd, total(by_sd) / group.sd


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
