"""The log posterior as a C function, which nutpie calls with no Python in between."""

import math
from functools import cache
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from bayesirt.engine.kernels.compiling import c_function, entry, inner
from bayesirt.engine.kernels.records import WORK_TYPE, Work
from bayesirt.engine.kernels.sweep import evaluate
from bayesirt.engine.plain.kernels.explicit import evaluate_explicit
from bayesirt.engine.plain.kernels.posterior import pull_back, set_parameters
from bayesirt.engine.plain.kernels.records import (
    D_POSITION,
    JACOBIAN,
    MODEL_TYPE,
    POSITION,
    STEEPEST,
    TASK,
    Model,
)

CONSTRAIN = -1  # a task beside those of `evaluate`: write the parameters' values, and stop
NOT_FINITE = 4  # the code by which nutpie knows a divergence from a failure

_STATE = types.Tuple([MODEL_TYPE, WORK_TYPE])


def _pointer(context: Any, builder: Any, address: Any, rung: Any) -> Any:
    return builder.gep(builder.bitcast(address, context.get_data_type(_STATE).as_pointer()), [rung])


@intrinsic  # type: ignore[untyped-decorator]
def _load(typing: Any, address: Any, rung: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.unpack_value(builder, _STATE, _pointer(context, builder, *given))

    return _STATE(types.voidptr, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def _store(typing: Any, memory: Any, rung: Any, state: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        address = context.make_array(memory)(context, builder, given[0]).data
        context.pack_value(builder, _STATE, given[2], _pointer(context, builder, address, given[1]))
        return context.get_dummy_value()

    return types.none(memory, types.int64, _STATE), build


@entry
def describe(memory: Any, rung: int, state: Any) -> None:
    """Write where the arrays of a model and of one grid lie. The caller keeps them alive."""
    _store(memory, rung, state)


def blank_description(rungs: int) -> Any:
    """Return memory for `describe`: an array's description takes nine words at most."""
    return np.zeros(rungs * 9 * (len(MODEL_TYPE) + len(WORK_TYPE)), np.int64)


@inner
def _finish(
    size: int,
    gradient: Any,
    value: Any,
    model: Model,
    work: Work,
    log_likelihood: float,
    log_jacobian: float,
) -> int:
    jacobian = model.settings[JACOBIAN]
    value[0] = check = (
        log_likelihood + pull_back(gradient, jacobian, model, work) + jacobian * log_jacobian
    )
    for at in range(size):
        check += gradient[at]
    return 0 if math.isfinite(check) else NOT_FINITE


def _marginal(size: int, x: Any, gradient: Any, value: Any, description: Any) -> int:
    model, work = _load(description, 0)
    task, log_jacobian, rung = int(model.settings[TASK]), set_parameters(x, model, work), 0
    if task == CONSTRAIN:
        return 0
    for j in range(len(work.items)):
        while abs(work.items[j].slope) > model.settings[STEEPEST + rung]:
            rung += 1
    log_likelihood = evaluate(_load(description, rung)[1], task, model.no_posteriors)
    return _finish(size, gradient, value, model, work, log_likelihood, log_jacobian)


def _explicit(size: int, x: Any, gradient: Any, value: Any, description: Any) -> int:
    model, work = _load(description, 0)
    log_jacobian, first = set_parameters(x, model, work), len(model.origin) - len(work.patterns)
    if model.settings[TASK] == CONSTRAIN:
        return 0
    log_likelihood = evaluate_explicit(
        work, model.vectors[POSITION, first:], model.vectors[D_POSITION, first:]
    )
    return _finish(size, gradient, value, model, work, log_likelihood, log_jacobian)


@cache
def log_density(*, explicit: bool) -> Any:
    """Return the C function ``(size, x, gradient, value, description) -> status``."""
    floats = types.CPointer(numba.float64)
    signature = types.int64(types.uint64, floats, floats, floats, types.voidptr)
    return c_function(_explicit if explicit else _marginal, signature)
