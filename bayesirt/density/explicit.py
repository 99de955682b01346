"""When to sample one ability a person, and the arrays for doing so."""

import numpy as np

from bayesirt.arrays import Ints
from bayesirt.priors.problem import Problem
from bayesirt.prob.curves import Curves
from bayesirt.prob.population import Membership
from bayesirt.quadrature.kernels import records
from bayesirt.quadrature.kernels.lanes import WIDTH, aligned_zeros
from bayesirt.quadrature.likelihood import parameter_records


def suits_explicit(problem: Problem) -> bool:
    """Tell whether the persons are fewer than the points that a grid for them would need."""
    data = problem.data
    typical = len(data.score) / len(data)
    # Weights apply to a person's marginal likelihood, which this form does not have.
    return problem.weights is None and typical > max(400, len(data)) and data.share_missing < 0.75


def explicit_workspace(
    scores: Ints, members: Membership, curves: Curves, groups: int
) -> records.Work:
    """Lay out the arrays for a matrix of persons by items, with -1 for no response."""
    padded, most = -(-len(scores) // WIDTH) * WIDTH, int(curves.categories.max())
    parameters = parameter_records(curves, groups, members)
    parameters["items"]["first_row"] = parameters["items"]["first_curve"] = 0  # one item at a time
    persons, by_item = (
        np.zeros(len(scores), records.PATTERN),
        aligned_zeros(scores.shape[1], padded),
    )
    persons["group"], by_item[:], by_item[:, : len(scores)] = members.group, -1, scores.T
    rows = {
        "table": most,
        "counts": most,
        "curves": 2 * most,
        "scratch": 2 * most + 1,
        "points": 1,
        "by_pattern": 2,
    }
    return records.Work(
        **parameters,
        **{name: aligned_zeros(count, padded) for name, count in rows.items()},
        patterns=persons,
        joints=by_item,
        factors=np.zeros(0, np.uint32),
        pairs=np.zeros((0, 2), np.int32),
    )
