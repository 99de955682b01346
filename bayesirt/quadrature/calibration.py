"""Draws of item parameters and of the population: what scores, checks and plots start from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from bayesirt.arrays import Ints
from bayesirt.data.coding import Coding
from bayesirt.data.matching import match_responses
from bayesirt.data.options import Names, select
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError
from bayesirt.prob.bank import ItemBank
from bayesirt.prob.curves import Curves
from bayesirt.prob.item import Item
from bayesirt.prob.population import Population
from bayesirt.quadrature.grids import find_windows
from bayesirt.quadrature.likelihood import Grid, Likelihood
from bayesirt.quadrature.patterns import Patterns


@dataclass(frozen=True, eq=False)
class Calibration:
    """Items and their population, with a leading axis of draws. Known parameters are one draw.

    Attributes
    ----------
    codings : mapping of str to Coding
        The items, in order.
    curves : Curves
    population : Population
    data : Responses or None
        What was fitted.
    left_out : tuple of str
        Other items of the same test.
    coded : bool
        Whether the codings come from data, as against only counting categories.
    """

    codings: Mapping[str, Coding]
    curves: Curves
    population: Population
    data: Responses | None = None
    left_out: tuple[str, ...] = ()
    coded: bool = True

    @property
    def items(self) -> list[str]:
        """The items' labels."""
        return list(self.codings)

    @property
    def draws(self) -> int:
        """The number of draws."""
        return len(self.curves.slope)

    def pick(self, draws: Ints | slice) -> Calibration:
        """Keep some draws."""
        return replace(self, curves=self.curves.draw(draws), population=self.population.draw(draws))

    def thinned(self, most: int) -> Calibration:
        """Keep at most this many draws, evenly spread over the chains."""
        return self if self.draws <= most else self.pick(np.arange(most) * self.draws // most)

    def averaged(self) -> Calibration:
        """Replace the draws by their mean."""

        def means(holder: Any, *names: str) -> Any:
            return replace(
                holder, **{name: getattr(holder, name).mean(axis=0)[None] for name in names}
            )

        curves = means(self.curves, "slope", "steps", "c", "d")
        return replace(
            self, curves=curves, population=means(self.population, "mean", "sd", "coefficients")
        )

    def pooled(self) -> Calibration:
        """Put everyone in one population."""
        return replace(self, population=self.population.pooled())

    def form(self, items: Names | None) -> Calibration:
        """Keep some items."""
        if items is None:
            return self
        codings = {item: self.codings[item] for item in select(items, self.items, "items=")}
        position = {item: at for at, item in enumerate(self.codings)}
        return replace(
            self,
            codings=codings,
            curves=self.curves.subset(np.array([position[item] for item in codings])),
            data=None if self.data is None else self.data.with_items(codings),
            left_out=(*self.left_out, *(item for item in self.codings if item not in codings)),
        )

    def likelihood(self, patterns: Patterns, grid: Grid) -> Likelihood:
        """Return the likelihood at these draws. In a long test, each pattern gets a window."""
        if grid.chunks > 16 and self.draws > 20:
            # The draws that shift and stretch the scale most, and half as much again on each side.
            moves = (self.curves.steps.mean(axis=1), self.curves.slope.mean(axis=1))
            ends = self.pick(np.array([0, *np.argmin(moves, axis=1), *np.argmax(moves, axis=1)]))
            windows = find_windows(patterns, grid, ends.curves, ends.population, 1e-10)
            windows = windows + (np.diff(windows) + 1) // 2 * [-1, 1]
            grid = grid._replace(windows=windows.clip(0, grid.chunks))
        return Likelihood(patterns, grid, self.curves, self.population)

    def responses(self, data: Any = None, id: str | None = None) -> Responses:
        """Return new data matched to the items, or by default the data that was fitted."""
        if data is not None and data is not self.data:
            return match_responses(data, self.codings, saved=self.coded, spare=self.left_out, id=id)
        if self.data is None:
            raise InputError("Known parameters hold no responses, so give the data too.")
        return self.data


class Calibrated(Protocol):
    """A Fit, as the layers below it see one."""

    @property
    def calibration(self) -> Calibration:
        """The draws."""


type Source = Calibrated | ItemBank | Item


def calibration_of(source: Source) -> Calibration:
    """Return the draws of a Fit, or the one draw of known parameters."""
    if isinstance(source, Item):
        source = ItemBank({source.family: source})
    if isinstance(source, ItemBank):
        coded = source.codings is not None
        codings = source.codings or {
            label: Coding.plain(item.categories) for label, item in source.items()
        }
        return Calibration(
            codings, source.curves.draw(None), source.ability.draw(None), coded=coded
        )
    if not hasattr(source, "calibration"):
        raise InputError(f"Expected a Fit or an ItemBank, not a {type(source).__name__}.")
    return source.calibration
