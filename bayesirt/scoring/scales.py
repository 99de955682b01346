"""Reporting scales, such as mean 500 and SD 100."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayesirt.errors import positive_number, wrong
from bayesirt.prob.abilities import as_numbers
from bayesirt.prob.calibration import Reference

type Scale = Sequence[float]


def reported(
    table: pd.DataFrame,
    scale: Scale | None,
    reference: Reference,
    spreads: Sequence[str] = ("se",),
) -> pd.DataFrame:
    """Put a table of abilities on a scale. The columns in `spreads` stretch but do not shift."""
    if scale is None:
        return table
    numbers = as_numbers("scale", scale)
    if numbers.shape != (2,) or not np.isfinite(numbers).all():
        raise wrong("scale", "a mean and an SD, such as 500 and 100", scale)
    stretch = positive_number("The SD of the scale", float(numbers[1])) / reference.unit
    shift = numbers[0] - stretch * reference.origin
    return table * stretch + np.where(table.columns.isin(spreads), 0, shift)
