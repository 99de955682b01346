"""A test whose item parameters are known."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesirt.arrays import Floats, Ints, chunks
from bayesirt.errors import InputError, listing, positive_number, whole_number
from bayesirt.prob.abilities import as_numbers, over_abilities
from bayesirt.prob.curves import Curves, draw_categories
from bayesirt.prob.frames import items_from_frame, items_to_frame
from bayesirt.prob.item import Item, curves_of


class ItemBank(Mapping[str, Item]):
    """Items with known parameters, by label, and the population that answers them.

    Parameters
    ----------
    items : mapping of str to Item, or iterable of Item
        Families may be mixed. Items without labels become Q1, Q2 and so on.
    sigma : float, default 1
        The SD of ability, which is normal with mean 0.

    Examples
    --------
    >>> bank = ItemBank([Item(a=1, b=-1), Item(a=2, b=0.5, c=0.2)])
    >>> float(bank.pattern_prob([1, 0], theta=0).round(3))
    0.428
    """

    def __init__(self, items: Mapping[str, Item] | Iterable[Item], sigma: float = 1) -> None:
        if not isinstance(items, Mapping):
            items = {f"Q{number}": item for number, item in enumerate(items, start=1)}
        self._items = {str(label): item for label, item in items.items()}
        if not self._items:
            raise InputError("An ItemBank needs at least one item.")
        if len(self._items) < len(items):
            raise InputError("Two items have labels that read the same as text. Rename one.")
        if strays := [label for label, item in self.items() if not isinstance(item, Item)]:
            raise InputError(f"An ItemBank holds Item objects, which {listing(strays)} is not.")
        self.sigma = positive_number("sigma", sigma)

    @classmethod
    def from_frame(cls, table: pd.DataFrame, sigma: float | None = None) -> ItemBank:
        """Read a table of the form that `to_frame` writes.

        Parameters
        ----------
        table : DataFrame
            A row an item. Columns that are not needed may be left out.
        sigma : float, optional
            The SD of ability. By default the table's column ``sigma``, or else 1.

        Returns
        -------
        ItemBank
        """
        if sigma is None:
            stated = as_numbers("sigma", table.get("sigma", pd.Series()).dropna().unique())
            if len(stated) > 1:
                raise InputError(f"The column sigma must hold one value, not {listing(stated)}.")
            sigma = stated[0] if len(stated) else 1.0
        return cls(items_from_frame(table), sigma)

    def to_frame(self) -> pd.DataFrame:
        """Tabulate the items.

        Returns
        -------
        DataFrame
            A row an item, with the columns item, family, a, b, c, d, b1.., d1.. and D, and sigma
            if it is not 1. Parameters that a family lacks are NaN.
        """
        table = items_to_frame(self)
        return table if self.sigma == 1 else table.assign(sigma=self.sigma)

    @cached_property
    def curves(self) -> Curves:
        """The items as arrays."""
        return curves_of(list(self.values()))

    def _total(self, by_item: Callable[[Floats], Floats], theta: ArrayLike) -> Floats:
        return over_abilities(lambda at: by_item(at).sum(axis=0), theta, len(self))

    def information(self, theta: ArrayLike) -> Floats:
        """Compute the information of the whole test at each ability."""
        return self._total(self.curves.information, theta)

    def expected_score(self, theta: ArrayLike) -> Floats:
        """Compute the expected sum score at each ability: the test characteristic curve."""
        return self._total(self.curves.expected_score, theta)

    def pattern_prob(self, patterns: ArrayLike, theta: ArrayLike) -> Floats:
        """Compute the probability of whole response patterns at each ability.

        Parameters
        ----------
        patterns : array_like, Series or DataFrame
            One pattern, or a row for each, scored from 0. NaN is "not answered". Labelled
            patterns are matched to the items by label, others by position.
        theta : array_like

        Returns
        -------
        ndarray
            Of shape ``theta.shape`` for one pattern, and ``(patterns,) + theta.shape`` for many.
        """
        return self._combine(self.curves.prob, np.multiply, patterns, theta)

    def pattern_log_prob(self, patterns: ArrayLike, theta: ArrayLike) -> Floats:
        """Compute the log of `pattern_prob`, which stays finite where that underflows."""
        return self._combine(self.curves.log_prob, np.add, patterns, theta)

    def _combine(
        self, tabulate: Callable[[Floats], Floats], join: np.ufunc, patterns: ArrayLike, theta: ArrayLike
    ) -> Floats:
        rows = self._rows(patterns)

        def at(abilities: Floats) -> Floats:
            total = np.full((*rows.shape[:-1], len(abilities)), join.identity, dtype=float)
            table = np.vstack([tabulate(abilities), np.full(len(abilities), join.identity)])
            for answers in rows.T:
                join(total, table[answers], out=total)
            return total

        return over_abilities(at, theta, len(self), rows.shape[:-1])

    def _rows(self, patterns: ArrayLike) -> Ints:
        """Return the table row of each response, and -1 where there is none."""
        if isinstance(patterns, pd.Series | pd.DataFrame):
            patterns = self._in_item_order(patterns)
        if isinstance(patterns, np.ma.MaskedArray):
            patterns = patterns.astype(float).filled(np.nan)
        scores = as_numbers("A pattern", patterns)
        if scores.ndim not in (1, 2) or scores.shape[-1] != len(self):
            raise InputError(
                f"A pattern needs {len(self)} responses, one an item, but the patterns have shape "
                f"{scores.shape}. Use NaN for an item that was not answered."
            )
        answered = ~np.isnan(scores)
        wrong = (scores < 0) | (scores >= self.curves.categories) | (scores != np.round(scores))
        for row, item in np.argwhere(np.atleast_2d(wrong & answered))[:1]:
            raise InputError(
                f"Item {list(self)[item]} is scored 0 to {self.curves.categories[item] - 1}, but "
                f"pattern {row + 1} has {np.atleast_2d(scores)[row, item]:g}."
            )
        return np.where(answered, scores + self.curves.first_row[:-1], -1).astype(np.intp)

    def _in_item_order(self, patterns: pd.Series | pd.DataFrame) -> Floats:
        labels = patterns.axes[-1]
        if not isinstance(labels, pd.RangeIndex):
            labels = labels.map(str)
            if unknown := [label for label in labels if label not in self]:
                raise InputError(f"The bank has no item {listing(unknown)}.")
            axis = patterns.ndim - 1
            patterns = patterns.set_axis(labels, axis=axis).reindex(list(self), axis=axis)
        return as_numbers("A pattern", patterns.astype(object).where(patterns.notna(), np.nan))

    def simulate(
        self,
        persons: int | None = None,
        seed: int | np.random.Generator | None = None,
        *,
        theta: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Draw responses.

        Parameters
        ----------
        persons : int, optional
            How many persons to draw from the population.
        seed : int or Generator, optional
        theta : array_like, optional
            The persons' abilities, in place of `persons`.

        Returns
        -------
        DataFrame
            Persons by items, scored from 0.
        """
        rng = np.random.default_rng(seed)
        if theta is None:
            theta = rng.normal(0, self.sigma, whole_number("persons", persons))
        abilities = as_numbers("theta", theta).ravel()
        if persons not in (None, len(abilities)) or not np.isfinite(abilities).all():
            raise InputError("theta must hold one finite ability for each person.")
        scores = np.empty((len(abilities), len(self)), np.int64)
        for piece in chunks(len(abilities), 250_000 // len(self)):
            prob = self.curves.prob(abilities[piece])
            uniform = rng.random(scores[piece].shape).T
            scores[piece] = draw_categories(prob, self.curves.first_row, uniform).T
        return pd.DataFrame(scores, columns=list(self), copy=False)

    def __getitem__(self, label: str) -> Item:
        return self._items[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __eq__(self, other: object) -> bool:
        same_items = isinstance(other, ItemBank) and list(self.items()) == list(other.items())
        return same_items and self.sigma == getattr(other, "sigma", None)

    def __repr__(self) -> str:
        table = items_to_frame(self).dropna(axis="columns", how="all")
        text = table.to_string(index=False, na_rep="", float_format="{:.3f}".format, max_rows=60)
        return f"ItemBank of {len(self)} items, ability Normal(0, {self.sigma:.4g})\n{text}"
