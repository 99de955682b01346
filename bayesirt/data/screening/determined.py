"""Find columns that the others determine.

A copy, a total, a rounded mean and a pass mark are one thing: a column that rises with the sum of
some others, without exception. Likely sets are picked by their correlation with the column, and
each is then tried on every person.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from bayesirt.arrays import Bools, Floats, Ints
from bayesirt.data.screening.sample import Sample, centred
from bayesirt.errors import listing

_MOST_SEARCHED = 500  # with more columns, only the sum of all the others is tried
_SUSPECTS, _TRIES = 5, 4  # of each kind
_LOADING = 0.9  # that of a very steep item, with a = 3.5: chance is reckoned for such items
_MARGIN = 4.0  # the log of the odds against chance, beyond the number of sets to choose from
_LEAST_SHARE = 0.01  # of the columns. Fewer, such as a question and its parts, cannot bend a scale


class _Set(NamedTuple):
    """Columns to add up, each with its sign, and the log of how many such sets there are."""

    members: Ints
    signs: Floats
    choices: float


def determined(sample: Sample) -> Iterator[tuple[int, str]]:
    """Yield the columns that follow from others, each with words for how."""
    values, size = sample.values, len(sample.items)
    usable = sample.distinct > 1
    search = _Search(centred(values)) if size <= _MOST_SEARCHED else None
    for target in _suspects(sample, search, usable):
        usable[target] = False
        others = np.flatnonzero(usable)
        if not len(others):
            return
        sets = [_Set(others, np.ones(len(others)), 0)]
        sets += search.sets(target, others) if search else []
        sets.sort(key=lambda each: len(each.members))
        least = next((each.members for each in sets if _follows(values, target, each)), None)
        if least is None:
            usable[target] = True
        elif len(least) + 1 >= _LEAST_SHARE * size:
            yield target, _in_words(sample, target, least)


class _Search:
    """Picks likely sets by the columns' covariances."""

    def __init__(self, gaps: Floats) -> None:
        self.products = gaps.T @ gaps
        self.norms = np.sqrt(self.products.diagonal()) + 1e-9
        self.correlations = self.products / np.outer(self.norms, self.norms)
        ridge = 1e-3 + 0.1 * (len(gaps) < 1.2 * len(self.norms))
        self.precision = np.linalg.inv(self.correlations + ridge * np.eye(len(self.norms)))

    def sets(self, target: int, others: Ints) -> Iterator[_Set]:
        """Yield runs of neighbours, and the columns that weigh most in a regression."""
        size = len(others)
        weights = -self.precision[target, others] / self.norms[others]
        for signs in (np.ones(size), np.where(self.products[target, others] < 0, -1.0, 1.0)):
            for run in self._best_runs(target, others, signs):
                choices = np.log(size) * min(len(others[run]), 2) + np.any(signs[run] < 0)
                yield _Set(others[run], signs[run], choices)
        order = np.argsort(-np.abs(weights))
        signs = np.where(weights < 0, -1.0, 1.0)[order]
        for run in self._best_runs(target, others[order], signs):
            count = run.stop - run.start
            choices = gammaln(size + 1) - gammaln(count + 1) - gammaln(size - count + 1)
            yield _Set(
                others[order][run], signs[run], choices + np.log(size) + np.any(signs[run] < 0)
            )

    def _best_runs(self, target: int, order: Ints, signs: Floats) -> list[slice]:
        block = self.products[np.ix_(order, order)] * np.outer(signs, signs)
        inner = np.pad(block.cumsum(axis=0).cumsum(axis=1), (1, 0))
        outer = np.pad(np.cumsum(self.products[target, order] * signs), (1, 0))
        variance = inner.diagonal()[:, None] + inner.diagonal() - 2 * inner
        fit = np.triu(outer - outer[:, None]) / np.sqrt(np.maximum(variance, 1e-9))
        likely = np.flatnonzero(fit > 0.6 * self.norms[target])
        best = likely[np.argsort(-fit.flat[likely])[:_TRIES]]
        return [slice(*divmod(int(at), len(fit))) for at in best]


def _suspects(sample: Sample, search: _Search | None, eligible: Bools) -> list[int]:
    """Return the columns to try. Of a sum and its parts, or of two copies, the culprit is first."""
    position = np.arange(len(eligible))
    strains = [sample.distinct, position, -position]
    if search:
        closest = np.abs(search.correlations - np.eye(len(position))).max(axis=0)
        strains += [search.precision.diagonal(), closest.round(9)]
    among = position[eligible]
    chosen = {
        at for each in strains for at in among[np.argsort(each[among], kind="stable")][-_SUSPECTS:]
    }
    return sorted(chosen, key=lambda at: (-sample.distinct[at], -at))


def _follows(values: Floats, target: int, terms: _Set) -> bool:
    """Tell whether the target rises with the sum or the mean, more strictly than chance allows."""
    parts = values[:, terms.members] * terms.signs
    given = np.sum(~np.isnan(parts), axis=1)
    total, complete = np.nansum(parts, axis=1), given == len(terms.members)
    ways = [(total, complete)]
    if not complete.all():
        ways += [(total, given > 0), (total / np.maximum(given, 1), given > 0)]
    for predictor, known in ways:
        known = known & ~np.isnan(values[:, target])
        order = np.lexsort((values[known, target], predictor[known].round(9)))
        x, y = predictor[known].round(9)[order], values[known, target][order]
        steps = np.diff(y)
        if np.all((steps == 0) | ((steps > 0) & (np.diff(x) > 0))) and steps.any():
            needed = _MARGIN + terms.choices + np.log(values.shape[1])
            if _surprise(x, y, len(terms.members)) > needed:
                return True
    return False


def _surprise(x: Floats, y: Floats, terms: int) -> float:
    """Return minus the log of the chance that a steep item orders persons just as a sum does."""
    reliability = terms * _LOADING**2 / (1 + (terms - 1) * _LOADING**2)
    correlation = _LOADING * np.sqrt(reliability)
    centre = correlation * ndtri((np.arange(len(y)) + 0.5) / len(y))
    low, high = (ndtri(np.searchsorted(y, y, side) / len(y)) for side in ("left", "right"))
    spread = np.sqrt(1 - correlation**2)
    chance = ndtr((high - centre) / spread) - ndtr((low - centre) / spread)
    _, tie, sizes = np.unique(x, return_inverse=True, return_counts=True)
    return float(-sizes @ np.log(np.bincount(tie, chance) / sizes))


def _in_words(sample: Sample, target: int, members: Ints) -> str:
    names = listing((sample.items[at] for at in np.sort(members)), 6)
    if len(members) == 1:
        return f"is a copy or a recoding of {names}"
    parts, own = sample.values[:, members], sample.values[:, target]
    if np.all((np.nansum(parts, axis=1) == own) | np.isnan(own)):
        return f"is the sum of {names}"
    return f"follows from the sum or mean of {names}"
