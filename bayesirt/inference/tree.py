"""A fit's draws as an ArviZ tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayesirt.arrays import Floats
from bayesirt.spec.labelling import variables
from bayesirt.spec.parameters import ParameterTable

SAMPLE = ("chain", "draw")


def labelled_draws(table: ParameterTable, values: Floats) -> xr.Dataset:
    """Label values of the free parameters that are shaped (chain, draw, parameter)."""
    coords: dict[str, Any] = dict(zip(SAMPLE, map(np.arange, values.shape), strict=False))
    arrays = {}
    for name, variable in variables(table, table.free).items():
        arrays[name] = ((*SAMPLE, *variable.coords), values[..., table.column[variable.rows]])
        coords |= variable.coords
    return xr.Dataset(arrays, coords)


def draws_tree(table: ParameterTable, values: Floats, statistics: Mapping[str, Any]) -> xr.DataTree:
    """Return the groups ``posterior`` and ``sample_stats``."""
    posterior = labelled_draws(table, values)
    record = {name: (SAMPLE, each) for name, each in statistics.items()}
    sample_stats = xr.Dataset(record, {name: posterior[name] for name in SAMPLE})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": sample_stats})
