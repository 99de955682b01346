"""Test a fit's item curves against its responses, which a fit with anchors does unasked."""

import numpy as np

from bayesirt.inference.result import Fit
from bayesirt.priors.parameters import D_ASYMPTOTE, FIRST_B, A, C
from bayesirt.quadrature.residuals import CurveTests, enough_to_test, posteriors_of, score_tests
from bayesirt.significance import discoveries

LEAST_DRIFT = 0.04  # of the top score


def curve_tests(fit: Fit) -> CurveTests:
    """Test each item's curve, allowing for what was estimated and for the anchors' uncertainty."""
    problem = fit.problem
    estimated = problem.table.estimated[:, [FIRST_B, A, C, D_ASYMPTOTE]]
    estimated[:, 0] |= estimated[:, 1]  # a slope turns the curve about b, not about the mean
    doubts = {}
    if problem.held_draws is not None:
        few = problem.held_draws.draw(slice(None, None, len(problem.held_draws.slope) // 200 + 1))
        doubts = {int(at): few.subset(np.array([k])) for k, at in enumerate(problem.held_positions)}
    known = fit.as_sampled.calibration.thinned(1000).averaged()
    chosen = enough_to_test(fit.data)
    data, members = fit.data.take(chosen), problem.members.take(chosen)
    persons = posteriors_of(known, data, members, problem.person_weights[chosen])
    return score_tests(persons, estimated, doubts)


def drifted_anchors(fit: Fit) -> tuple[str, ...]:
    """Name the anchors whose curves are clearly, and more than slightly, off the responses."""
    if not fit.problem.held:
        return ()
    tests, held = curve_tests(fit), fit.problem.held_positions
    drifted = discoveries(tests.p_value[held], 0.01) & (tests.rmsd[held] >= LEAST_DRIFT)
    return tuple(fit.data.items[at] for at in held[drifted])
