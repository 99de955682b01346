"""Check whether each item behaves as the model says."""

from itertools import pairwise

import numpy as np
import pandas as pd

from bayesirt.arrays import Floats
from bayesirt.checks.bins import Bins
from bayesirt.checks.flagging import discoveries, predictive_p, standardised, upper_tail
from bayesirt.checks.kernels.responses import mean_squares, pick_points
from bayesirt.checks.replicates import Replicator
from bayesirt.data.options import Names, select
from bayesirt.errors import interval_ends
from bayesirt.inference.result import Fit
from bayesirt.prob.curves import TINY, Curves
from bayesirt.quadrature.patterns import compress

LEAST_RMSD, LEAST_ITEM_REST = 0.03, 0.05  # smaller misfit is not flagged, however sure


def item_fit(
    fit: Fit, *, fdr: float = 0.05, replicates: int = 200, seed: int | None = 0
) -> pd.DataFrame:
    """Check each item against data replicated from the posterior.

    Parameters
    ----------
    fit : Fit
    fdr : float, default 0.05
        The false discovery rate of the flags.
    replicates : int, default 200
    seed : int, default 0

    Returns
    -------
    DataFrame
        A row an item. ``s_x2`` is a chi-square (Freeman-Tukey) of its categories in ten bins of
        sum scores, allowing for the uncertainty of its parameters. Its effect size ``rmsd`` is the
        gap in their proportions beyond chance.
        ``item_rest`` stands beside ``item_rest_predicted``. ``infit`` and ``outfit`` are mean
        squares at posterior draws of ability, and 1 is expected. Columns in ``_p`` are the share
        of replicates that exceed the observation, and those in ``_z`` are standardised.
        ``flagged`` needs a z that passes `fdr`, with an rmsd of 0.03 or a gap in the item-rest
        correlation of 0.05.

    References
    ----------
    Orlando, M. and Thissen, D. (2000). Applied Psychological Measurement, 24, 50-64.
    Sinharay, S. (2006). British Journal of Mathematical and Statistical Psychology, 59, 429-449.
    """
    replicator = Replicator(fit, replicates, seed)
    bins = Bins(replicator, 10)
    seen, drawn = bins.tally([fit.data.score]), bins.tally(replicator)
    counts = np.concatenate([seen.counts, drawn.counts]).swapaxes(1, 2)
    s_x2, rmsd = _discrepancies(counts, replicator.known.curves)
    root = np.cbrt(s_x2)  # about normal, by Wilson and Hilferty
    s_x2_z = standardised(root[0], root[1:].mean(axis=0), root[1:].std(axis=0, ddof=1))
    rests = pd.DataFrame(drawn.item_rest)
    item_rest, predicted = seen.item_rest[0], rests.mean().to_numpy()
    item_rest_z = standardised(item_rest, predicted, rests.std().to_numpy())
    sure = discoveries(
        np.array([upper_tail(s_x2_z, replicates), 2 * upper_tail(np.abs(item_rest_z), replicates)]),
        fdr,
    )
    large = np.array([rmsd >= LEAST_RMSD, np.abs(item_rest - predicted) >= LEAST_ITEM_REST])
    infit, infit_drawn, outfit, outfit_drawn = _mean_squares(
        Replicator(fit, max(replicates // 2, 20), seed)
    )
    columns = {
        "item": fit.data.items,
        "n": [int(each.sum()) for each in fit.data.counts],
        "s_x2": s_x2[0],
        "s_x2_p": predictive_p(s_x2[0], s_x2[1:]),
        "s_x2_z": s_x2_z,
        "rmsd": rmsd,
        "item_rest": item_rest,
        "item_rest_predicted": predicted,
        "item_rest_p": predictive_p(item_rest, drawn.item_rest),
        "item_rest_z": item_rest_z,
        "infit": infit.mean(axis=0),
        "infit_p": predictive_p(infit, infit_drawn),
        "outfit": outfit.mean(axis=0),
        "outfit_p": predictive_p(outfit, outfit_drawn),
        "flagged": np.any(sure & large, axis=0),
    }
    return pd.DataFrame(columns)


def _discrepancies(counts: Floats, curves: Curves) -> tuple[Floats, Floats]:
    """Return each set's chi-squares, and the observed set's RMSD beyond chance.

    `counts` has shape (sets, rows, bins), with the observed set before the replicates.
    """
    sizes, pooled = curves.by_item(counts), counts[1:].sum(axis=0)
    shares = pooled / (curves.by_item(pooled)[curves.row_item] + TINY)
    expected = sizes[:, curves.row_item] * shares
    residuals = 2 * (np.sqrt(counts) - np.sqrt(expected))
    plain = curves.by_item(residuals**2).sum(axis=2)
    s_x2 = plain.copy()
    for at, (first, stop) in enumerate(pairwise(curves.first_row)):
        item = curves.subset(np.array([at]))
        draws = np.hstack([item.slope, item.steps, item.c, item.d])
        s_x2[:, at] -= _due_to_draws(residuals[:, first:stop].reshape(len(counts), -1), draws)
    squares = curves.by_item((counts - expected) ** 2) / (sizes + TINY)
    # Each gap is counted twice, in the category that it leaves and in the one that it enters.
    gaps = squares.sum(axis=2) / (sizes.sum(axis=2) + TINY) / 2 * s_x2 / (plain + TINY)
    return s_x2, np.sqrt(np.maximum(gaps[0] - gaps[1:].mean(axis=0), 0))


def _due_to_draws(residuals: Floats, draws: Floats) -> Floats:
    """Return the part of each chi-square that lies in the ways the item's own draws vary.

    Replicates carry that variation and the fitted data does not, so it would hide misfit.
    """
    basis, lengths, _ = np.linalg.svd(draws - draws.mean(axis=0), full_matrices=False)
    moves = basis[:, lengths > 1e-8].T @ residuals[1:] / np.sqrt(len(draws))
    along = moves @ residuals.T
    part: Floats = np.sum(
        along * np.linalg.solve(np.eye(len(moves)) + moves @ moves.T, along), axis=0
    )
    return part


def _mean_squares(replicator: Replicator) -> Floats:
    """Return infit and outfit, observed and replicated, at draws of the fitted abilities."""
    data, known, grid = replicator.data, replicator.known, replicator.grid
    patterns = compress(data, replicator.members, len(known.population.groups))
    likelihood = known.likelihood(patterns, grid)
    sums, points = np.zeros((known.draws, len(data.items), 5)), np.empty(len(data), np.int64)
    for draw, prob in enumerate(replicator.tables()):
        mass = likelihood.posteriors(range(draw, draw + 1))
        pick_points(mass, patterns.of_person, replicator.rng.random(len(data)), points)
        scores = replicator.scores(prob, points)
        mean_squares(
            data.start,
            data.item,
            data.score,
            scores,
            points,
            *replicator.score_moments(prob),
            sums[draw],
        )
    sums[..., 1:3] /= sums[..., :1]
    sums[..., 3:] /= np.array([each.sum() for each in data.counts])[:, None]
    return np.moveaxis(sums[..., 1:], 2, 0)


def empirical_curves(
    fit: Fit,
    items: Names | None = None,
    bins: int = 10,
    *,
    prob: float = 0.9,
    replicates: int = 200,
    seed: int | None = 0,
) -> pd.DataFrame:
    """Tabulate each item's observed scores against those predicted, in bins of ability.

    Parameters
    ----------
    fit : Fit
    items : str or list of str, optional
    bins : int, default 10
        Persons are binned by the ability that their sum score implies on their own form. Equal
        scores stay together, so a short test gives fewer bins.
    prob : float, default 0.9
    replicates : int, default 200
    seed : int, default 0

    Returns
    -------
    DataFrame
        A row an item and bin: item, bin, theta, n, observed, predicted, lower, upper. The last
        four are mean scores, which for a binary item are proportions correct. The band is that
        of replicates binned in the same way.
    """
    replicator = Replicator(fit, replicates, seed)
    chosen = fit.data.items if items is None else select(items, fit.data.items, "items=")
    curves, binned = replicator.known.curves, Bins(replicator, bins)
    counts = np.concatenate(
        [binned.tally(sets).counts for sets in ([fit.data.score], replicator)]
    ).swapaxes(1, 2)
    sizes, totals = curves.by_item(counts), curves.by_item(counts * curves.row_score[:, None])
    with np.errstate(invalid="ignore"):
        predicted = totals[1:].sum(axis=0) / sizes[1:].sum(axis=0)
        means = np.where(sizes > 0, totals / sizes, predicted)
    lower, upper = np.quantile(means[1:], interval_ends(prob), axis=0)
    theta = np.broadcast_to(binned.theta, lower.shape)
    columns = {
        "theta": theta,
        "n": sizes[0],
        "observed": means[0],
        "predicted": predicted,
        "lower": lower,
        "upper": upper,
    }
    index = pd.MultiIndex.from_product(
        [fit.data.items, range(1, theta.shape[1] + 1)], names=["item", "bin"]
    )
    flat = {name: values.ravel() for name, values in columns.items()}
    table = pd.DataFrame(flat, index).loc[chosen]
    return table[table["n"] > 0].reset_index()
