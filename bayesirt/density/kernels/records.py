"""The arrays that the compiled density reads and writes."""

from typing import Any, NamedTuple

from bayesirt.arrays import Floats
from bayesirt.quadrature.kernels.records import numba_type, record

FIXED, DERIVED = -1, -2  # slots of rows that have no coordinate of their own

# A row of the parameter table: its coordinate, its prior's kernel, and its current state.
ROW = record(
    "slot shape link centre spread",
    "lower upper log_x log_1mx linear inverse location scale nu unit value d_value level rate bend",
)
# An item's rows start at `first`: a, c, d, `locations` values of b, then `offsets` offsets.
# `pivot` is -1 unless the values of b are free and must stay in order.
SPAN = record("first locations offsets pivot", "D above_c below_d")
CELL = record("row column", "value")

WHITE, POSITION, D_POSITION = range(3)  # rows of `Model.vectors`
TASK, JACOBIAN, STEEPEST = range(3)  # `Model.settings`; the last has an entry for each grid


class Model(NamedTuple):
    """The parameter table, and the linear map from whitened to plain coordinates.

    The position is ``origin + blocks @ (x + directions.T @ (stretches * (directions @ x)))``.
    """

    rows: Any
    spans: Any
    origin: Floats
    blocks: Any
    directions: Floats
    stretches: Floats
    vectors: Floats
    settings: Floats
    no_posteriors: Floats


MODEL_TYPE = numba_type(
    Model, [ROW, SPAN, float, CELL, (float, 2), float, (float, 2), float, (float, 2)]
)
