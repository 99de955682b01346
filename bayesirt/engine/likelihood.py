"""The marginal likelihood of response patterns on a given grid."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from bayesirt.arrays import Floats, Ints
from bayesirt.engine.kernels import records
from bayesirt.engine.kernels.simd import WIDTH, aligned_zeros
from bayesirt.engine.kernels.sweep import VALUE_ONLY, compiled_evaluate
from bayesirt.engine.patterns import Patterns
from bayesirt.prob.curves import Curves
from bayesirt.prob.forms import components
from bayesirt.prob.population import Membership, Population

MOST_CHUNKS = 512
_LONG = 400  # responses, past which a plain product is likely to underflow
_BATCH_CELLS = 32_768  # many patterns reuse the table while it is in cache, and fit there too
NO_POSTERIORS = np.zeros((0, 0))


class Grid(NamedTuple):
    """Evenly spaced abilities, in chunks of eight.

    Attributes
    ----------
    low, high : float
    chunks : int
    windows : ndarray of int, shape (patterns, 2), optional
        The chunks that each pattern needs. By default, all.
    steepest : float
        The largest slope that the grid resolves. A sampler meets steeper ones now and then, and
        takes a grid from the `ladder` for those.
    """

    low: float
    high: float
    chunks: int
    windows: Ints | None = None
    steepest: float = np.inf

    @property
    def size(self) -> int:
        """The number of points."""
        return self.chunks * WIDTH

    @property
    def theta(self) -> Floats:
        """The points."""
        return np.linspace(self.low, self.high, self.size)

    @property
    def spacing(self) -> float:
        """The distance between points."""
        return (self.high - self.low) / (self.size - 1)

    def ladder(self) -> list[Grid]:
        """Return this grid, and after it grids for ever steeper slopes. The last takes the rest."""
        rungs = [self]
        while rungs[-1].steepest < np.inf:
            low, high, chunks, windows, steepest = rungs[-1]
            last = len(rungs) == 3 or 4 * chunks > MOST_CHUNKS
            windows = None if windows is None or len(rungs) > 1 else 2 * windows
            rungs.append(Grid(low, high, 2 * chunks, windows, np.inf if last else 2 * steepest))
        return rungs

    @classmethod
    def spanning(cls, low: float, high: float, spacing: float) -> Grid:
        """Return the smallest grid over a range whose points are at most `spacing` apart."""
        return cls(
            float(low), float(high), int(np.ceil(((high - low) / spacing + 1) / WIDTH - 1e-9))
        )


def parameter_records(
    curves: Curves, population: Population, members: Membership
) -> dict[str, Any]:
    """Return the fields of a `Work` that hold parameters and covariates."""
    items = np.zeros(len(curves.formula), records.ITEM)
    items["formula"], items["steps"] = curves.formula, curves.categories - 1
    items["first_row"], items["first_step"] = curves.first_row[:-1], curves.first_step[:-1]
    items["first_curve"] = 2 * items["first_step"]
    form = components(population.shape_terms)
    parts = np.zeros(len(form.shares), records.COMPONENT)
    parts["share"] = form.shares
    return {
        "items": items,
        "steps": np.zeros(curves.first_step[-1], records.STEP),
        "groups": np.zeros(len(population.groups), records.GROUP),
        "components": parts,
        "coefficients": np.zeros(members.covariates.shape[1], records.VALUE),
        "covariates": np.ascontiguousarray(members.covariates.T),
    }


def workspace(
    patterns: Patterns, grid: Grid, curves: Curves, population: Population
) -> records.Work:
    """Lay out the arrays of one evaluation, for items of the shape of `curves`."""
    listed, groups = np.zeros(len(patterns), records.PATTERN), len(population.groups)
    listed["start"], listed["stop"] = patterns.start[:-1], patterns.start[1:]
    by_pattern = aligned_zeros(records.MEAN + 1, -(-len(patterns) // WIDTH) * WIDTH)
    listed["weight"] = by_pattern[records.WEIGHT, : len(patterns)] = patterns.weight
    by_pattern[records.MASS] = 1  # so that the padding has a log of 0
    listed["group"], listed["long"] = patterns.members.group, patterns.answered > _LONG
    listed["low"], listed["high"] = (0, grid.chunks) if grid.windows is None else grid.windows.T
    rows, steps = curves.first_row[-1] + groups + len(patterns.pairs), curves.first_step[-1]
    points = aligned_zeros(1, grid.size)
    points[records.THETA] = grid.theta
    batch = min(WIDTH * max(_BATCH_CELLS // (WIDTH * grid.size), 1), by_pattern.shape[1])
    return records.Work(
        **parameter_records(curves, population, patterns.members),
        patterns=listed,
        factors=patterns.factors,
        pairs=np.ascontiguousarray(patterns.pairs),
        table=aligned_zeros(rows, grid.size),
        counts=aligned_zeros(rows, grid.size),
        curves=aligned_zeros(2 * steps, grid.size),
        scratch=aligned_zeros(2 * curves.categories.max() + 1, grid.size),
        joints=aligned_zeros(batch, grid.size),
        points=points,
        by_pattern=by_pattern,
    )


class Likelihood:
    """Evaluates patterns on a grid, at any draw of the items and the population."""

    def __init__(
        self, patterns: Patterns, grid: Grid, curves: Curves, population: Population
    ) -> None:
        self._curves, self._population = curves, population
        self._work = workspace(patterns, grid, curves, population)
        self._result = self._work.by_pattern[records.LOG_LIKELIHOOD, : len(patterns)]
        self.shape = (len(patterns), grid.size)

    def at(self, draw: int, posteriors: Floats = NO_POSTERIORS) -> Floats:
        """Return each pattern's log-likelihood, and add its posterior to `posteriors` if given."""
        work, curves, population = self._work, self._curves, self._population
        work.steps["loading"], work.steps["intercept"] = (
            curves.loadings[draw],
            curves.intercepts[draw],
        )
        work.items["c"], work.items["d"] = curves.c[draw], curves.d[draw]
        work.groups["mean"], work.groups["sd"] = population.mean[draw], population.sd[draw]
        work.coefficients["value"] = population.coefficients[draw]
        if population.shape is not None:
            terms = components(population.shape_terms).terms
            work.components["log_stretch"] = terms @ population.shape[draw]
        compiled_evaluate()(work, VALUE_ONLY, posteriors)
        return self._result.copy()

    def log_likelihoods(self) -> Floats:
        """Return the log-likelihoods, with shape (draws, patterns)."""
        result = np.empty((self._curves.draws, self.shape[0]))
        for draw, row in enumerate(result):
            row[:] = self.at(draw)
        return result

    def posteriors(self, draws: range | None = None) -> Floats:
        """Return each pattern's posterior over the grid, averaged over the draws."""
        summed, draws = aligned_zeros(*self.shape), draws or range(self._curves.draws)
        for draw in draws:
            self.at(draw, summed)
        summed /= len(draws)
        return summed


def moments(mass: Floats, grid: Grid) -> tuple[Floats, Floats]:
    """Return the mean and SD of each row of masses on a grid."""
    middle = (grid.low + grid.high) / 2
    mean = mass @ (grid.theta - middle)
    return middle + mean, np.sqrt(np.maximum(mass @ (grid.theta - middle) ** 2 - mean**2, 0))
