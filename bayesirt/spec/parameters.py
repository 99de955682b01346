"""The table of parameters, which drives the factories, the sampler, the summary and the file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from bayesirt.arrays import Bools, Floats, Ints, spans
from bayesirt.priors.defaults import STANDARD, RoughScale
from bayesirt.priors.distributions import IDENTITY, LOG, LOGIT, LogDensity
from bayesirt.priors.prior import Prior
from bayesirt.prob.curves import Curves
from bayesirt.prob.families import FAMILIES, Family
from bayesirt.prob.item import Item
from bayesirt.prob.population import Population
from bayesirt.spec.constants import D_ASYMPTOTE, FIRST_B, A, C

_RANGES = {"a": (0, inf), "sigma": (0, inf), "sd": (0, inf), "c": (0, 1), "d": (0, 1)}


class Parameter(NamedTuple):
    """One number of the model.

    Attributes
    ----------
    name : str
        a, b, c or d for an item; else mean, sigma, sd, coefficient, a_median, a_spread and so on.
    prior : Prior or float
        A float fixes the parameter.
    item : str
        Empty for a parameter of the population or of the item priors.
    step : int
        Counted from 1, for a parameter that has a value a step.
    level : str
        The group or the covariate.
    centre, spread : int
        Rows whose values take the place of the prior's location and scale, or -1.
    relative : bool
        Whether the prior is on u or t, in the terms of the item's takers, and not on the value.
    mirrored : bool
        Whether this is a negative slope, whose size has the prior.
    """

    name: str
    prior: Prior | float
    item: str = ""
    step: int = 0
    level: str = ""
    centre: int = -1
    spread: int = -1
    relative: bool = False
    mirrored: bool = False

    @property
    def free(self) -> bool:
        """Whether the parameter is estimated."""
        return isinstance(self.prior, Prior)

    @property
    def on_scale(self) -> bool:
        """Whether this is an item's slope, location or offset, as against an asymptote."""
        return bool(self.item) and (self.name in ("a", "b") or self.step > 0)

    @property
    def distribution(self) -> Prior:
        """The prior of a parameter that is free."""
        assert isinstance(self.prior, Prior)
        return self.prior

    @property
    def column(self) -> str:
        """The name in a summary: ``a``, ``b2``, ``sigma``, ``mean[Taiwan]``."""
        return f"{self.name}[{self.level}]" if self.level else f"{self.name}{self.step or ''}"

    @property
    def label(self) -> str:
        """The name in a message: ``Q3 b2``."""
        return f"{self.item} {self.column}".strip()

    @property
    def range(self) -> tuple[float, float]:
        """The values that a prior of the parameter can cover."""
        return (-inf, inf) if self.step else _RANGES.get(self.name, (-inf, inf))

    @property
    def log_density(self) -> LogDensity:
        """The prior, cut to the parameter's range. A fixed value is both of its bounds."""
        if not isinstance(self.prior, Prior):
            return LogDensity(self.prior, self.prior)
        kernel, (lower, upper) = self.prior.log_density, self.range
        if (
            self.centre >= 0 and kernel.link == IDENTITY and lower == 0
        ):  # near another row, by ratio
            kernel = kernel._replace(
                link=LOGIT if upper == 1 else LOG, log_x=-1, log_1mx=-(upper == 1)
            )
        if lower <= kernel.lower and kernel.upper <= upper:
            return kernel
        return kernel._replace(lower=max(kernel.lower, lower), upper=min(kernel.upper, upper))


@dataclass(frozen=True)
class _Completed:
    """Draws of the free rows, indexed as if the fixed rows stood among them."""

    draws: Floats
    fixed: Floats
    column: Ints

    def __getitem__(self, index: tuple[Any, Ints]) -> Floats:
        rows = index[1]
        if np.all(self.column[rows] < 0):
            return np.broadcast_to(self.fixed[rows], (len(self.draws), len(rows)))
        picked, held = self.draws.take(self.column[rows], axis=1), self.column[rows] < 0
        picked[:, held] = self.fixed[rows][held]
        return picked


@dataclass(frozen=True, eq=False)
class ParameterTable:
    """A model, stated in full.

    Attributes
    ----------
    families : mapping of str to str
        The items, in order.
    D : float
    rows : tuple of Parameter
        For each item a, c, d (at neutral values where its family lacks them), each b and any
        step offsets; then each group's mean, each group's SD, the coefficients, and last the
        parameters of pooled priors.
    layout : Population
        The groups and covariates.
    takers : ndarray, shape (items, groups + terms)
        Among those who answered each item, each group's share and each covariate's mean.
    rough : RoughScale
    """

    families: Mapping[str, str]
    D: float
    rows: tuple[Parameter, ...]
    layout: Population
    takers: Floats
    rough: RoughScale = STANDARD

    @cached_property
    def items(self) -> list[str]:
        """The items' labels."""
        return list(self.families)

    @cached_property
    def kinds(self) -> list[Family]:
        """The items' families."""
        return [FAMILIES[name] for name in self.families.values()]

    @cached_property
    def first(self) -> Ints:
        """The first row of each item, then the first row of the population."""
        starts = [at for at, row in enumerate(self.rows) if row.item and row.name == "a"]
        return np.array([*starts, sum(bool(row.item) for row in self.rows)])

    @cached_property
    def has_offsets(self) -> Ints:
        """1 for each item whose steps are ``b - d``, and 0 for the others."""
        return np.array([kind.per_step == "d" for kind in self.kinds], int)

    @cached_property
    def categories(self) -> Ints:
        """Each item's number of categories."""
        rows: Ints = np.diff(self.first)
        return rows - FIRST_B - self.has_offsets + 1

    @cached_property
    def item_D(self) -> Floats:
        """Each item's scaling constant, which is 1 in a family that has none."""
        return np.array([self.D if "D" in kind.parameters else 1.0 for kind in self.kinds])

    @cached_property
    def signs(self) -> Floats:
        """-1 for each row that is a mirrored slope, and 1 for the others."""
        return np.array([-1.0 if row.mirrored else 1.0 for row in self.rows])

    @cached_property
    def _has_upper_asymptote(self) -> bool:
        return any("d" in kind.parameters and kind.binary for kind in self.kinds)

    def variable(self, row: Parameter) -> str:
        """Return a row's name in ``idata``, where step offsets leave ``d`` to any asymptote."""
        return "offset" if row.name == "d" and row.step and self._has_upper_asymptote else row.name

    @cached_property
    def free(self) -> Ints:
        """The rows that are estimated, in the order in which they are reported."""
        owner = np.searchsorted(self.first, np.arange(len(self.rows)), side="right")
        rows = [at for at, row in enumerate(self.rows) if row.free]
        order = sorted(rows, key=lambda at: (owner[at], self.rows[at].item and self.rows[at].name))
        return np.array(order, int)

    @cached_property
    def reported(self) -> list[int]:
        """The rows that are estimated, or fixed though the item's family has them."""
        kinds = dict(zip(self.items, self.kinds, strict=True))

        def had(row: Parameter) -> bool:
            kind = kinds[row.item]
            return row.name in kind.parameters and (row.name == kind.per_step) == bool(row.step)

        return [at for at, row in enumerate(self.rows) if (had(row) if row.item else row.free)]

    @cached_property
    def free_rows(self) -> list[Parameter]:
        """The parameters that are estimated."""
        return [self.rows[at] for at in self.free]

    @cached_property
    def fixed(self) -> Floats:
        """The value of each fixed row, and 0 for each free one."""
        return np.array([0.0 if row.free else row.prior for row in self.rows], float)

    def complete(self, free_values: Floats) -> Floats:
        """Put the fixed values beside those of the free rows, along the last axis."""
        values = np.empty((*free_values.shape[:-1], len(self.rows)))
        values[...] = self.fixed
        values[..., self.free] = free_values
        return values

    @cached_property
    def column(self) -> Ints:
        """Each row's position among the free ones, or -1."""
        column = np.full(len(self.rows), -1)
        column[self.free] = np.arange(len(self.free))
        return column

    @cached_property
    def estimated(self) -> Bools:
        """Whether each item's a, c, d and first b are free, in the columns A to FIRST_B."""
        return np.asarray(self.column[self.first[:-1, None] + np.arange(FIRST_B + 1)] >= 0)

    def completed(self, draws: Floats) -> Any:
        """Return what `curves` and `population` need of `complete`, in far less memory."""
        return _Completed(draws, self.fixed, self.column)

    def curves(self, values: Floats) -> Curves:
        """Return the items, given a value for each row. NumPy and PyTensor both serve."""
        first, steps = self.first[:-1], self.categories - 1
        own = spans(first + FIRST_B + self.has_offsets, steps)
        locations = values[..., own]
        if self.has_offsets.any():
            offset = np.repeat(self.has_offsets, steps)
            shared = values[..., np.repeat(first + FIRST_B, steps)]
            locations = shared * offset + locations * (1 - 2 * offset)
        formula = np.array([kind.formula for kind in self.kinds])
        slope, c, d = (values[..., first + row] for row in (A, C, D_ASYMPTOTE))
        return Curves(formula, self.categories, slope * self.item_D, locations, c, d)

    def population(self, values: Floats) -> Population:
        """Return the population, given a value for each row."""
        mean, groups = int(self.first[-1]), len(self.layout.groups)
        sd, terms = mean + groups, mean + 2 * groups
        return replace(
            self.layout,
            mean=values[..., np.arange(mean, sd)],
            sd=values[..., np.arange(sd, terms)],
            coefficients=values[..., terms + np.arange(len(self.layout.terms))],
        )

    def items_at(self, values: Floats) -> dict[str, Item]:
        """Return the items at one value for each row."""
        items = {}
        for at, (label, kind) in enumerate(zip(self.items, self.kinds, strict=True)):
            a, c, d, *rest = values[self.first[at] : self.first[at + 1]]
            given = {"a": a, "b": rest if kind.per_step == "b" else rest[0], "c": c, "D": self.D}
            given["d"] = rest[1:] if kind.per_step == "d" else d
            items[label] = Item(kind.name, **{name: given[name] for name in kind.parameters})
        return items

    def values_of(self, curves: Curves) -> Floats:
        """Undo `curves`, for the rows of the items. Fixed offsets stay as they are."""
        first, steps = self.first[:-1], self.categories - 1
        values = np.empty((*curves.slope.shape[:-1], self.first[-1]))
        values[..., first + A] = curves.slope / self.item_D
        values[..., first + C], values[..., first + D_ASYMPTOTE] = curves.c, curves.d
        own = spans(first + FIRST_B + self.has_offsets, steps)
        values[..., own] = curves.steps
        for at in first[self.has_offsets > 0] + FIRST_B:
            offsets = slice(at + 1, self.first[np.searchsorted(self.first, at)])
            values[..., at] = np.mean(values[..., offsets] + self.fixed[offsets], axis=-1)
            values[..., offsets] = values[..., at, None] - values[..., offsets]
        return values
