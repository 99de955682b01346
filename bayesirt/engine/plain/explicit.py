"""When to sample one ability a person, and the arrays for doing so."""

import numpy as np

from bayesirt.arrays import offsets, spans
from bayesirt.data.responses import Responses
from bayesirt.engine.kernels import records
from bayesirt.engine.kernels.simd import WIDTH, aligned_zeros
from bayesirt.engine.likelihood import Grid, parameter_records
from bayesirt.prob.curves import Curves
from bayesirt.prob.population import Membership
from bayesirt.spec.setup import Setup

_LEAST_ITEMS = 400  # with fewer, a grid is cheap whatever the data


def suits_explicit(setup: Setup, grid: Grid) -> bool:
    """Tell whether tabulating each item on the grid costs more than visiting its responses."""
    items, responses = len(setup.data.items), len(setup.data.score)
    # A design applies to each person's marginal likelihood, which this form does not have.
    plain = setup.weights is None and setup.design is None
    return plain and items >= _LEAST_ITEMS and responses < 2 * grid.size * items


def explicit_workspace(
    data: Responses, members: Membership, curves: Curves, groups: int
) -> records.Work:
    """Lay out the responses item after item, each item's padded to whole chunks."""
    sizes = np.bincount(data.item, minlength=len(data.items))
    chunks, order = -(-sizes // WIDTH), np.argsort(data.item, kind="stable")
    first = offsets(chunks)
    persons, scores = np.zeros(first[-1] * WIDTH, np.uint32), aligned_zeros(1, first[-1] * WIDTH)
    places, scores[:] = spans(first[:-1] * WIDTH, sizes), -1
    persons[places], scores[0, places] = data.person[order], data.score[order]

    parameters = parameter_records(curves, groups, members)
    parameters["items"]["first_row"] = parameters["items"]["first_curve"] = 0  # one item at a time
    everyone, most = np.zeros(len(data), records.PATTERN), int(curves.categories.max())
    everyone["group"] = members.group
    rows = {"table": most, "counts": most, "curves": 2 * most, "scratch": 2 * most + 1, "points": 1}
    return records.Work(
        **parameters,
        **{name: aligned_zeros(count, int(chunks.max()) * WIDTH) for name, count in rows.items()},
        patterns=everyone,
        factors=persons,
        joints=scores,
        pairs=np.column_stack([first[:-1], chunks]).astype(np.int32),
        by_pattern=np.zeros((0, 0)),
    )
