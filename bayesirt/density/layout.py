"""Give each free parameter a coordinate, and find a first position from the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayesirt.arrays import Floats, Ints
from bayesirt.density.kernels.records import DERIVED, FIXED, ROW, SPAN
from bayesirt.priors.distributions import Kernel
from bayesirt.priors.parameters import D_ASYMPTOTE, FIRST_B, A, C
from bayesirt.priors.problem import Problem
from bayesirt.prob.formulas import GRADED, PARTIAL_CREDIT

SHARED, ABILITY = -1, -2


@dataclass(frozen=True, eq=False)
class Layout:
    """The parameter table as the records that compiled code reads.

    Attributes
    ----------
    rows, spans : record arrays
    block : ndarray of int
        For each coordinate, the item whose curvature it shares, or SHARED, or ABILITY.
    """

    rows: Any
    spans: Any
    block: Ints

    @property
    def size(self) -> int:
        """The number of coordinates."""
        return len(self.block)

    def with_spreads_held(self) -> Layout:
        """Tighten the priors of pooled spreads, so that the items shrink one by a quarter at most.

        The joint mode lies where a spread is near zero and the items are alike. The posterior's
        mass does not, and a frame made there is useless for sampling.
        """
        rows = self.rows.copy()
        spreads, members = np.unique(rows["spread"][rows["spread"] >= 0], return_counts=True)
        rows["scale"][spreads] = np.minimum(rows["scale"][spreads], 0.5 / np.sqrt(members))
        return replace(self, rows=rows)


def lay_out(problem: Problem) -> Layout:
    """Translate the parameter table."""
    table = problem.table
    spans = np.zeros(len(table.items), SPAN)
    spans["first"], spans["D"] = table.first[:-1], table.item_D
    spans["offsets"] = table.has_offsets * (table.categories - 1)
    spans["locations"] = np.diff(table.first) - FIRST_B - spans["offsets"]
    for span, kind, counts in zip(spans, table.kinds, problem.data.counts, strict=True):
        ordered = kind.formula == GRADED and table.rows[span["first"] + FIRST_B].free
        span["pivot"] = (
            np.abs(np.cumsum(counts)[:-1] - counts.sum() / 2).argmin() if ordered else -1
        )

    rows = np.zeros(len(table.rows), ROW)
    for name, column in zip(
        Kernel._fields, zip(*(row.kernel for row in table.rows), strict=True), strict=True
    ):
        rows[name] = column
    rows["centre"], rows["spread"] = np.array([(row.centre, row.spread) for row in table.rows]).T
    rows["value"], rows["slot"] = rows["lower"], FIXED
    rows["slot"][table.free] = 0
    last_offsets = table.first[1:][table.has_offsets > 0] - 1
    rows["slot"][last_offsets[rows["slot"][last_offsets] == 0]] = DERIVED
    sampled = np.flatnonzero(rows["slot"] == 0)
    rows["slot"][sampled] = np.arange(len(sampled))

    # A bounded location moves as an unbounded one does, in the middle of its range.
    width = rows["upper"] - rows["lower"]
    located = np.array([row.range[0] < 0 for row in table.rows]) & (width > 0) & (width < np.inf)
    rows["unit"] = np.divide(4, width, out=np.ones(len(rows)), where=located)
    coefficients = (
        table.first[-1] + 2 * len(table.layout.groups) + np.arange(len(table.layout.terms))
    )
    rows["unit"][coefficients] /= [term.spread for term in table.layout.terms]

    item = np.searchsorted(table.first, np.arange(len(rows)), side="right") - 1
    b = table.first[:-1] + FIRST_B
    copied = (rows["centre"][b] >= 0) & (rows["spread"][b] < 0)  # one item, as another group's
    block = np.append(np.where(copied, item[rows["centre"][b]], np.arange(len(b))), SHARED)
    return Layout(rows, spans, block[item[sampled]])


def first_position(problem: Problem, layout: Layout) -> Floats:
    """Start at typical slopes, with the levels that the items' marginal counts suggest."""
    table, rows = problem.table, layout.rows
    position = np.zeros(len(rows))
    for at, (kind, counts) in enumerate(zip(table.kinds, problem.data.counts, strict=True)):
        first, shares = table.first[at], (counts + 0.5) / (counts + 0.5).sum()
        if kind.formula == PARTIAL_CREDIT:
            levels = np.diff(np.log(shares))
        else:
            below = np.cumsum(shares)[:-1]
            levels = np.log((1 - below) / below)
        if (pivot := layout.spans["pivot"][at]) >= 0:
            levels = np.insert(np.log(-np.diff(levels)), pivot, levels[pivot])
        if table.has_offsets[at]:
            levels = np.append(levels.mean(), levels.mean() - levels)
        position[first + C], position[first + D_ASYMPTOTE] = -1.0, -1.5
        position[first + FIRST_B : table.first[at + 1]] = levels
    scales = np.array([row.range == (0, np.inf) or row.name.startswith("a_") for row in table.rows])
    typical = np.ones(len(rows))
    typical[table.first[:-1] + A] /= table.item_D
    inside = scales & (rows["lower"] < typical) & (typical < rows["upper"])
    above, below = (typical - rows["lower"])[inside], (rows["upper"] - typical)[inside]
    position[inside] = np.log(above / np.where(below < np.inf, below, 1))
    return position.compress(rows["slot"] >= 0)
