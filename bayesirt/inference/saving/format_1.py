"""Bring a saved fit of format 1 into format 2."""

from typing import Any

import numpy as np
import xarray as xr

from bayesirt.spec.labelling import variables
from bayesirt.spec.parameters import ParameterTable


def described_as_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """Complete the description of the model. Its priors stay on a and b, where they were."""
    people, count = old["population"], len(old["population"]["groups"])
    moments, unit = np.array(people["moments"]), people["inherited_unit"]
    population = people | {
        "mean": [0] * count,
        "sd": [1] * count,
        "coefficients": [0] * len(people["terms"]),
        "shares": moments.diagonal()[:count],
        "term_moments": moments[count:],
    }
    estimated = {row["item"] for row in old["parameters"] if isinstance(row["prior"], dict)}
    return old | {
        "population": population,
        "rough": (0, 1),
        "held": [item for item in old["families"] if unit and item not in estimated],
        "inherited": unit and (0.0, unit, 0.0, unit),  # the origin was always 0
    }


def part_offsets_from_asymptotes(tree: xr.DataTree, table: ParameterTable) -> None:
    """Split the variable ``d``, which held both in a test with 4PL and GPCM2 items."""
    new = variables(table, table.free)
    if "offset" not in new:
        return
    old = variables(table, table.free, lambda row: row.name)["d"]
    for name in {"posterior", "prior", "log_prior"} & set(tree.children):
        group = tree[name].to_dataset()
        values = group["d"].values.reshape(*group["d"].shape[:2], -1)
        group = group.drop_vars(["d", *(dim for dim in old.coords if dim.endswith("_d"))])
        for part in {"d", "offset"} & new.keys():
            own = values[..., np.searchsorted(old.rows.ravel(), new[part].rows)]
            group[part] = (("chain", "draw", *new[part].coords), own)
            group = group.assign_coords(new[part].coords)
        tree[name] = group
