"""Read a PyMC model: find its responses, and give the user's variables rows in the table."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pytensor.compile import SharedVariable

from bayesirt.arrays import Floats
from bayesirt.errors import InputError, listing
from bayesirt.inference.tree import SAMPLE
from bayesirt.models.expressions import in_words, shape_of
from bayesirt.models.guide import Guide
from bayesirt.spec.labelling import variables
from bayesirt.spec.parameters import ParameterTable
from bayesirt.spec.rows import Parameter

_MOST_ROWS = 5000  # of one variable in the summary


class Own(NamedTuple):
    """A variable of the user's, with the labels along each of its dimensions."""

    tensor: Any
    coords: dict[str, list[Any]]

    @property
    def shape(self) -> list[int]:
        """The length of each dimension."""
        return [len(labels) for labels in self.coords.values()]


class Inspected(NamedTuple):
    """A model's parts.

    Attributes
    ----------
    model : pymc.Model
    guide : Guide
        Its table ends with a row for each number in `tabled`.
    responses, values, theta : tensors
        The observed variable; the value of each other row; and any explicit abilities.
    tabled, others : list of Own
        The user's variables. Those about persons, `theta` first, are kept out of the table, so
        that no summary or report shows them.
    """

    model: pm.Model
    guide: Guide
    responses: Any
    values: Any
    theta: Any | None
    tabled: list[Own]
    others: list[Own]

    def labelled(self, draws: Floats) -> xr.Dataset:
        """Label draws of the `others`, which lie end to end."""
        parts = np.split(draws, np.cumsum([int(np.prod(own.shape)) for own in self.others]), axis=2)
        arrays = {
            own.tensor.name: ((*SAMPLE, *own.coords), part.reshape(*part.shape[:2], *own.shape))
            for own, part in zip(self.others, parts, strict=False)
        }
        return xr.Dataset(arrays, {k: v for own in self.others for k, v in own.coords.items()})


def inspected(model: pm.Model) -> Inspected:
    """Take a model apart, and refuse one that NUTS cannot sample."""
    found = [each for each in model.observed_RVs if hasattr(each.owner.op, "observed")]
    if len(found) != 1:
        raise InputError(
            f"A model needs one call of irt.models.responses, and this has {len(found)}. "
            "For items of several families, give it a mapping.",
            "data",
        )
    if discrete := [each.name for each in model.free_RVs if each.dtype.startswith(("int", "bool"))]:
        raise InputError(
            f"NUTS cannot sample the discrete {listing(discrete)}. Sum it out.", "data"
        )
    node = found[0].owner
    (guide, declared), (values, *theta) = node.op.observed, node.op.dist_params(node)
    table, persons = _with_current_data(model, guide.setup.table, declared), len(guide.setup.data)
    taken = {k: v for each in variables(table, table.free).values() for k, v in each.coords.items()}
    theta = [each for each in model.free_RVs if theta and each.name == model.name_for("theta")]
    tabled, others = list[Own](), list[Own]()
    for tensor in dict.fromkeys([*theta, *model.free_RVs, *model.deterministics]):
        if tensor.name not in declared:
            own = Own(tensor, _coords(model, tensor, taken))
            about_persons = any(len(v) == persons and k != "item" for k, v in own.coords.items())
            (others if about_persons or np.prod(own.shape) > _MOST_ROWS else tabled).append(own)
    with model:
        rows = [
            Parameter(own.tensor.name, formula, level=", ".join(map(str, labels)), own=True)
            for own, formula in ((own, in_words(own.tensor)) for own in tabled)
            for labels in product(*own.coords.values())
        ]
    table = replace(
        table, rows=(*table.rows, *rows), own_coords={own.tensor.name: own.coords for own in tabled}
    )
    guide = guide._replace(setup=replace(guide.setup, table=table))
    return Inspected(
        model, guide, found[0], values.ravel(), theta[0] if theta else None, tabled, others
    )


def _with_current_data(
    model: pm.Model, table: ParameterTable, declared: frozenset[str]
) -> ParameterTable:
    """Take up fixed parameters that ``pm.set_data`` has changed."""
    rows = list(table.rows)
    for name, variable in variables(table, table.reported).items():
        if name in declared and isinstance(model[name], SharedVariable):
            for at, value in zip(variable.rows.flat, model[name].get_value().flat, strict=True):
                rows[at] = rows[at] if rows[at].free else rows[at]._replace(prior=float(value))
    return replace(table, rows=tuple(rows))


def _coords(model: pm.Model, tensor: Any, taken: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Return a variable's labels. A dimension whose name has other labels already is renamed."""
    shape, coords = shape_of(tensor), dict[str, list[Any]]()
    dims = model.named_vars_to_dims.get(tensor.name) or [None] * len(shape)
    for axis, (dim, size) in enumerate(zip(dims, shape, strict=True)):
        given = pd.Index(model.coords.get(dim) or range(size), tupleize_cols=False).tolist()
        labels = [each if isinstance(each, int | float) else str(each) for each in given]
        apart = dim is None or dim in coords or taken.get(dim, labels) != labels
        coords[f"{tensor.name}_dim_{axis}" if apart else dim] = labels
    return coords
