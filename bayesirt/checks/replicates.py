"""Replicate the data from the posterior: the same persons' forms, with new abilities."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesirt.arrays import Floats, Ints, spans
from bayesirt.checks.kernels.responses import draw_scores
from bayesirt.errors import InputError, whole_number
from bayesirt.inference.result import Fit
from bayesirt.quadrature.calibration import Calibration
from bayesirt.quadrature.likelihood import Grid
from bayesirt.scoring.lattice import Lattice
from bayesirt.scoring.persons import posterior_summaries


def require_fit(fit: object) -> Fit:
    """Return a Fit, and refuse anything else."""
    if not isinstance(fit, Fit):
        raise InputError(
            f"This needs a Fit, which holds a posterior and its data, not a {type(fit).__name__}."
        )
    return fit


def grid_for_checks(known: Calibration, fit: Fit) -> Grid:
    """Return a grid that resolves up to 100 responses a person, to keep long tests cheap."""
    return Lattice(known, fit.problem.members).grid(min(int(fit.data.answered.max()), 100))


class Replicator:
    """Draws responses from a fit, at abilities rounded to a fine grid.

    Parameters
    ----------
    fit : Fit
    replicates : int
    seed : int or None
    """

    def __init__(self, fit: Fit, replicates: int, seed: int | None) -> None:
        whole = require_fit(fit).calibration
        self.known = whole.pick(
            np.arange(whole_number("replicates", replicates, 20)) * whole.draws // replicates
        )
        self.data, self.members = fit.data, fit.problem.members
        self.weight, self.rng = fit.problem.person_weights, np.random.default_rng(seed)
        self.grid = grid_for_checks(self.known, fit)
        curves = self.known.curves
        self._steps = spans(curves.first_row[:-1], curves.categories - 1)

    def tables(self) -> Iterator[Floats]:
        """Yield each draw's category probabilities on the grid."""
        size = max(300_000 // (int(self.known.curves.first_row[-1]) * self.grid.size), 1)
        for first in range(0, self.known.draws, size):
            yield from self.known.curves.draw(slice(first, first + size)).prob(self.grid.theta)

    @cached_property
    def _targeting(self) -> tuple[Floats | float, float]:
        """Return the ability that each person's form predicts, and the variance that this explains.

        Where abler persons were given harder items, the replicates must be so too.
        """
        data, typical = self.data, self.known.averaged()
        if data.share_missing < 0.2:
            return 0.0, 0.0
        curves, took = typical.curves, data.answered > 0
        totals = np.add.reduceat(curves.steps[0], curves.first_step[:-1])
        locations = totals / (curves.categories - 1)
        hardness = data.sum_by_person(locations[data.item]) / np.maximum(data.answered, 1)
        hardness = (hardness - hardness[took].mean()) * took / (hardness[took].std() + 1e-9)
        mean, sd = typical.population.draw(0).of(self.members)
        theta, se = posterior_summaries(typical, data, np.zeros(0)).T
        # An EAP is shrunk by its reliability, and so is its regression on the form.
        slope = (theta - mean) @ hardness / ((1 - (se / sd) ** 2) @ hardness**2 + 1e-9)
        slope = np.clip(slope, -0.95 * sd.min(), 0.95 * sd.min())
        return slope * hardness, float(slope**2 / np.mean(sd**2))

    def new_points(self, draw: int) -> Ints:
        """Draw each person anew from their population."""
        mean, sd = self.known.population.draw(draw).of(self.members)
        shift, explained = self._targeting
        mean, sd = mean + shift, sd * np.sqrt(1 - explained)
        # Rounding adds a twelfth of the squared spacing to the variance.
        sd = np.sqrt(np.maximum(sd**2 - self.grid.spacing**2 / 12, 0))
        theta = mean + sd * self.rng.standard_normal(len(sd))
        points: Ints = np.rint((theta - self.grid.low) / self.grid.spacing).astype(np.int64)
        return points.clip(0, self.grid.size - 1)

    def scores(self, prob: Floats, points: Ints) -> Ints:
        """Draw a score wherever the data has one."""
        curves, data = self.known.curves, self.data
        at_most = (np.cumsum(prob, axis=0) - curves.row_item[:, None])[self._steps]
        score, uniform = np.empty_like(data.score), self.rng.random(len(data.score), np.float32)
        draw_scores(
            data.start,
            data.item,
            points,
            curves.first_step,
            np.ascontiguousarray(at_most.T),
            uniform,
            score,
        )
        return score

    def __iter__(self) -> Iterator[Ints]:
        for draw, prob in enumerate(self.tables()):
            yield self.scores(prob, self.new_points(draw))

    def score_moments(self, prob: Floats) -> tuple[Floats, Floats]:
        """Return each item's mean and variance of score, with a row for each point."""
        curves = self.known.curves
        mean = curves.by_item(prob * curves.row_score[:, None])
        variance = curves.by_item(prob * (curves.row_score[:, None] - mean[curves.row_item]) ** 2)
        return np.ascontiguousarray(mean.T), np.ascontiguousarray(variance.T) + 1e-12

    @cached_property
    def typical_moments(self) -> tuple[Floats, Floats]:
        """The `score_moments` at the posterior mean."""
        return self.score_moments(self.known.averaged().curves.prob(self.grid.theta)[0])
