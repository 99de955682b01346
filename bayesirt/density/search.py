"""Find the posterior's modes, and a grid that is accurate around them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bayesirt.arrays import Floats
from bayesirt.density.density import Density, Frame, Posterior
from bayesirt.density.explicit import suits_explicit
from bayesirt.density.layout import ABILITY, Layout, first_position, lay_out
from bayesirt.density.whitening import block_frame, full_frame
from bayesirt.priors.parameters import A, ParameterTable
from bayesirt.priors.problem import Problem
from bayesirt.priors.takers import ability_of_takers
from bayesirt.quadrature.grids import RESOLVED_SLOPE, choose_grid, grid_error, with_windows
from bayesirt.quadrature.likelihood import Grid, Likelihood
from bayesirt.quadrature.patterns import compress, unmerged

GRID_TOLERANCE = 1e-3  # in a person's log-likelihood
CURVATURE_FLOOR = 0.1  # no coordinate is wider than a prior would leave it
_SCATTERED_STARTS = 3


class Peak(NamedTuple):
    """Where a search ended, its log density, and whether the gradient has vanished there."""

    position: Floats
    height: float
    reached: bool


def climb(
    density: Density,
    start: Floats,
    tolerance: float,
    floor: float = CURVATURE_FLOOR,
    rounds: int = 12,
) -> Peak:
    """Maximise with L-BFGS, whitening afresh each round, until the gradient is within tolerance."""

    def descent(x: Floats) -> tuple[float, Floats]:
        value, gradient = density(x)
        return (
            (-value, -gradient)
            if np.isfinite(value) and np.isfinite(gradient).all()
            else (1e300, np.zeros_like(x))
        )

    peak = Peak(start, -np.inf, False)
    for number in range(rounds):
        density.use(block_frame(density, peak.position, floor))
        options = {
            "maxiter": 8 * 2 ** min(number, 3),
            "gtol": tolerance,
            "ftol": 1e-15,
            "maxcor": 20,
        }
        result = minimize(
            descent, np.zeros(density.size), jac=True, method="L-BFGS-B", options=options
        )
        if result.fun >= 1e300:
            break
        stalled = -result.fun - peak.height < tolerance**2
        peak = Peak(
            density.position(result.x),
            -result.fun,
            np.abs(result.jac).max() <= tolerance or stalled,
        )
        if peak.reached and number:
            break
    return peak


def regridded(posterior: Posterior, values: Floats, tolerance: float) -> Posterior:
    """Choose the grid for draws of the parameters."""
    curves, population = posterior.table.curves(values), posterior.table.population(values)
    return replace(posterior, grid=choose_grid(posterior.patterns, curves, population, tolerance))


def with_ladder(posterior: Posterior, values: Floats) -> Posterior:
    """Let slopes steeper than both these draws and the spacing allow move to finer grids."""
    grid, known = posterior.grid, np.abs(posterior.table.curves(values).slope).max()
    return replace(
        posterior, grid=grid._replace(steepest=max(RESOLVED_SLOPE / grid.spacing, known))
    )


def error_at(posterior: Posterior, values: Floats) -> float:
    """Return the grid's largest error for a person, over draws of the parameters."""
    table = posterior.table
    return grid_error(
        posterior.patterns, posterior.grid, table.curves(values), table.population(values)
    )


class Start(NamedTuple):
    """A problem, its posterior with any pooled spreads held, and a first peak of that."""

    problem: Problem
    posterior: Posterior
    peak: Peak

    @property
    def values(self) -> Floats:
        """The value of each row at the peak."""
        return Density(self.posterior).values_at(self.peak.position)


def first_peak(problem: Problem) -> Start:
    """Climb from a position that the data suggest, and let the grid follow."""
    table, layout = problem.table, lay_out(problem).with_spreads_held()
    patterns = compress(problem.data, problem.members, len(table.layout.groups), problem.weights)
    posterior = Posterior(table, layout, patterns, Grid(-6, 6, 2))
    peak = Peak(first_position(problem, layout), -np.inf, False)
    values = Density(posterior).values_at(peak.position)[None]
    for _ in range(6 if layout.size else 0):
        posterior = regridded(posterior, values, GRID_TOLERANCE)
        density = Density(posterior)
        peak = climb(density, peak.position, 0.05)
        values = density.values_at(peak.position)[None]
        if error_at(posterior, values) < 10 * GRID_TOLERANCE:
            break
    return Start(problem, posterior, peak)


def other_peaks(posterior: Posterior, best: Peak, rng: np.random.Generator) -> list[Peak]:
    """Climb from scattered starts. Return the distinct peaks of comparable height, best first."""
    density = Density(posterior)
    peaks = [best]
    for _ in range(_SCATTERED_STARTS):
        # About a prior's width in every coordinate.
        peak = climb(density, best.position + 0.6 * rng.normal(size=density.size), 0.05)
        density.use(Frame.plain(np.zeros(density.size)))
        # Two peaks are distinct if there is a dip between them.
        dips = (
            density((peak.position + old.position) / 2)[0] < min(peak.height, old.height) - 0.1
            for old in peaks
        )
        if peak.height > max(old.height for old in peaks) + 1 or (peak.reached and all(dips)):
            peaks.append(peak)
    peaks.sort(key=lambda peak: -peak.height)
    comparable = [peak for peak in peaks if peak.reached and peak.height > peaks[0].height - 5]
    return comparable or peaks[:1]


class Approximation(NamedTuple):
    """A posterior that is ready to sample: its grid, a whitening frame, and the peaks.

    `marginal` has no abilities and holds any pooled spreads, so its mode is the highest peak.
    """

    posterior: Posterior
    marginal: Posterior
    frame: Frame
    peaks: list[Peak]
    values: Floats  # of the parameter table, at the highest peak


def _with_abilities(start: Start) -> Approximation:
    """Add a coordinate for each person's ability, at its mean given the marginal peak."""
    (problem, marginal, peak), values = start, start.values[None]
    table, patterns = marginal.table, marginal.patterns
    # Items are pinned to the abilities, so they must not move with the population.
    takers = ability_of_takers(table, table.population(values[0]))
    layout = lay_out(problem).at_rest(*takers)  # lets go of the spreads
    mass = Likelihood(
        patterns, marginal.grid, table.curves(values), table.population(values)
    ).posteriors()
    peak = peak._replace(
        position=np.append(peak.position, (mass @ marginal.grid.theta)[patterns.of_person])
    )
    layout = replace(layout, block=np.append(layout.block, np.full(len(problem.data), ABILITY)))
    persons = unmerged(problem.data, problem.members)[0]
    posterior = Posterior(table, layout, persons, marginal.grid, problem.data)
    frame = full_frame(Density(posterior), peak.position, CURVATURE_FLOOR)
    return Approximation(posterior, marginal, frame, [peak], values[0])


def _population_moves(layout: Layout, frame: Frame, table: ParameterTable) -> Floats:
    """Return the whitened steps of one SD, up and down, in the groups' least certain parameters.

    On a vertical scale these move far, and random probes among hundreds of coordinates miss that.
    """
    slots = layout.rows["slot"][table.first[-1] :][: 2 * len(table.layout.groups)]
    moves = frame.matrix.tocsr()[slots[slots >= 0]].toarray()
    moves += (moves @ frame.directions.T * (frame.scales - 1)) @ frame.directions
    sizes = np.linalg.norm(moves, axis=1)
    moves = (moves / sizes[:, None])[np.argsort(-sizes)[:8]]
    return np.vstack([moves, -moves])


def approximate(
    start: Start, rng: np.random.Generator, *, may_be_explicit: bool = False
) -> Approximation:
    """Find the peaks, whiten at the highest, and fit the grid to draws well out in its tails."""
    problem, marginal, peak = start
    if may_be_explicit and suits_explicit(problem, marginal.grid):
        return _with_abilities(start)
    peaks = other_peaks(marginal, peak, rng)
    posterior = replace(marginal, layout=lay_out(problem))  # lets go of the spreads
    density = Density(posterior)
    frame = full_frame(density, peaks[0].position, CURVATURE_FLOOR)
    density.use(frame)
    spread = rng.normal(size=(5, density.size))
    reach = 1.1 + 3 / np.sqrt(density.size)  # about as far as the farthest of thousands of draws
    probes = np.array([density.values(reach * x) for x in (*spread, *-spread)])
    moves = _population_moves(posterior.layout, frame, problem.table)
    probes = np.vstack([probes, *map(density.values, 4 * moves)])
    farthest = [density.values(5.5 * x) for x in moves]  # a trajectory must not leave its window
    tops = [density.values_at(peak.position) for peak in peaks]
    probes = np.vstack([tops, probes[np.isfinite(probes).all(axis=1)]])
    # The ladder takes care of a rare steep slope, so the usual draw need not pay for it.
    slopes, usual = posterior.table.first[:-1] + A, probes.copy()
    steepest = np.median(np.abs(probes[:, slopes]).max(axis=1))
    usual[:, slopes] = probes[:, slopes].clip(-steepest, steepest)
    posterior = with_ladder(regridded(posterior, usual, GRID_TOLERANCE / 4), probes[:1])
    probes = np.vstack([probes, *farthest])
    at = (posterior.table.curves(probes), posterior.table.population(probes))
    patterns, grid = with_windows(posterior.patterns, posterior.grid, *at, negligible=1e-6)
    posterior = replace(posterior, patterns=patterns, grid=grid)
    return Approximation(posterior, marginal, frame, peaks, tops[0])
