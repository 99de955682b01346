"""The likelihood with one ability a person, for very many items that few persons each answered.

A grid would have more points than an item has responses. So the tables of the marginal likelihood
are filled for one item at a time, at the abilities of those who answered it. Here `Work.pairs`
gives each item's first chunk of responses and its number of chunks, `Work.factors` each
response's person and `Work.joints` its score, which is -1 in the padding.
"""

import math

from bayesirt.arrays import Floats
from bayesirt.engine.kernels.compiling import inner
from bayesirt.engine.kernels.records import THETA, Work
from bayesirt.engine.kernels.simd import WIDTH, along, filled, larger, log, total
from bayesirt.engine.kernels.tables import pull_back_items, tabulate_items


@inner
def _responses(work: Work, theta: Floats, by_theta: Floats) -> float:
    steps, points, curves, scratch = work.steps, work.points, work.curves, work.scratch
    table, counts, own_theta = work.table, work.counts, along(points, THETA)
    score, value, product = along(work.joints, 0), filled(0.0), filled(1.0)
    for j in range(len(work.items)):
        item, first, chunks = work.items[j : j + 1], work.pairs[j, 0] + 0, work.pairs[j, 1] + 0
        m, slope, persons = item[0].steps, item[0].slope, work.factors[first * WIDTH :]
        for at in range(chunks * WIDTH):
            points[THETA, at] = theta[persons[at]]
        tabulate_items(item, steps, own_theta, chunks, curves, table)
        for chunk in range(chunks):
            answered = prob = filled(0.0)
            for k in range(m + 1):
                apart = score[first + chunk] - float(k)
                chosen = larger(1.0 - apart * apart, 0.0)
                along(counts, k)[chunk] = chosen
                answered, prob = answered + chosen, prob + chosen * along(table, k)[chunk]
            product = product * (prob + (1.0 - answered))
            if (first + chunk) & 7 == 0:  # one log serves eight chunks
                value, product = value + log(product), filled(1.0)
        pull_back_items(item, steps, own_theta, chunks, curves, table, counts, scratch)
        for v in range(m):
            for at in range(chunks * WIDTH):
                by_theta[persons[at]] += slope * scratch[m + 1 + v, at]
    return total(value + log(product))  # type: ignore[no-any-return]


@inner
def evaluate_explicit(work: Work, theta: Floats, by_theta: Floats) -> float:
    """Return the log density of the responses and the abilities, and write its derivatives."""
    groups, coefficients = work.groups, work.coefficients
    for p in range(len(work.patterns)):
        by_theta[p] = 0.0
    value = _responses(work, theta, by_theta)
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
        by_theta[p] -= z / group.sd
        group.d_mean += z / group.sd
        group.d_sd += (z * z - 1) / group.sd
        for k in range(len(coefficients)):
            coefficients[k].d_value += z / group.sd * work.covariates[k, p]
    return value
