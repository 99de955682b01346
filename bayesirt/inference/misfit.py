"""Test a fit's item curves against its responses, which a fit with anchors does unasked."""

from dataclasses import replace

import numpy as np

from bayesirt.inference.result import Fit
from bayesirt.priors.parameters import D_ASYMPTOTE, FIRST_B, A, C
from bayesirt.priors.problem import Problem
from bayesirt.prob.calibration import Calibration
from bayesirt.quadrature.residuals import CurveTests, posteriors_of, score_tests
from bayesirt.significance import discoveries

LEAST_DRIFT = 0.04  # of the top score


def to_test(fit: Fit) -> tuple[Problem, Calibration]:
    """Return a fit's problem and its typical items, with a sample of the persons if they are many.

    Far fewer than that would show any misfit that matters.
    """
    problem = fit.problem
    chosen = fit.data.sample(max(1_000_000, 2000 * len(fit.data.items)))
    weights = None if problem.weights is None else problem.weights[chosen]
    problem = replace(problem, data=fit.data.take(chosen), weights=weights, design=None)
    return problem, fit.as_sampled.calibration.averaged()


def curve_tests(problem: Problem, known: Calibration) -> CurveTests:
    """Test each item's curve, allowing for what was estimated and for the anchors' uncertainty."""
    estimated = problem.table.estimated[:, [FIRST_B, A, C, D_ASYMPTOTE]]
    estimated[:, 0] |= estimated[:, 1]  # a slope turns the curve about b, not about the mean
    doubts = {}
    if problem.held_draws is not None:
        few = problem.held_draws.draw(slice(None, None, len(problem.held_draws.slope) // 200 + 1))
        doubts = {int(at): few.subset(np.array([k])) for k, at in enumerate(problem.held_positions)}
    persons = posteriors_of(known, problem.data, problem.members, problem.person_weights)
    return score_tests(persons, estimated, doubts)


def drifted_anchors(fit: Fit) -> tuple[str, ...]:
    """Name the anchors whose curves are clearly, and more than slightly, off the responses."""
    if not fit.problem.held:
        return ()
    tests, held = curve_tests(*to_test(fit)), fit.problem.held_positions
    drifted = discoveries(tests.p_value[held], 0.01) & (tests.rmsd[held] >= LEAST_DRIFT)
    return tuple(fit.data.items[at] for at in held[drifted])
