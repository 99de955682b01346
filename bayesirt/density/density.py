"""The compiled posterior density of a problem, as Python functions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayesirt.arrays import Floats
from bayesirt.density.kernels.posterior import CONSTRAIN, log_density
from bayesirt.density.kernels.records import CELL, POSITION, Model
from bayesirt.density.layout import Layout
from bayesirt.priors.parameters import ParameterTable
from bayesirt.quadrature.kernels.compiling import bound_to
from bayesirt.quadrature.kernels.lanes import WIDTH, aligned_zeros
from bayesirt.quadrature.kernels.sweep import GRADIENT
from bayesirt.quadrature.likelihood import NO_POSTERIORS, Grid, workspace
from bayesirt.quadrature.patterns import Patterns


class Frame(NamedTuple):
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
    def plain(cls, origin: Floats) -> Frame:
        """Return the frame that only moves the origin."""
        blocks = np.ones(len(origin), CELL)
        blocks["row"] = blocks["column"] = np.arange(len(origin))
        return cls(origin, blocks, np.zeros((0, len(origin))), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Posterior:
    """A model and its compressed data, on a grid."""

    table: ParameterTable
    layout: Layout
    patterns: Patterns
    grid: Grid


class Density:
    """The log posterior in a frame. It has its own scratch space, so each thread needs one.

    Parameters
    ----------
    posterior : Posterior
    frame : Frame
    jacobian : float, default 1
        The weight of the log Jacobian: 1 for sampling, and toward 0 for the mode.
    """

    def __init__(self, posterior: Posterior, frame: Frame, jacobian: float = 1.0) -> None:
        layout, table = posterior.layout, posterior.table
        shapes = table.curves(np.zeros(len(layout.rows)))
        self.layout, self.size, self.jacobian = layout, layout.size, float(jacobian)
        self._work = workspace(posterior.patterns, posterior.grid, shapes, len(table.layout.groups))
        self._rows = layout.rows.copy()
        self.use(frame)
        example = np.zeros(self.size)
        self._call = bound_to(log_density, example, example, GRADIENT, 1.0, self._model, self._work, NO_POSTERIORS)

    def use(self, frame: Frame) -> None:
        """Change to another frame."""
        padded = -(-self.size // WIDTH) * WIDTH
        directions = aligned_zeros(len(frame.scales), padded)
        directions[:, : self.size] = frame.directions
        spans, vectors = self.layout.spans.copy(), aligned_zeros(3, padded)
        self._model = Model(self._rows, spans, frame.origin, frame.blocks, directions, frame.scales - 1, vectors)

    def __call__(self, x: Floats, task: int = GRADIENT) -> tuple[float, Floats]:
        """Return the log density and its gradient."""
        gradient = np.empty(self.size)
        return self._call(x, gradient, task, self.jacobian, self._model, self._work, NO_POSTERIORS), gradient

    def values(self, x: Floats) -> Floats:
        """Return the value of each row of the parameter table."""
        self(x, CONSTRAIN)
        return self._rows["value"].copy()  # type: ignore[no-any-return]

    def position(self, x: Floats) -> Floats:
        """Return the plain coordinates."""
        self(x, CONSTRAIN)
        return self._model.vectors[POSITION, : self.size].copy()
