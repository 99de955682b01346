"""Compile a PyMC model, but for its responses, into the two functions that the engine calls.

A variable whose scale is another variable makes a funnel: centred, where the data say little about
it, and non-centred, where they say much. So it is sampled as z, in

    value = (pull + location / scale**2) / precision + z / sqrt(precision)
    precision = information + 1 / scale**2

If the data were normal about ``pull / information``, with that information, z would be standard
normal at any scale. The two are inputs, which the search tunes for each number. Any values give the
same posterior.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numba
import numpy as np
import pytensor.tensor as pt
from pymc.distributions import transforms
from pymc.pytensorf import compile as compile_graph
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, graph_inputs, graph_replace

from bayesirt.arrays import Floats, Ints, offsets
from bayesirt.engine.wired.kernels.callback import VECTOR
from bayesirt.errors import InputError
from bayesirt.models.inspecting import Inspected
from bayesirt.models.levels import find_levels, from_levels
from bayesirt.spec.parameters import ParameterTable

_ROUGH_INFORMATION = 10.0
# Distributions that end in a location and a scale, with the transform under which they do.
_BELLS = {
    **dict.fromkeys(["NormalRV", "StudentTRV", "CauchyRV", "LaplaceRV", "LogisticRV"]),
    "LogNormalRV": transforms.log,
    "LogitNormal": transforms.logodds,
}


class Function:
    """A compiled function from a vector to a vector, for Python and by its address."""

    def __init__(self, vector: Any, parts: list[Any]) -> None:
        output = pt.concatenate([pt.as_tensor(part).astype(float).ravel() for part in parts])
        self._compiled = compile_graph([vector], output, mode="NUMBA").vm.jit_fn
        # PyTensor takes its inputs as a tuple, which at machine level is its one vector.
        self._compiled.compile(signature := (numba.types.UniTuple(VECTOR, 1),))
        machine = self._compiled.overloads[signature]
        assert machine.signature.return_type[0].dtype == VECTOR.dtype
        self.address = machine.library.get_pointer_to_function(machine.fndesc.llvm_func_name)

    def __call__(self, vector: Floats) -> Floats:
        """Evaluate."""
        return np.asarray(self._compiled(vector)[0])


class Hierarchical(NamedTuple):
    """For each number that has a variable scale: its unconstrained value, location and scale."""

    value: Floats
    location: Floats
    scale: Floats


@dataclass(frozen=True, eq=False)
class Compiled:
    """A model's functions, and the layout of their vectors.

    The input is the position, the Jacobian's weight, whether this is a search, the hierarchical
    numbers' information and pull, and a derivative for each free row and explicit ability. The
    forward output is the free rows,
    the model's other variables, and the three parts of `Hierarchical`.

    Attributes
    ----------
    forward, backward : Function
    start : ndarray
        PyMC's initial point.
    variable : ndarray of int
        For each coordinate, the position of its variable among the model's free ones.
    hierarchical, abilities : ndarray of int
        The coordinates of each kind.
    free, others : int
        The lengths of those parts of the output.
    """

    forward: Function
    backward: Function
    start: Floats
    variable: Ints
    hierarchical: Ints
    abilities: Ints
    free: int
    others: int

    def inputs(self, position: Floats, settings: Floats, *, searching: bool = True) -> Floats:
        """Return an input with no derivatives. `settings` has shape (2, hierarchical)."""
        return np.concatenate(
            [position, [1, searching], *settings, np.zeros(self.free + len(self.abilities))]
        )

    def pull(self, inputs: Floats) -> Floats:
        """Return a view of an input's derivatives."""
        return inputs[len(self.start) + 2 + 2 * len(self.hierarchical) :]

    def hierarchy(self, position: Floats, settings: Floats) -> Hierarchical:
        """Evaluate the hierarchical numbers."""
        outputs = self.forward(self.inputs(position, settings))
        return Hierarchical(*outputs[self.free + self.others :].reshape(3, -1))


def _location_and_scale(model: Any, variable: Any) -> list[Any]:
    """Return those of a variable whose scale is estimated, or else nothing."""
    node, kind = variable.owner, type(variable.owner.op).__name__
    transform = model.rvs_to_transforms[variable]
    if kind not in _BELLS or type(transform) is not type(_BELLS[kind]):
        return []
    location, scale = node.op.dist_params(node)[-2:]
    return [location, scale] if set(ancestors([scale])) & set(model.free_RVs) else []


def _own_coordinates(
    model: Any, first: Ints, bells: list[list[Any]], table: ParameterTable
) -> dict[int, Any]:
    """Return the coordinate and the transform of each row that is simply a free variable's number.

    A funnel is worse than a ridge, so that leaves out the hierarchical ones, but for pooled
    priors, whose spreads keep away from zero.
    """
    found: dict[int, Any] = {}
    for each, start, stop, bell in zip(model.free_RVs, first, first[1:], bells, strict=False):
        rows = getattr(each.tag, "rows", None)
        if (
            rows is not None
            and len(rows) == stop - start
            and (not bell or table.rows[rows[0]].spread >= 0)
        ):
            found |= {
                row: (start + k, model.rvs_to_transforms[each])
                for k, row in enumerate(rows.tolist())
            }
    return found


def compiled(parts: Inspected, *, for_mode: bool) -> Compiled:
    """Compile. Only `for_mode` does the Jacobian's weight count, since that takes longer."""
    model, table = parts.model, parts.guide.setup.table
    if not model.free_RVs:
        raise InputError("Every parameter is fixed, so there is nothing to estimate.")
    point = model.initial_point(random_seed=0)
    starts = [point[model.rvs_to_values[each].name] for each in model.free_RVs]
    first = offsets(np.array([each.size for each in starts]))
    size, variable = int(first[-1]), np.repeat(np.arange(len(starts)), np.diff(first))
    bells = [_location_and_scale(model, each) for each in model.free_RVs]
    levels = find_levels(table, {} if for_mode else _own_coordinates(model, first, bells, table))
    centred = np.isin(np.arange(len(bells)), variable[np.concatenate(levels[:3])])
    hierarchical = np.flatnonzero((np.array(list(map(bool, bells))) & ~centred)[variable])
    abilities = np.flatnonzero(np.array([each is parts.theta for each in model.free_RVs])[variable])
    vector = pt.dvector(
        shape=(size + 2 + 2 * len(hierarchical) + len(table.free) + len(abilities),)
    )
    weight, searching, settings = vector[size], vector[size + 1], vector[size + 2 :]

    terms = [each for each in (*model.basic_RVs, *model.potentials) if each is not parts.responses]
    log_density = model.logp(terms)
    if for_mode:
        log_density = weight * log_density + (1 - weight) * model.logp(terms, jacobian=False)
    ours = np.array([at for at in table.free if not table.rows[at].own], int)
    shown = [parts.values[ours], *(own.tensor for own in (*parts.tabled, *parts.others))]
    wanted = iter(model.replace_rvs_by_values([*shown, *(each for bell in bells for each in bell)]))
    shown = [next(wanted) for _ in shown]

    position, log_jacobian = from_levels(vector[:size], levels, table.D)
    values: dict[Any, Any] = {}
    hierarchy: list[list[Any]] = []
    for each, start, at, bell, stays in zip(
        model.free_RVs, starts, first, bells, centred, strict=False
    ):
        value = position[at : at + start.size].reshape(start.shape)
        if bell:  # a model lists a variable after those that it depends on
            pair = _substituted([next(wanted), next(wanted)], values)
            location, scale = (pt.broadcast_to(part, start.shape) for part in pair)
        if bell and stays:  # its joint mode lies at a scale of 0, so the search sums it out roughly
            log_jacobian -= searching * pt.log(_ROUGH_INFORMATION + scale**-2).sum() / 2
        elif bell:
            own = int(np.searchsorted(hierarchical, at))
            information, pull = (
                settings[k : k + start.size].reshape(start.shape)
                for k in (own, own + len(hierarchical))
            )
            precision = information + scale**-2
            value = (pull + location / scale**2) / precision + value / pt.sqrt(precision)
            log_jacobian -= pt.log(precision).sum() / 2
            hierarchy.append([value, location, scale])
        placeholder = model.rvs_to_values[each]
        values[placeholder] = pt.specify_shape(value, start.shape).astype(placeholder.dtype)
    log_density, *shown = _substituted([log_density, *shown], values)

    pull = settings[2 * len(hierarchical) :]
    total = pt.sum(shown[0] * pull[: len(ours)])
    if parts.theta is not None:
        total += pt.sum(shown[1 + len(parts.tabled)] * pull[len(table.free) :])
    log_density, total = rewrite_pregrad([log_density + log_jacobian, total])
    gradient = pt.grad(log_density + total, vector, disconnected_inputs="ignore")[:size]
    return Compiled(
        Function(vector, [*shown, *(each[k] for k in range(3) for each in hierarchy)]),
        Function(vector, [log_density, gradient]),
        np.concatenate([each.ravel() for each in starts]).astype(float),
        variable, hierarchical, abilities, len(table.free),
        sum(int(np.prod(own.shape)) for own in parts.others),
    )  # fmt: skip


def _substituted(graphs: list[Any], values: dict[Any, Any]) -> list[Any]:
    """Put expressions in the place of PyMC's value variables, and constants in that of its data."""
    data = [each for each in graph_inputs(graphs) if isinstance(each, SharedVariable)]
    frozen = {each: pt.constant(each.get_value(), dtype=each.dtype) for each in data}
    return list(graph_replace(graphs, values | frozen, strict=False))
