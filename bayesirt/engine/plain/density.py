"""The compiled posterior density of a setup, as Python functions."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from bayesirt.arrays import Floats, Ints
from bayesirt.data.responses import Responses
from bayesirt.engine.kernels.simd import WIDTH, aligned_zeros
from bayesirt.engine.kernels.sweep import GRADIENT
from bayesirt.engine.likelihood import NO_POSTERIORS, Grid, workspace
from bayesirt.engine.patterns import Patterns
from bayesirt.engine.plain.explicit import explicit_workspace
from bayesirt.engine.plain.kernels.callback import (
    CONSTRAIN,
    blank_description,
    describe,
    log_density,
)
from bayesirt.engine.plain.kernels.records import CELL, POSITION, TASK, Model
from bayesirt.engine.plain.layout import Layout
from bayesirt.spec.parameters import ParameterTable

_C_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_uint64, *[ctypes.c_void_p] * 4)


class Whitening(NamedTuple):
    """A linear map under which the posterior near `origin` is about a standard normal.

    Attributes
    ----------
    origin : ndarray, shape (coordinates,)
    blocks : record array
        The cells of a block-diagonal matrix, which scales each item alone.
    directions : ndarray, shape (k, coordinates)
        Orthonormal directions in which the items move together.
    scales : ndarray, shape (k,)
    """

    origin: Floats
    blocks: Any
    directions: Floats
    scales: Floats

    @classmethod
    def plain(cls, origin: Floats) -> Whitening:
        """Return the whitening that only moves the origin."""
        blocks = np.ones(len(origin), CELL)
        blocks["row"] = blocks["column"] = np.arange(len(origin))
        return cls(origin, blocks, np.zeros((0, len(origin))), np.zeros(0))

    @property
    def matrix(self) -> Any:
        """The blocks as a sparse matrix."""
        return sparse.csc_array((self.blocks["value"], (self.blocks["row"], self.blocks["column"])))

    def whitened(self, position: Floats) -> Floats:
        """Return the x that stands for a position."""
        if position is self.origin:
            return np.zeros(len(position))
        x: Floats = spsolve(self.matrix, position - self.origin)
        return x + self.directions.T @ ((1 / self.scales - 1) * (self.directions @ x))


@dataclass(frozen=True, eq=False)
class Target:
    """A model and its compressed data, on a grid.

    If `explicit` holds the responses, each person has a pattern and an ability coordinate
    of their own, and the grid is not used.
    """

    table: ParameterTable
    layout: Layout
    patterns: Patterns
    grid: Grid
    explicit: Responses | None = None


class Density:
    """The log posterior in a whitening. It has its own scratch space, so each thread needs one.

    Parameters
    ----------
    target : Target
    whitening : Whitening, optional
        By default the plain coordinates.
    jacobian : float, default 1
        The weight of the log Jacobian: 1 for sampling, and toward 0 for the mode.
    """

    def __init__(
        self, target: Target, whitening: Whitening | None = None, jacobian: float = 1.0
    ) -> None:
        layout, table = target.layout, target.table
        shapes = table.curves(np.zeros(len(layout.rows)))
        self.layout, self.size, self.rough = layout, layout.size, table.rough
        rungs, groups = target.grid.ladder(), len(table.layout.groups)
        self.address = log_density(explicit=target.explicit is not None).address
        self.description = blank_description(len(rungs))
        if target.explicit is None:
            works = [workspace(target.patterns, grid, shapes, groups) for grid in rungs]
        else:
            works = [explicit_workspace(target.explicit, target.patterns.members, shapes, groups)]
        shared = ("items", "steps", "groups", "coefficients", "covariates", "by_pattern")
        self._works = [work._replace(**{n: getattr(works[0], n) for n in shared}) for work in works]
        self._rows, self._signs = layout.rows.copy(), table.signs
        self._settings = np.array([GRADIENT, jacobian, *(grid.steepest for grid in rungs)], float)
        self._x, self._gradient, self._value = np.zeros(self.size), np.zeros(self.size), np.zeros(1)
        arrays = (self._x, self._gradient, self._value, self.description)
        self._call = partial(
            _C_SIGNATURE(self.address), self.size, *(a.ctypes.data for a in arrays)
        )
        self.use(whitening or Whitening.plain(np.zeros(self.size)))

    def use(self, whitening: Whitening) -> None:
        """Change to another whitening."""
        padded = -(-self.size // WIDTH) * WIDTH
        directions = aligned_zeros(len(whitening.scales), padded)
        directions[:, : self.size] = whitening.directions
        self._model = Model(
            self._rows, self.layout.spans.copy(), self.layout.takers, whitening.origin, whitening.blocks,
            directions, whitening.scales - 1, aligned_zeros(3, padded), self._settings, NO_POSTERIORS,
        )  # fmt: skip
        for rung, work in enumerate(self._works):
            describe(self.description, rung, (self._model, work))

    def hold(self, rows: Ints, values: Floats) -> None:
        """Give fixed rows other values."""
        self._rows["value"][rows] = values

    def _run(self, x: Floats, task: int) -> None:
        self._x[:], self._settings[TASK] = x, task
        self._call()
        self._settings[TASK] = GRADIENT  # what a sampler that holds the address expects

    def __call__(self, x: Floats, task: int = GRADIENT) -> tuple[float, Floats]:
        """Return the log density and its gradient."""
        self._run(x, task)
        return float(self._value[0]), self._gradient.copy()

    def values(self, x: Floats) -> Floats:
        """Return the value of each row of the parameter table."""
        self._run(x, CONSTRAIN)
        return self._rows["value"] * self._signs  # type: ignore[no-any-return]

    def values_at(self, position: Floats) -> Floats:
        """Change to the plain whitening at a position, and return the `values` there."""
        self.use(Whitening.plain(position))
        return self.values(np.zeros(self.size))

    def position(self, x: Floats) -> Floats:
        """Return the plain coordinates."""
        self._run(x, CONSTRAIN)
        return self._model.vectors[POSITION, : self.size].copy()
