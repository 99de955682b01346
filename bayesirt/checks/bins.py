"""Sort persons into ability bins by their sum scores, across forms that share no scale."""

from typing import NamedTuple

import numpy as np

from bayesirt.arrays import Floats, Ints, chunks, offsets, spans
from bayesirt.checks.kernels.responses import tally
from bayesirt.checks.replicates import Replicator
from bayesirt.data.classical import item_moments
from bayesirt.engine.patterns import distinct_forms
from bayesirt.engine.sums import as_matrix
from bayesirt.errors import whole_number


class Tally(NamedTuple):
    """Category counts by bin, shaped (..., bins, rows), and each item's item-rest correlation."""

    counts: Floats
    item_rest: Floats


class Bins:
    """Bins of about equal size. Ties in sum score stay together, so there may be fewer than asked.

    Each sum score on each form stands for its expected ability at the posterior mean. That map is
    fixed, so replicates are binned exactly as the data is. Where the items were aimed at each
    person, a plausible value takes the place of the sum score.
    """

    def __init__(self, replicator: Replicator, bins: int) -> None:
        self._replicator, data = replicator, replicator.data
        totals = data.sum_by_person(data.categories[data.item] - 1).astype(int) + 1
        if replicator.held_points is None:
            form, firsts = distinct_forms(data)
            forms, totals = data.take(firsts), totals[firsts]
            ability = self._abilities(
                as_matrix(np.ones(len(forms.item)), forms.item, forms.start, len(data.items)),
                totals,
            )
        else:
            form, totals = replicator.held_points, np.full(replicator.grid.size, totals.max())
            ability = np.repeat(replicator.grid.theta, totals)
        self._first_total = offsets(totals)[form]
        sums = data.sum_by_person(data.score).astype(int)
        seen = ability[self._first_total + sums][data.answered > 0]
        levels = np.arange(1, whole_number("bins", bins, 2)) / bins
        values, sizes = np.unique(seen, return_counts=True)
        cuts = (values[:-1] + values[1:]) / 2
        if len(values) > bins:  # cut at the gaps between ties that lie nearest to the quantiles
            gaps = np.cumsum(sizes)[:-1] / len(seen)
            nearest = np.rint(np.interp(levels, gaps, np.arange(len(gaps)))).astype(int)
            cuts = cuts[np.unique(nearest)]
        self._bin_of_total, own = np.searchsorted(cuts, ability), np.searchsorted(cuts, seen)
        self.theta = np.bincount(own, seen) / np.bincount(own)
        self._means = item_moments(data)[1]

    def _abilities(self, forms: np.ndarray, totals: Ints) -> Floats:
        """Return E(ability | sum score) on each form, taking the sum as normal given ability."""
        replicator = self._replicator
        theta = replicator.grid.theta
        prior = np.log(replicator.typical.pooled().population.weights(theta) + 1e-300)
        ability = []
        for piece in chunks(len(totals), 300_000 // (len(theta) * int(totals.max()))):
            mean, variance = (forms[piece] @ each.T for each in replicator.typical_moments)
            variance += 1 / 12  # a sum is whole
            form = np.repeat(np.arange(len(mean)), totals[piece])
            total = spans(np.zeros(len(mean), int), totals[piece])[:, None]
            squares = (total - mean[form]) ** 2 / variance[form]
            logs = (prior - 0.5 * np.log(variance))[form] - squares / 2
            mass = np.exp(logs - logs.max(axis=1, keepdims=True))
            ability.append(mass @ theta / mass.sum(axis=1))
        return np.concatenate(ability)

    def tally(self, sets: "list[Ints] | Replicator") -> Tally:
        """Count each set of scores."""
        data = self._replicator.data
        weight = self._replicator.weight
        curves = self._replicator.known.curves
        counts, sums = [], []
        for score in sets:
            counts.append(np.zeros((len(self.theta), data.first_row[-1])))
            sums.append(np.zeros((data.first_row[-1], 3)))
            tally(
                data.start, data.item, score, weight, data.first_row, self._means,
                self._first_total, self._bin_of_total, counts[-1], sums[-1],
            )  # fmt: skip
        by_row, own = np.array(sums), curves.row_score[:, None]
        (n, y, yy), (x, xy, _), (xx, _, _) = (
            np.moveaxis(curves.by_item(by_row * own**k), 2, 0) for k in range(3)
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            item_rest = (n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y))
        return Tally(np.array(counts), np.where(np.isfinite(item_rest), item_rest, np.nan))
