"""Sample hierarchical variables in coordinates that have no funnel.

A variable whose scale is another variable makes one: centred, where the data say little about it,
and non-centred, where they say much. So however it was written, it is sampled as z, in

    value = (pull + location / scale**2) / precision + z / sqrt(precision)
    precision = information + 1 / scale**2

If the data were normal about ``pull / information``, with that information, z would be standard
normal at any scale. The two are inputs, which the search tunes for each number. Any values give the
same posterior.
"""

from typing import Any, NamedTuple

import pytensor.tensor as pt
from pymc.distributions import transforms
from pytensor.graph import ancestors
from pytensor.scalar import Mul
from pytensor.tensor.elemwise import DimShuffle

from bayesirt.models.expressions import random_inputs, shape_of

# Distributions that end in a location and a scale, with the transform under which they do.
_BELLS = {
    **dict.fromkeys(["NormalRV", "StudentTRV", "CauchyRV", "LaplaceRV", "LogisticRV"]),
    "LogNormalRV": transforms.log,
    "LogitNormal": transforms.logodds,
}
_ROUGH_INFORMATION = 10.0


class Bell(NamedTuple):
    """A variable's location and scale, and the `factor` that it is multiplied by if non-centred."""

    location: Any
    scale: Any
    factor: Any

    def at(self, z: Any, information: Any, pull: Any) -> tuple[Any, Any, list[Any]]:
        """Return the variable, the log Jacobian, and its centred value, location and scale."""
        location, scale = (
            pt.broadcast_to(part, z.shape)
            for part in (self.location * self.factor, self.scale * abs(self.factor))
        )
        precision = information + scale**-2
        value = (pull + location / scale**2) / precision + z / pt.sqrt(precision)
        log_jacobian = -pt.sum(pt.log(precision) / 2 + pt.log(abs(self.factor)))
        return value / self.factor, log_jacobian, [value, location, scale]

    def summed_out(self, value: Any) -> Any:
        """Return about what keeps the joint mode of a centred variable from a scale of zero."""
        return -pt.sum(pt.log(_ROUGH_INFORMATION + self.scale**-2) + 0 * value) / 2


def bells_of(model: Any, used_by: list[Any]) -> dict[Any, Bell]:
    """Return the free variables that have a variable scale, or are multiplied by one."""
    found = {}
    with model:
        products = [
            [
                each.owner.inputs[0]
                if each.owner and isinstance(each.owner.op, DimShuffle)
                else each
                for each in node.inputs
            ]
            for node in (each.owner for each in ancestors(used_by) if each.owner)
            if isinstance(getattr(node.op, "scalar_op", None), Mul) and len(node.inputs) == 2
        ]
        for variable in model.free_RVs:
            kind, transform = type(variable.owner.op).__name__, model.rvs_to_transforms[variable]
            if kind not in _BELLS or type(transform) is not type(_BELLS[kind]):
                continue
            location, scale = variable.owner.op.dist_params(variable.owner)[-2:]
            factors = [pair[pair[0] is variable] for pair in products if variable in pair]
            if random_inputs(scale):
                found[variable] = Bell(location, scale, pt.ones(()))
            elif (
                transform is None
                and variable.ndim
                and len(factors) == 1
                and _is_spread(model, factors[0])
            ):
                found[variable] = Bell(location, scale, factors[0])
    return found


def _is_spread(model: Any, factor: Any) -> bool:
    """Tell whether a factor is one free variable that is above zero."""
    return shape_of(factor) == () and isinstance(
        model.rvs_to_transforms.get(factor), type(transforms.log)
    )
