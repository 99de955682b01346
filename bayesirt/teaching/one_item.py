"""The posterior of one 3PL item on a grid, which is quick enough to follow a slider."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtri
from scipy.stats import binom

from bayesirt.arrays import Floats
from bayesirt.errors import whole_number
from bayesirt.priors.defaults import default_prior
from bayesirt.priors.prior import Prior
from bayesirt.prob.item import Item, icc

_LEVELS = 20  # of ability, with equally many examinees at each


def simulated_counts(item: Item, persons: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """Return levels of ability, and the right and wrong answers at each.

    One seed keeps the same luck as the item or the sample changes, so the data move smoothly.
    """
    theta = ndtri((np.arange(_LEVELS) + 0.5) / _LEVELS)
    sizes = np.diff(np.round(np.linspace(0, whole_number("persons", persons), _LEVELS + 1)))
    right = binom.ppf(
        np.random.default_rng(seed).random(_LEVELS), sizes, item.expected_score(theta)
    )
    return theta, right, sizes - right


def guessing_posterior(item: Item, prior: Prior, persons: int, seed: int = 0) -> pd.DataFrame:
    """Simulate answers to one item, and see what they say about c.

    The abilities are taken as known, as from a long test. The slope and the difficulty are not:
    they are summed over, under their default priors.

    Parameters
    ----------
    item : Item
        The truth.
    prior : Prior
        For c.
    persons : int
    seed : int, default 0

    Returns
    -------
    DataFrame
        Columns c, prior, likelihood and posterior, each scaled to an area of 1.
    """
    theta, right, wrong = simulated_counts(item, persons, seed)

    def log_joint(log_a: Floats, b: Floats, c: Floats) -> Floats:
        a = np.exp(log_a)
        prob = np.clip(
            icc(theta, a[:, None, None], b[:, None], c[:, None, None, None]), 1e-12, 1 - 1e-12
        )
        slopes = default_prior("a").scipy.logpdf(a) + log_a
        others = slopes[:, None] + default_prior("b").scipy.logpdf(b)
        return np.log(prob) @ right + np.log(1 - prob) @ wrong + others  # type: ignore[no-any-return]

    # A coarse pass finds the ridge, where either the data or the posterior put it.
    log_a, b, c = np.linspace(-2, 2.5, 22), np.linspace(-6, 6, 48), np.linspace(0.01, 0.99, 17)
    coarse = log_joint(log_a, b, c)
    weighted = coarse + np.log(prior.pdf(c) + 1e-300)[:, None, None]
    near = (coarse > coarse.max() - 12) | (weighted > weighted.max() - 12)

    def zoomed(values: Floats, kept: np.ndarray, count: int) -> Floats:
        step = values[1] - values[0]
        return np.linspace(values[kept].min() - step, values[kept].max() + step, count)

    log_a = zoomed(log_a, near.any(axis=(0, 2)), 28)
    b = zoomed(b, near.any(axis=(0, 1)), 48)
    c = np.linspace(0.005, 0.995, 100)
    logs = np.concatenate(
        [logsumexp(log_joint(log_a, b, part), axis=(1, 2)) for part in np.split(c, 10)]
    )
    with np.errstate(divide="ignore"):
        log_prior = np.log(prior.pdf(c))
    curves = {"prior": log_prior, "likelihood": logs, "posterior": log_prior + logs}
    return pd.DataFrame(
        {"c": c} | {name: 100 * np.exp(each - logsumexp(each)) for name, each in curves.items()}
    )
