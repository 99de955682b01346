"""One pass over the response patterns: their likelihoods, and the expected counts."""

from typing import Any

from bayesirt.arrays import Floats, Ints
from bayesirt.quadrature.kernels.compiling import entry, inner
from bayesirt.quadrature.kernels.lanes import WIDTH, along, exp, filled, larger, largest, log, total
from bayesirt.quadrature.kernels.populations import (
    pull_back_groups,
    pull_back_tilts,
    tabulate_groups,
    tilt_patterns,
)
from bayesirt.quadrature.kernels.records import (
    LOG_LIKELIHOOD,
    MASS,
    MEAN,
    OFFSET,
    POSTERIOR,
    THETA,
    TILT,
    Work,
)
from bayesirt.quadrature.kernels.tables import pull_back_items, tabulate_items

# What to compute. HELD reuses the last pass's counts, for the curvature of each item alone.
VALUE_ONLY, GRADIENT, HELD = range(3)


@inner
def _sweep(
    patterns: Any,
    factors: Ints,
    table: Floats,
    counts: Floats,
    points: Floats,
    by_pattern: Floats,
    posteriors: Floats,
    tilted: bool,
    counting: bool,
) -> None:
    theta, joint = along(points, THETA), along(points, POSTERIOR)
    stop = 0
    for p in range(len(patterns)):
        pattern = patterns[p]
        start, low, high = stop, pattern.low + 0, pattern.high + 0
        stop = start + pattern.length
        tilt, offset = (by_pattern[TILT, p], by_pattern[OFFSET, p]) if tilted else (0.0, 0.0)
        mass, log_scale = 0.0, 0.0
        if not pattern.long:
            sums = filled(0.0)
            for chunk in range(low, high):
                product = exp(tilt * theta[chunk] + offset) if tilted else filled(1.0)
                for at in range(start, stop):
                    product = product * along(table, factors[at])[chunk]
                joint[chunk], sums = product, sums + product
            mass = total(sums)
        if not mass > 1e-200:  # underflow is near, so work in logs
            peak, sums = filled(-1e300), filled(0.0)
            for chunk in range(low, high):
                logs, product = tilt * theta[chunk] + offset, filled(1.0)
                for at in range(start, stop):
                    product = product * along(table, factors[at])[chunk]
                    if (stop - at) % 4 == 1:
                        logs, product = logs + log(product), filled(1.0)
                joint[chunk], peak = logs, larger(logs, peak)
            log_scale = largest(peak)
            for chunk in range(low, high):
                joint[chunk] = exp(joint[chunk] - log_scale)
                sums = sums + joint[chunk]
            mass = total(sums)
        by_pattern[MASS, p], by_pattern[LOG_LIKELIHOOD, p] = mass, log_scale

        if len(posteriors):
            kept = along(posteriors, p)
            for chunk in range(low, high):
                kept[chunk] = kept[chunk] + joint[chunk] * (1.0 / mass)
        if tilted:
            sums = filled(0.0)
            for chunk in range(low, high):
                sums = sums + joint[chunk] * theta[chunk]
            by_pattern[MEAN, p] = total(sums) / mass
        if counting:
            for chunk in range(low, high):
                persons = joint[chunk] * (pattern.weight / mass)
                for at in range(start, stop):
                    count = along(counts, factors[at])
                    count[chunk] = count[chunk] + persons


@entry
def evaluate(work: Work, task: int, posteriors: Floats) -> float:
    """Return the log-likelihood, and write each pattern's and, if asked, the derivatives.

    Each pattern's posterior over the grid is added to `posteriors`, unless that has no rows.
    """
    table, counts, points, pairs = work.table, work.counts, work.points, work.pairs
    groups, patterns, by_pattern = work.groups, work.patterns, work.by_pattern
    chunks, first_product = points.shape[1] // WIDTH, len(table) - len(pairs)
    first_group, tilted = first_product - len(groups), len(work.coefficients) > 0
    tabulate_items(work.items, work.steps, points, work.curves, table)
    tabulate_groups(groups, points, table, first_group)
    value = 0.0
    if task != HELD:
        for at in range(len(pairs)):
            left, right = along(table, pairs[at, 0]), along(table, pairs[at, 1])
            product = along(table, first_product + at)
            for chunk in range(chunks):
                product[chunk] = left[chunk] * right[chunk]
        if tilted:
            tilt_patterns(groups, work.coefficients, patterns, work.covariates, by_pattern)
        counting = task == GRADIENT
        for chunk in range(len(counts) * chunks * counting):
            along(counts, 0)[chunk] = filled(0.0)
        _sweep(patterns, work.factors, table, counts, points, by_pattern, posteriors, tilted, counting)
        mass, log_likelihood = along(by_pattern, MASS), along(by_pattern, LOG_LIKELIHOOD)
        for chunk in range(by_pattern.shape[1] // WIDTH):
            log_likelihood[chunk] = log_likelihood[chunk] + log(mass[chunk])
        for p in range(len(patterns)):
            value += patterns[p].weight * by_pattern[LOG_LIKELIHOOD, p]
        # Whoever stands behind a product stands behind both of its factors.
        for at in range(len(pairs) * counting - 1, -1, -1):
            left, right = along(counts, pairs[at, 0]), along(counts, pairs[at, 1])
            product = along(counts, first_product + at)
            for chunk in range(chunks):
                left[chunk], right[chunk] = left[chunk] + product[chunk], right[chunk] + product[chunk]
    if task != VALUE_ONLY:
        pull_back_items(work.items, work.steps, points, work.curves, table, counts, work.scratch)
        pull_back_groups(groups, points, table, counts, first_group)
        if tilted:
            pull_back_tilts(groups, work.coefficients, patterns, work.covariates, by_pattern)
    return value
