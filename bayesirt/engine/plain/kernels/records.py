"""The arrays that the compiled density reads and writes."""

from typing import Any, NamedTuple

from bayesirt.engine.kernels.records import CELL, numba_type, record

FIXED, DERIVED = -1, -2  # slots of rows that have no coordinate of their own

# A row of the parameter table: its coordinate, its prior, and its current state. `stated`
# is the quantity that has the prior: the value itself, or u or t if the row is `relative`.
ROW = record(
    "slot shape link relative",
    "lower upper log_x log_1mx linear inverse location scale nu middle unit "
    "value d_value stated d_stated rate bend "
    "level apart "  # of a step
    "pull "  # of a slope
    "gap inset "  # of an asymptote
    "log_value",  # of an SD
)
# An item's rows start at `first`: a, c, d, `locations` values of b, then `offsets` offsets.
# `pivot` is -1 unless the values of b are free and must stay in order. D is negative for a
# mirrored slope. The item's takers have `mean` and `sd`, of which fixed rows give the `base_`
# parts. Its coordinates are about `origin` and in `unit`, which are those if the item `follows`.
SPAN = record(
    "first locations offsets pivot relative follows",
    "D room loosening squares factor shear above_c below_d "
    "base_mean base_log_sd mean log_sd sd d_mean d_log_sd origin log_unit unit",
)


class Model(NamedTuple):
    """The parameter table. `takers` weighs the population's free rows for each item."""

    rows: Any
    spans: Any
    takers: Any


MODEL_TYPE = numba_type(Model, [ROW, SPAN, CELL])
