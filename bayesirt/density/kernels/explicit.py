"""The likelihood with one ability a person, for a few persons who answer very many items.

A grid would need more points than there are persons. So the points are the persons' abilities,
and the tables are those of the marginal likelihood, filled for one item at a time.
"""

import math

from bayesirt.arrays import Floats
from bayesirt.quadrature.kernels.compiling import inner
from bayesirt.quadrature.kernels.lanes import WIDTH, along, filled, larger, log, total
from bayesirt.quadrature.kernels.records import THETA, Work
from bayesirt.quadrature.kernels.tables import pull_back_items, tabulate_items

PRODUCT, D_THETA = range(2)  # rows of `Work.by_pattern` here. `Work.joints` holds the scores.


@inner
def _responses(work: Work) -> float:
    items, steps, points, table, counts = (
        work.items,
        work.steps,
        work.points,
        work.table,
        work.counts,
    )
    product, by_theta = along(work.by_pattern, PRODUCT), along(work.by_pattern, D_THETA)
    chunks, value = points.shape[1] // WIDTH, filled(0.0)
    for chunk in range(chunks):
        product[chunk], by_theta[chunk] = filled(1.0), filled(0.0)
    for j in range(len(items)):
        score, m, slope = along(work.joints, j), items[j].steps, items[j].slope
        tabulate_items(items[j : j + 1], steps, points, work.curves, table)
        for chunk in range(chunks):
            answered = prob = filled(0.0)
            for k in range(m + 1):
                apart = score[chunk] - float(k)
                chosen = larger(1.0 - apart * apart, 0.0)
                along(counts, k)[chunk] = chosen
                answered, prob = answered + chosen, prob + chosen * along(table, k)[chunk]
            product[chunk] = product[chunk] * (prob + (1.0 - answered))
            if (len(items) - j) & 7 == 1:
                value, product[chunk] = value + log(product[chunk]), filled(1.0)
        pull_back_items(items[j : j + 1], steps, points, work.curves, table, counts, work.scratch)
        for v in range(m):
            by_logit = along(work.scratch, m + 1 + v)
            for chunk in range(chunks):
                by_theta[chunk] = by_theta[chunk] + slope * by_logit[chunk]
    return total(value)  # type: ignore[no-any-return]


@inner
def evaluate_explicit(work: Work, theta: Floats, by_theta: Floats) -> float:
    """Return the log density of the responses and the abilities, and write its derivatives."""
    groups, coefficients = work.groups, work.coefficients
    for p in range(len(work.patterns)):
        work.points[THETA, p] = theta[p]
    value = _responses(work)
    for g in range(len(groups)):
        groups[g].d_mean = groups[g].d_sd = 0.0
    for k in range(len(coefficients)):
        coefficients[k].d_value = 0.0
    for p in range(len(work.patterns)):
        group = groups[work.patterns[p].group]
        z = (theta[p] - group.mean) / group.sd
        for k in range(len(coefficients)):
            z -= coefficients[k].value * work.covariates[k, p] / group.sd
        value -= 0.5 * z * z + math.log(group.sd)
        by_theta[p] = work.by_pattern[D_THETA, p] - z / group.sd
        group.d_mean += z / group.sd
        group.d_sd += (z * z - 1) / group.sd
        for k in range(len(coefficients)):
            coefficients[k].d_value += z / group.sd * work.covariates[k, p]
    return value
