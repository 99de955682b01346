"""Lay the wires from a parameter table to the likelihood."""

import numpy as np

from bayesirt.arrays import Floats, Ints, offsets, spans
from bayesirt.engine.kernels.records import CELL
from bayesirt.engine.wired.kernels.wires import Wires
from bayesirt.prob.families import Role
from bayesirt.prob.forms import components
from bayesirt.spec.constants import D_ASYMPTOTE, C
from bayesirt.spec.parameters import ParameterTable


def wires_of(table: ParameterTable) -> Wires:
    """Return what `table.curves` and `table.population` do, as a sparse matrix."""
    source, layout, form = table.source, table.layout, components(table.layout.shape_terms)
    counts = table.categories[source] - 1
    steps = spans(offsets(table.categories - 1)[source], counts)
    D, groups = np.repeat(table.item_D[source], counts), len(layout.groups)
    first = offsets(
        np.array([3 * len(steps), 2 * len(source), 2 * groups, len(layout.terms), len(form.shares)])
    )
    step, item, group = (np.arange(first[k], first[k + 1], n) for k, n in enumerate((3, 2, 2)))
    mean, sd, coefficients, shape = np.split(
        table.population_rows, np.cumsum([groups, groups, len(layout.terms)])
    )
    parts: list[tuple[Ints, Ints, Floats | float]] = [
        (step, table.by_step[Role.SLOPE][steps], D),
        (step + 1, table.by_step[Role.LOCATION][steps], 1),
        (step + 1, table.by_step[Role.OFFSET][steps], -1),
        *((step + 1, np.repeat(rows, counts), 1) for rows in table.severity_rows),
        (step + 2, table.by_step[Role.INTERCEPT][steps], D),
        (item, table.first[source] + C, 1),
        (item + 1, table.first[source] + D_ASYMPTOTE, 1),
        (group, mean, 1),
        (group + 1, sd, 1),
        (np.arange(first[3], first[4]), coefficients, 1),
        (np.arange(first[4], first[5])[:, None], shape, form.terms),
    ]
    flat = [[each.ravel() for each in np.broadcast_arrays(*part)] for part in parts]
    row, column, value = map(np.concatenate, zip(*flat, strict=True))
    cells = np.zeros(len(row), CELL)
    cells["row"], cells["column"], cells["value"] = row, column, value
    room = [np.zeros(size) for size in (len(table.rows), first[-1], first[-1])]
    return Wires(cells[column >= 0], table.fixed.copy(), *room)
