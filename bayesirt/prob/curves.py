"""Evaluate the formulas for many items, and many draws of their parameters, at once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from bayesirt.arrays import Floats, Ints, chunks, offsets, spans
from bayesirt.prob.formulas import ASYMPTOTIC, FORMULAS
from bayesirt.prob.logged import Logged

type Evaluate = Callable[[int, Sequence[Any], Any, Any], list[Any]]

TINY = float(np.finfo(float).tiny)


def _logistic_pair(logits: Sequence[Floats]) -> tuple[list[Floats], list[Floats]]:
    odds_against = [np.exp(-z) for z in logits]
    up = [1 / (1 + odds) for odds in odds_against]
    return up, [odds * passing for odds, passing in zip(odds_against, up, strict=True)]


def _apply(formula: int, up: list[Any], down: list[Any], c: Any, d: Any) -> list[Any]:
    prob: list[Any] = [None] * (len(up) + 1)
    FORMULAS[formula].prob(len(up), up, down, c, d, prob)
    return prob


def category_probs(formula: int, logits: Sequence[Floats], c: Any, d: Any) -> list[Floats]:
    """Return each category's probability, given each step's logit."""
    try:
        with np.errstate(invalid="raise", over="ignore", under="ignore"):
            return _apply(formula, *_logistic_pair(logits), c, d)
    except FloatingPointError:  # the odds overflow, or every category underflows
        return [np.exp(log) for log in category_log_probs(formula, logits, c, d)]


def answer_prob(formula: int, logits: Sequence[Floats], c: Any, d: Any, score: int) -> Floats:
    """Return one category's probability, which for a binary item rests on one curve of the two."""
    if formula != ASYMPTOTIC:
        return category_probs(formula, logits, c, d)[score]
    with np.errstate(over="ignore", under="ignore"):
        curve = 1 / (1 + np.exp(-logits[0] if score else logits[0]))
        up, down = (curve, 0.0) if score else (0.0, curve)
        return np.asarray(_apply(formula, [up], [down], c, d)[score])


def category_log_probs(
    formula: int, logits: Sequence[Any], c: Any, d: Any, xp: ModuleType = np
) -> list[Any]:
    """Return each category's log probability, in NumPy or in PyTensor."""
    with np.errstate(divide="ignore", invalid="ignore"):
        up = [Logged.logistic(z, xp) for z in logits]
        down = [Logged.logistic(-z, xp) for z in logits]
        return [prob.log for prob in _apply(formula, up, down, c, d)]


def category_rates(formula: int, logits: Sequence[Floats], c: Any, d: Any) -> list[Floats]:
    """Return the derivative of each category's probability as all the logits rise together."""
    m = len(logits)
    up, down = _logistic_pair([np.maximum(z, -708.0) for z in logits])  # past it, up is 0
    prob = category_probs(formula, logits, c, d)
    rates = []
    for category in np.eye(m + 1):
        gradient: list[Any] = [None] * (m + 2)
        FORMULAS[formula].pullback(m, up, down, c, d, prob, category, gradient)
        rates.append(sum(gradient[1:m], gradient[0]))
    return rates


@dataclass(frozen=True, eq=False)
class Curves:
    """The items of a test as arrays, with no trace of their families but the formula.

    Results are tables with a row for each category of each item, item after item, and a column
    for each ability. Parameters may have a leading axis of draws, which the tables then share.

    Attributes
    ----------
    formula, categories : ndarray of int, shape (items,)
    slope : ndarray, shape (..., items)
        ``D a``.
    steps : ndarray, shape (..., total steps)
        Where each step's logit is zero, item after item.
    c, d : ndarray, shape (..., items)
        The lower and upper asymptotes.
    """

    formula: Ints
    categories: Ints
    slope: Floats
    steps: Floats
    c: Floats
    d: Floats

    @cached_property
    def first_row(self) -> Ints:
        """The row of each item's category 0, then the number of rows."""
        return offsets(self.categories)

    @cached_property
    def first_step(self) -> Ints:
        """The position in `steps` of each item's first step, then the number of steps."""
        return offsets(self.categories - 1)

    @cached_property
    def row_item(self) -> Ints:
        """The item to which each row belongs."""
        return np.repeat(np.arange(len(self.categories)), self.categories)

    @property
    def locations(self) -> Floats:
        """The mean of each item's steps."""
        totals = np.add.reduceat(self.steps, self.first_step[:-1], axis=-1)
        return np.asarray(totals / (self.categories - 1))

    @cached_property
    def step_item(self) -> Ints:
        """The item to which each step belongs."""
        return np.repeat(np.arange(len(self.categories)), self.categories - 1)

    @cached_property
    def row_score(self) -> Ints:
        """The category that each row stands for."""
        return np.arange(self.first_row[-1]) - self.first_row[self.row_item]

    def draw(self, index: int | slice | Ints | None) -> Curves:
        """Pick from the leading axis of draws, or add that axis with None."""
        slope, steps, c, d = (part[index] for part in (self.slope, self.steps, self.c, self.d))
        return replace(self, slope=slope, steps=steps, c=c, d=d)

    def subset(self, items: Ints) -> Curves:
        """Pick items by position."""
        steps = self.steps[..., spans(self.first_step[items], self.categories[items] - 1)]
        slope, c, d = (part[..., items] for part in (self.slope, self.c, self.d))
        return Curves(self.formula[items], self.categories[items], slope, steps, c, d)

    def replaced(self, items: Ints, by: Curves) -> Curves:
        """Put other parameters in the place of some items'."""
        slope, steps, c, d = (np.array(part) for part in (self.slope, self.steps, self.c, self.d))
        slope[..., items], c[..., items], d[..., items] = by.slope, by.c, by.d
        steps[..., spans(self.first_step[items], by.categories - 1)] = by.steps
        return replace(self, slope=slope, steps=steps, c=c, d=d)

    def averaged(self) -> Curves:
        """Return the curves of the draws' mean slopes, intercepts and asymptotes.

        Where a slope may be near zero, a step has so long a tail that its own mean says nothing.
        """
        slope, c, d = (part.mean(axis=0) for part in (self.slope, self.c, self.d))
        first, moved = self.steps[0], np.zeros(self.steps.shape[1])
        for piece in chunks(len(self.slope), 1_000_000 // len(first)):
            moved += np.sum(self.slope[piece][:, self.step_item] * (self.steps[piece] - first), 0)
        total = len(self.slope) * slope[self.step_item]
        steps = first + np.divide(moved, total, out=np.zeros(len(first)), where=total != 0)
        return replace(self, slope=slope, steps=steps, c=c, d=d)

    def rough_scale(self) -> tuple[float, float]:
        """Return the items' centre and the ability that a typical logit spans, over any draws.

        The two follow the items to any origin and unit, and are about 0 and 1 on the usual scale.
        """
        steepness = np.abs(self.slope)
        if not steepness.any():
            return 0.0, 1.0
        typical = float(np.median(steepness[steepness > 0]))
        weights = np.minimum(steepness, typical)[..., self.step_item] ** 2
        return float(np.average(self.steps, weights=weights)), 1 / typical

    def rows(self, evaluate: Evaluate, theta: Any) -> Iterator[tuple[Ints, Any]]:
        """Yield row numbers with their values, evaluating items of one shape together."""
        for formula, categories in np.unique(np.c_[self.formula, self.categories], axis=0):
            items = np.flatnonzero((self.formula == formula) & (self.categories == categories))
            slope, c, d = (part[..., items][..., None] for part in (self.slope, self.c, self.d))
            logits = [
                slope * (theta - self.steps[..., self.first_step[items] + step][..., None])
                for step in range(categories - 1)
            ]
            for category, values in enumerate(evaluate(formula, logits, c, d)):
                yield self.first_row[items] + category, values

    def _table(self, evaluate: Evaluate, theta: Floats) -> Floats:
        table = np.empty((*self.slope.shape[:-1], self.first_row[-1], theta.shape[-1]))
        for rows, values in self.rows(evaluate, theta[..., None, :]):
            table[..., rows, :] = values
        return table

    def prob(self, theta: Floats) -> Floats:
        """Tabulate the category probabilities. `theta` has shape (points,) or (draws, points)."""
        return self._table(category_probs, theta)

    def log_prob(self, theta: Floats) -> Floats:
        """Tabulate the log category probabilities."""
        return self._table(category_log_probs, theta)

    def rate(self, theta: Floats) -> Floats:
        """Tabulate the derivatives of the category probabilities with respect to ability."""
        return self._table(category_rates, theta) * self.slope[..., self.row_item, None]

    def by_item(self, table: Floats) -> Floats:
        """Sum a table's rows within each item."""
        return np.add.reduceat(table, self.first_row[:-1], axis=-2)

    def information(self, theta: Floats) -> Floats:
        """Return the Fisher information of each item, with shape (..., items, points)."""
        rate = self.rate(theta)
        return self.by_item(rate * (rate / np.maximum(self.prob(theta), TINY)))

    def expected_score(self, theta: Floats) -> Floats:
        """Return the expected score on each item, with shape (..., items, points)."""
        return self.by_item(self.prob(theta) * self.row_score[:, None])


def draw_categories(prob: Floats, first_row: Ints, uniform: Floats) -> Ints:
    """Turn uniform numbers, shaped (..., items, persons), into responses from a table."""
    scores = np.zeros(uniform.shape, np.int8)
    below = np.zeros(uniform.shape)
    steps = np.diff(first_row) - 1
    for step in range(steps.max()):
        items = np.flatnonzero(steps > step)
        below[..., items, :] += prob[..., first_row[items] + step, :]
        scores[..., items, :] += uniform[..., items, :] >= below[..., items, :]
    return scores
