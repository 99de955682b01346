"""Find the posterior's modes, and a grid that is accurate around them."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from bayesirt.arrays import Floats
from bayesirt.engine.grids import RESOLVED_SLOPE, choose_grid, grid_error, with_windows
from bayesirt.engine.likelihood import Grid, Likelihood
from bayesirt.engine.patterns import compress, unmerged
from bayesirt.engine.plain.density import Density, Target, Whitening
from bayesirt.engine.plain.explicit import suits_explicit
from bayesirt.engine.plain.layout import ABILITY, Layout, first_position, lay_out
from bayesirt.engine.whitening import block_whitening, full_whitening
from bayesirt.spec.constants import A
from bayesirt.spec.parameters import ParameterTable
from bayesirt.spec.setup import Setup
from bayesirt.spec.takers import ability_of_takers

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
        density.use(block_whitening(density, peak.position, floor))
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


def regridded(target: Target, values: Floats, tolerance: float) -> Target:
    """Choose the grid for draws of the parameters."""
    curves, population = target.table.curves(values), target.table.population(values)
    return replace(target, grid=choose_grid(target.patterns, curves, population, tolerance))


def with_ladder(target: Target, values: Floats) -> Target:
    """Let slopes steeper than both these draws and the spacing allow move to finer grids."""
    grid, known = target.grid, np.abs(target.table.curves(values).slope).max()
    return replace(target, grid=grid._replace(steepest=max(RESOLVED_SLOPE / grid.spacing, known)))


def error_at(target: Target, values: Floats) -> float:
    """Return the grid's largest error for a person, over draws of the parameters."""
    table = target.table
    return grid_error(target.patterns, target.grid, table.curves(values), table.population(values))


class Start(NamedTuple):
    """A setup, its posterior with any pooled spreads held, and a first peak of that."""

    setup: Setup
    target: Target
    peak: Peak

    @property
    def values(self) -> Floats:
        """The value of each row at the peak."""
        return Density(self.target).values_at(self.peak.position)


def first_peak(setup: Setup) -> Start:
    """Climb from a position that the data suggest, and let the grid follow."""
    table, layout = setup.table, lay_out(setup).with_spreads_held()
    patterns = compress(setup.data, setup.members, len(table.layout.groups), setup.weights)
    target = Target(table, layout, patterns, Grid(-6, 6, 2))
    peak = Peak(first_position(setup, layout), -np.inf, False)
    values = Density(target).values_at(peak.position)[None]
    for _ in range(6 if layout.size else 0):
        target = regridded(target, values, GRID_TOLERANCE)
        density = Density(target)
        peak = climb(density, peak.position, 0.05)
        values = density.values_at(peak.position)[None]
        if error_at(target, values) < 10 * GRID_TOLERANCE:
            break
    return Start(setup, target, peak)


def other_peaks(target: Target, best: Peak, rng: np.random.Generator) -> list[Peak]:
    """Climb from scattered starts. Return the distinct peaks of comparable height, best first."""
    density = Density(target)
    peaks = [best]
    for _ in range(_SCATTERED_STARTS):
        # About a prior's width in every coordinate.
        peak = climb(density, best.position + 0.6 * rng.normal(size=density.size), 0.05)
        density.use(Whitening.plain(np.zeros(density.size)))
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
    """A posterior that is ready to sample: its grid, a whitening whitening, and the peaks.

    `marginal` has no abilities and holds any pooled spreads, so its mode is the highest peak.
    """

    target: Target
    marginal: Target
    whitening: Whitening
    peaks: list[Peak]
    values: Floats  # of the parameter table, at the highest peak


def _with_abilities(start: Start) -> Approximation:
    """Add a coordinate for each person's ability, at its mean given the marginal peak."""
    (setup, marginal, peak), values = start, start.values[None]
    table, patterns = marginal.table, marginal.patterns
    # Items are pinned to the abilities, so they must not move with the population.
    takers = ability_of_takers(table, table.population(values[0]))
    layout = lay_out(setup).at_rest(*takers)  # lets go of the spreads
    mass = Likelihood(
        patterns, marginal.grid, table.curves(values), table.population(values)
    ).posteriors()
    peak = peak._replace(
        position=np.append(peak.position, (mass @ marginal.grid.theta)[patterns.of_person])
    )
    layout = replace(layout, block=np.append(layout.block, np.full(len(setup.data), ABILITY)))
    persons = unmerged(setup.data, setup.members)[0]
    target = Target(table, layout, persons, marginal.grid, setup.data)
    whitening = full_whitening(Density(target), peak.position, CURVATURE_FLOOR)
    return Approximation(target, marginal, whitening, [peak], values[0])


def _population_moves(layout: Layout, whitening: Whitening, table: ParameterTable) -> Floats:
    """Return the whitened steps of one SD, up and down, in the groups' least certain parameters.

    On a vertical scale these move far, and random probes among hundreds of coordinates miss that.
    """
    slots = layout.rows["slot"][table.first[-1] :][: 2 * len(table.layout.groups)]
    moves = whitening.matrix.tocsr()[slots[slots >= 0]].toarray()
    moves += (moves @ whitening.directions.T * (whitening.scales - 1)) @ whitening.directions
    sizes = np.linalg.norm(moves, axis=1)
    moves = (moves / sizes[:, None])[np.argsort(-sizes)[:8]]
    return np.vstack([moves, -moves])


def approximate(
    start: Start, rng: np.random.Generator, *, may_be_explicit: bool = False
) -> Approximation:
    """Find the peaks, whiten at the highest, and fit the grid to draws well out in its tails."""
    setup, marginal, peak = start
    if may_be_explicit and suits_explicit(setup, marginal.grid):
        return _with_abilities(start)
    peaks = other_peaks(marginal, peak, rng)
    target = replace(marginal, layout=lay_out(setup))  # lets go of the spreads
    density = Density(target)
    whitening = full_whitening(density, peaks[0].position, CURVATURE_FLOOR)
    density.use(whitening)
    spread = rng.normal(size=(5, density.size))
    reach = 1.1 + 3 / np.sqrt(density.size)  # about as far as the farthest of thousands of draws
    probes = np.array([density.values(reach * x) for x in (*spread, *-spread)])
    moves = _population_moves(target.layout, whitening, setup.table)
    probes = np.vstack([probes, *map(density.values, 4 * moves)])
    farthest = [density.values(5.5 * x) for x in moves]  # a trajectory must not leave its window
    tops = [density.values_at(peak.position) for peak in peaks]
    probes = np.vstack([tops, probes[np.isfinite(probes).all(axis=1)]])
    # The ladder takes care of a rare steep slope, so the usual draw need not pay for it.
    slopes, usual = target.table.first[:-1] + A, probes.copy()
    steepest = np.median(np.abs(probes[:, slopes]).max(axis=1))
    usual[:, slopes] = probes[:, slopes].clip(-steepest, steepest)
    target = with_ladder(regridded(target, usual, GRID_TOLERANCE / 4), probes[:1])
    probes = np.vstack([probes, *farthest])
    at = (target.table.curves(probes), target.table.population(probes))
    patterns, grid = with_windows(target.patterns, target.grid, *at, negligible=1e-6)
    target = replace(target, patterns=patterns, grid=grid)
    return Approximation(target, marginal, whitening, peaks, tops[0])
