"""The observed responses, as a PyMC variable that can be both scored and drawn."""

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesirt.engine.likelihood import Grid
from bayesirt.engine.search import Start, approximate
from bayesirt.prob.curves import Curves, category_log_probs
from bayesirt.spec.setup import Setup


def log_prob_table(curves: Curves, theta: Any) -> Any:
    """Return the log probability of each category of each item (rows) at each ability."""
    rows, values = zip(*curves.rows(partial(category_log_probs, xp=pt), theta), strict=True)
    return pt.concatenate(values)[np.argsort(np.concatenate(rows))]


def observe(start: Start, parameters: Any, *, explicit: bool) -> None:
    """Add ``responses`` to the current model, and ``theta`` if it is `explicit`."""
    setup = start.setup
    table, members = setup.table, setup.members
    observed = setup.data.matrix().astype(np.int64)
    shapes = table.curves(np.zeros(len(table.rows)))
    grid = None if explicit else _grid(start)

    def logp(responses: Any, values: Any, *theta: Any) -> Any:
        chosen = pt.eq(responses[..., shapes.row_item], shapes.row_score).astype(float)
        if grid is None:
            by_person = pt.sum(chosen * log_prob_table(table.curves(values), theta[0]).T, axis=-1)
        else:
            points, log_weights = _quadrature(setup, grid, values)
            by_person = pt.logsumexp(
                chosen @ log_prob_table(table.curves(values), points) + log_weights, axis=-1
            )
        return by_person if setup.weights is None else by_person * setup.weights

    def draw(values: Any, *others: Any) -> Any:
        theta = others[0] if explicit else pm.Normal.dist(*table.population(values).of(members))
        prob = pt.exp(log_prob_table(table.curves(values), theta))
        # The categories of all items lie end to end, each item's taking up a length of 1.
        ends = pt.cumsum(prob, axis=0) - shapes.row_item[:, None]
        passed = pm.Uniform.dist(size=observed.T.shape)[shapes.row_item] > ends
        steps = np.flatnonzero(np.diff(shapes.row_item, append=-1) == 0)
        scores = pt.zeros(observed.T.shape, "int64")[shapes.row_item[steps]].inc(passed[steps])
        return pt.where(observed < 0, -1, scores.T)

    inputs = [parameters]
    if explicit:
        inputs.append(pm.Normal("theta", *table.population(parameters).of(members), dims="person"))
    pm.CustomDist(
        "responses",
        *inputs,
        dist=draw,
        logp=logp,
        signature=",".join(["(p)", "()"][: len(inputs)]) + "->(i)",
        observed=observed,
        dims=("person", "item"),
    )


def _grid(start: Start) -> Grid:
    """Return a grid for the whole posterior, in SDs of ability where there is one population."""
    setup, near = start.setup, approximate(start, np.random.default_rng(0))
    grid = near.target.grid
    if setup.table.layout.structured:
        return Grid.spanning(grid.low, grid.high, grid.spacing / 2)
    sd = setup.table.population(near.values).sd[0]
    reach = max((grid.high - grid.low) / 2 / sd, 6)
    return Grid.spanning(-min(reach, 9), min(reach, 9), min(grid.spacing / sd / 2, 0.2))


def _quadrature(setup: Setup, grid: Grid, values: Any) -> tuple[Any, Any]:
    """Return the abilities to sum over, and their log weights for each person."""
    population, points = setup.table.population(values), grid.theta
    if population.structured:
        mean, sd = population.of(setup.members)
        z = (points - mean[:, None]) / sd[:, None]
    else:
        z, points = pt.as_tensor(points), population.mean[0] + population.sd[0] * points
    return points, pt.special.log_softmax(-(z**2) / 2, axis=-1)
