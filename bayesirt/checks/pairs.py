"""Check whether items depend on each other beyond what one ability explains."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesirt.arrays import Floats, Ints, chunks
from bayesirt.checks.flagging import discoveries, standardised, upper_tail
from bayesirt.checks.kernels.responses import add_pair_products, subtract_expected
from bayesirt.checks.replicates import Replicator
from bayesirt.data.classical import item_moments
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError
from bayesirt.inference.result import Fit
from bayesirt.quadrature.patterns import unmerged

LEAST_TOGETHER = 20  # persons who answered both items
LEAST_Q3 = 0.07  # a smaller excess is not flagged, however sure
MOST_ITEMS = 3000


class Pairs:
    """The pairs of items that enough persons answered, and sums of products over them."""

    def __init__(self, replicator: Replicator) -> None:
        data = self._data = replicator.data
        self._root_weight = (
            None
            if np.ptp(replicator.weight) == 0
            else np.sqrt(replicator.weight, dtype=np.float32)[data.person]
        )
        self._complete, self._ones = data.share_missing == 0, np.ones(len(data.score), np.float32)
        if too_many_pairs(data):
            raise InputError(
                f"Pairs are checked in tests of up to {MOST_ITEMS:,} items. Fit a part of this one."
            )
        together = self._products(self._ones)
        self.first, self.second = np.nonzero(np.triu(together >= LEAST_TOGETHER, 1))
        self.n = together[self.first, self.second]
        self._sizes = self._by_item(self._ones)

    def _products(self, left: Any, right: Any = None) -> Floats:
        """Return, for every two items, the weighted sum over persons of left times right."""
        data, width = self._data, len(self._data.items)
        given = [
            values if self._root_weight is None else values * self._root_weight
            for values in (left, right)
            if values is not None
        ]
        if data.share_missing > 0.9:  # a matrix product would multiply mostly zeros
            sums = np.zeros((width, width), np.float32)
            add_pair_products(data.start, data.item, given[0], given[-1], sums)
            return sums.astype(float)
        total = np.zeros((width, width))
        for piece in chunks(len(data), max(250_000 * len(data) // len(data.score), 4 * width)):
            start = data.start[piece.start : piece.stop + 1]
            own = slice(start[0], start[-1])
            cells = (data.item[own], start - start[0])
            matrices = [
                values[own].reshape(-1, width)
                if self._complete
                else sparse.csr_array((values[own], *cells), (len(start) - 1, width)).toarray()
                for values in given
            ]
            total += matrices[0].T @ matrices[-1]
        return total

    def _by_item(self, values: Any) -> Floats:
        values = values if self._root_weight is None else values * self._root_weight**2
        if self._complete:
            return values.reshape(len(self._data), -1).sum(axis=0, dtype=float)  # type: ignore[no-any-return]
        return np.bincount(self._data.item, values, len(self._data.items))

    def correlations(self, values: Any) -> Floats:
        """Correlate values that are given for each response, about each item's overall mean."""
        mean = self._by_item(values) / self._sizes
        if not self._complete:  # the persons of one pair have a mean of their own
            values, mean = values - mean.astype(np.float32)[self._data.item], 0 * mean
        products = self._products(values)
        sd = np.sqrt(np.maximum(products.diagonal() / self._sizes - mean**2, 1e-9))
        covariance = (
            products[self.first, self.second] / self.n - mean[self.first] * mean[self.second]
        )
        return covariance / (sd[self.first] * sd[self.second])  # type: ignore[no-any-return]

    def log_odds_ratios(self, high: Any) -> Floats:
        """Return the log odds ratio of 0/1 values, with a half added to each cell."""
        products = self._products(high)
        both = products[self.first, self.second]
        margins = (
            np.broadcast_to(products.diagonal()[:, None], products.shape)
            if self._complete
            else self._products(high, self._ones)
        )
        first = margins[self.first, self.second] - both
        second = margins[self.second, self.first] - both
        return np.log(
            (both + 0.5) * (self.n - both - first - second + 0.5) / ((first + 0.5) * (second + 0.5))
        )


def too_many_pairs(data: Responses) -> bool:
    """Tell whether a table of every two items would be too large."""
    return len(data.items) > MOST_ITEMS


def _against_replicates(
    statistic: Callable[[Ints], Floats], scores: Ints, replicates: Iterable[Ints]
) -> tuple[Floats, ...]:
    """Return the observed value, the replicates' mean, z and p, without keeping the replicates."""
    observed = statistic(scores)
    count = 0
    total, squares, above = np.zeros((3, *observed.shape))
    for replicate in replicates:
        excess = statistic(replicate) - observed
        count += 1
        total += excess
        squares += excess**2
        above += (np.sign(excess) + 1) / 2
    sd = np.sqrt(np.maximum(squares - total**2 / count, 0) / (count - 1))
    return (
        observed,
        observed + total / count,
        standardised(0 * observed, total / count, sd),
        above / count,
    )


def pair_fit(
    fit: Fit, *, fdr: float = 0.05, replicates: int = 100, seed: int | None = 0
) -> pd.DataFrame:
    """Check pairs of items for local dependence, which a second dimension also causes.

    Parameters
    ----------
    fit : Fit
    fdr : float, default 0.05
        The false discovery rate of the flags.
    replicates : int, default 100
    seed : int, default 0

    Returns
    -------
    DataFrame
        A row for each pair that at least 20 persons answered: item1, item2, n, and both
        ``odds_ratio`` (polytomous items are cut at their mean) and ``q3`` (the correlation of
        residuals at the EAP), each with its prediction, its z and the share of replicates above
        it. ``flagged`` needs Q3's z, held to within 1 of the odds ratio's, to pass `fdr`, and Q3
        to be 0.07 from its prediction.

    References
    ----------
    Yen, W. M. (1984). Applied Psychological Measurement, 8, 125-145.
    Levy, R., Mislevy, R. J. and Sinharay, S. (2009). Applied Psychological Measurement, 33,
    519-537.
    """
    replicator = Replicator(fit, replicates, seed)
    data = fit.data
    pairs = Pairs(replicator)
    grid = replicator.grid
    typical = replicator.known.averaged()
    patterns, own = unmerged(data, replicator.members)
    likelihood = typical.likelihood(patterns, grid)
    first_rows = (data.rows() - data.score).astype(np.uint32)
    item_cuts = np.clip(np.ceil(item_moments(data)[1]), 1, data.categories - 1)
    cuts = item_cuts.astype(np.int8)[data.item]
    residual, places = np.empty(len(data.score), np.float32), np.arange(grid.size, dtype=float)

    def statistics(score: Ints) -> Floats:
        patterns.factors[own] = first_rows + score.view(np.uint8)
        place = likelihood.posteriors() @ places
        subtract_expected(
            data.start, data.item, score, place, replicator.typical_moments[0], residual
        )
        return np.array(
            [
                pairs.log_odds_ratios((score >= cuts).astype(np.float32)),
                pairs.correlations(residual),
            ]
        )

    observed, predicted, z, p = _against_replicates(statistics, data.score, replicator)
    # Q3 is the sharper, but has heavy tails where a category is rare, and the log odds do not.
    weaker = np.minimum(np.abs(z[1]), np.abs(z[0]) + 1) * (z[0] * z[1] > 0)
    large = np.abs(observed[1] - predicted[1]) >= LEAST_Q3
    items = np.array(data.items, object)
    columns = {
        "item1": items[pairs.first],
        "item2": items[pairs.second],
        "n": np.rint(pairs.n).astype(int),
    }
    for at, (name, shown) in enumerate({"odds_ratio": np.exp, "q3": np.positive}.items()):
        columns |= {
            name: shown(observed[at]),
            f"{name}_predicted": shown(predicted[at]),
            f"{name}_z": z[at],
            f"{name}_p": p[at],
        }
    table = pd.DataFrame(columns).assign(
        flagged=large & discoveries(2 * upper_tail(weaker, replicates), fdr)
    )
    table.attrs["items"] = tuple(data.items)  # their order, for the map
    return table
