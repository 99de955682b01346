"""Find persons whose answers do not hang together."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from bayesirt.arguments import checked
from bayesirt.arrays import Floats
from bayesirt.checks.replicates import grid_for_checks
from bayesirt.engine.patterns import distinct_persons
from bayesirt.engine.sums import choices
from bayesirt.inference.result import Fit
from bayesirt.prob.curves import TINY, Curves
from bayesirt.significance import discoveries

LEAST_LZ = 2.0
_DRAWS = 10


def _terms(curves: Curves, theta: Floats) -> Floats:
    """Return what each response adds to a person's sums, with a row for each point and category.

    With w the centred log probability and s its derivative in ability, these are w and s
    themselves, and the item's expected ww, ws, ss, www, wws, wss and sss.
    """
    log_prob = curves.log_prob(theta)
    prob = np.exp(log_prob)

    def expected(values: Floats) -> Floats:
        return curves.by_item(prob * values)[curves.row_item]

    w, s = log_prob - expected(log_prob), curves.rate(theta) / np.maximum(prob, TINY)
    products = [w * w, w * s, s * s, w * w * w, w * w * s, w * s * s, s * s * s]
    return np.transpose([w, s, *map(expected, products)]).reshape(-1, 9)


@checked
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
        A row a person: ``answered``; ``lz``, the log-likelihood standardised so that it allows
        for ability being estimated, averaged over draws of the items; ``p_value``, the chance
        that a replicate is less likely, from its first three cumulants; and ``flagged``, which
        needs that to pass `fdr` and lz to be -2 or less. With under three responses the
        statistics are NaN.

    References
    ----------
    Snijders, T. A. B. (2001). Psychometrika, 66, 331-342.
    """
    known = fit.calibration.thinned(_DRAWS)
    of_person, firsts = distinct_persons(fit.data, fit.setup.members)
    data, members = fit.data.take(firsts), fit.setup.members.take(firsts)
    theta = grid_for_checks(known, fit).theta
    (lz, p_value), rows, ones = np.zeros((2, len(data))), data.rows(), np.ones(len(data.score))
    for draw in range(known.draws):
        curves, population = known.curves.draw(draw), known.population.draw(draw)
        log_prob, point = curves.log_prob(theta), np.empty(len(data), np.int32)
        for piece, chosen in choices(data, len(theta)):
            log_prior = population.log_priors(members.take(piece), theta)
            point[piece] = np.argmax(chosen @ log_prob + log_prior, axis=1)
        place, used = pd.factorize(point)
        terms = _terms(curves, theta[used])
        cells = np.repeat(place * len(log_prob), data.answered) + rows
        picks = sparse.csr_array((ones, cells, data.start), shape=(len(data), len(terms)))
        w, s, ww, ws, ss, www, wws, wss, sss = (picks @ terms).T
        # What an error in ability would explain is taken out of the log-likelihood. At the MAP,
        # s is minus the prior's gradient, so this is Snijders's correction of the mean.
        part = ws / (ss + TINY)
        spread = np.sqrt(np.maximum(ww - part * ws, 1e-12))
        z = (w - part * s) / spread
        skew = np.minimum(
            (www - part * (3 * wws - part * (3 * wss - part * sss))) / spread**3, -1e-4
        )
        # It is about a mirrored gamma, which a cube root makes normal.
        p_value += ndtr(6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6) / known.draws
        lz += z / known.draws
    lz[data.answered < 3] = p_value[data.answered < 3] = np.nan
    columns: dict[str, Any] = {
        "answered": data.answered[of_person],
        "lz": lz[of_person],
        "p_value": p_value[of_person],
    }
    flagged = discoveries(columns["p_value"], fdr) & (columns["lz"] <= -LEAST_LZ)
    return pd.DataFrame(columns | {"flagged": flagged}, fit.data.persons)
