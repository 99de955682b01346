"""Sums over the persons who answered both of two items."""

from typing import Any

import numpy as np
from scipy import sparse

from bayesirt.arrays import Floats, chunks
from bayesirt.checks.kernels.responses import add_pair_products
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError

LEAST_TOGETHER = 20  # persons who answered both items
MOST_ITEMS = 3000


class Pairs:
    """The pairs of items that enough persons answered, and sums of products over them."""

    def __init__(self, data: Responses, weight: Floats) -> None:
        self._data = data
        self._root_weight = (
            None if np.ptp(weight) == 0 else np.sqrt(weight, dtype=np.float32)[data.person]
        )
        self._complete, self._ones = data.share_missing == 0, np.ones(len(data.score), np.float32)
        if too_many_pairs(data):
            raise InputError(
                f"Pairs are checked in tests of up to {MOST_ITEMS:,} items. Fit a part of this one."
            )
        together = self.products(self._ones)
        self.first, self.second = np.nonzero(np.triu(together >= LEAST_TOGETHER, 1))
        self.n = together[self.first, self.second]
        self._sizes = self._by_item(self._ones)

    def products(self, left: Any, right: Any = None) -> Floats:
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
        products = self.products(values)
        sd = np.sqrt(np.maximum(products.diagonal() / self._sizes - mean**2, 1e-9))
        covariance = (
            products[self.first, self.second] / self.n - mean[self.first] * mean[self.second]
        )
        return covariance / (sd[self.first] * sd[self.second])  # type: ignore[no-any-return]

    def log_odds_ratios(self, high: Any) -> Floats:
        """Return the log odds ratio of 0/1 values, with a half added to each cell."""
        products = self.products(high)
        both = products[self.first, self.second]
        margins = (
            np.broadcast_to(products.diagonal()[:, None], products.shape)
            if self._complete
            else self.products(high, self._ones)
        )
        first = margins[self.first, self.second] - both
        second = margins[self.second, self.first] - both
        return np.log(
            (both + 0.5) * (self.n - both - first - second + 0.5) / ((first + 0.5) * (second + 0.5))
        )


def too_many_pairs(data: Responses) -> bool:
    """Tell whether a table of every two items would be too large."""
    return len(data.items) > MOST_ITEMS
