"""Whose answers do not hang together?"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesirt.arrays import Floats
from bayesirt.checks.flagging import discoveries
from bayesirt.checks.replicates import require_fit
from bayesirt.inference.result import Fit
from bayesirt.prob.curves import Curves
from bayesirt.quadrature.patterns import distinct_persons
from bayesirt.quadrature.sums import choices
from bayesirt.scoring.lattice import Lattice

LEAST_LZ = 2.0
_DRAWS = 10


def _tables(curves: Curves, theta: Floats) -> Floats:
    """Return, side by side, each category's log probability and its item's three cumulants."""
    log_prob = curves.log_prob(theta)
    prob = np.exp(log_prob)
    mean = curves.by_item(prob * log_prob)[curves.row_item]
    higher = [curves.by_item(prob * (log_prob - mean) ** k)[curves.row_item] for k in (2, 3)]
    return np.hstack([log_prob, mean, *higher])


def person_fit(fit: Fit, *, fdr: float = 0.05) -> pd.DataFrame:
    """Find response patterns that are unlikely at any ability, as from guessing or cheating.

    Parameters
    ----------
    fit : Fit
    fdr : float, default 0.05
        The false discovery rate of the flags.

    Returns
    -------
    DataFrame
        A row a person: ``answered``; ``lz``, the standardised log-likelihood, averaged over the
        posterior; ``p_value``, the chance that a replicate at the same ability is less likely,
        from the first three cumulants; and ``flagged``, which needs that to pass `fdr` and lz to
        be -2 or less. With under two responses the statistics are NaN.

    References
    ----------
    Drasgow, F., Levine, M. V. and Williams, E. A. (1985). British Journal of Mathematical and
    Statistical Psychology, 38, 67-86.
    """
    known = require_fit(fit).calibration.thinned(_DRAWS)
    of_person, firsts = distinct_persons(fit.data, fit.problem.members)
    data, members = fit.data.take(firsts), fit.problem.members.take(firsts)
    theta = Lattice(known, members).grid(int(data.answered.max())).theta
    lz, p_value = np.zeros((2, len(data)))
    for draw in range(known.draws):
        tables, (centre, sd) = (
            _tables(known.curves.draw(draw), theta),
            known.population.draw(draw).of(members),
        )
        for piece, chosen in choices(data, tables.shape[1]):
            sums = (chosen @ tables).reshape(-1, 4, len(theta))
            logs = sums[:, 0] - 0.5 * ((theta - centre[piece, None]) / sd[piece, None]) ** 2
            logs -= logs.max(axis=1, keepdims=True)
            person, point = np.nonzero(logs > -14)
            mass, (observed, mean, variance, third) = (
                np.exp(logs[person, point]),
                sums[person, :, point].T,
            )
            mass /= np.bincount(person, mass)[person] * known.draws
            spread = np.sqrt(variance + 1e-12)
            z, skew = (observed - mean) / spread, np.minimum(third / spread**3, -1e-4)
            # The log-likelihood is about a mirrored gamma, which a cube root makes normal.
            normal = 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6
            lz[piece] += np.bincount(person, mass * z)
            p_value[piece] += np.bincount(person, mass * ndtr(normal))
    lz[data.answered < 2] = p_value[data.answered < 2] = np.nan
    columns = {
        "answered": data.answered[of_person],
        "lz": lz[of_person],
        "p_value": p_value[of_person],
    }
    flagged = discoveries(columns["p_value"], fdr) & (columns["lz"] <= -LEAST_LZ)
    return pd.DataFrame(columns | {"flagged": flagged}, fit.data.persons)
