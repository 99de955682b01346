"""A distribution over increasing vectors, whose draws obey the order as its density does."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

_CANDIDATES = 500


def increasing(
    name: str,
    components: Callable[..., list[Any]],
    inputs: list[Any],
    *,
    exchangeable: bool,
    bounds: tuple[float, float],
    start: Any,
    dims: tuple[str, ...] | None,
) -> Any:
    """Declare independent components, restricted to be in increasing order.

    Parameters
    ----------
    name : str
    components : callable
        Maps a shape, and then `inputs`, to a distribution for each place in the vector.
    inputs : list
        The components' parameters, each with a value for each vector.
    exchangeable : bool
        Whether the components are alike, so that sorting a draw is exact. If not, the first of
        many candidates that is in order is taken.
    bounds : tuple of float
    start : ndarray, shape (vectors, places)
        A point that is in order.
    dims : tuple of str or None
    """
    count = len(start)

    def draw(*given: Any) -> Any:
        shape = (1 if exchangeable else _CANDIDATES, count)
        candidates = pt.stack(components(shape, *given[:-1]), axis=-1)
        in_order = pt.all(candidates[..., 1:] > candidates[..., :-1], axis=-1)
        return pt.sort(candidates[pt.argmax(in_order, axis=0), np.arange(count)], axis=-1)

    def logp(value: Any, *given: Any) -> Any:
        each = [pm.logp(part, value[..., k]) for k, part in enumerate(components((count,), *given))]
        return pt.where(pt.all(value[..., 1:] > value[..., :-1], axis=-1), sum(each), -np.inf)

    lower, upper = (bound if np.isfinite(bound) else None for bound in bounds)
    transform = transforms.ordered
    if (lower, upper) != (None, None):
        # An interval with only an upper bound would reverse the order.
        transform = transforms.Chain(
            [transforms.Interval(-1e3 if lower is None else lower, upper), transform]
        )
    return pm.CustomDist(
        name,
        *inputs,
        dist=draw,
        logp=logp,
        support_point=lambda *given: pt.as_tensor(start),
        signature=",".join(["()"] * len(inputs)) + "->(k)",
        default_transform=transform,
        dims=dims,
    )
