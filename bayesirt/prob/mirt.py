"""Read a row of the coefficient table of R's mirt, whose names mean other things than ours."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from bayesirt.errors import InputError, listing, option

_NAMES = re.compile(r"a\d+|ak\d+|g|u")


def is_from_mirt(columns: Iterable[str]) -> bool:
    """Tell whether a table has columns that only mirt's have."""
    names = list(columns)  # our nominal items have a1 too
    return any(map(_NAMES.fullmatch, names)) and "intercept1" not in names


def translated(cells: dict[str, Any], family: str | None) -> dict[str, Any]:
    """Return a row's filled cells under our names, with D = 1 as in mirt.

    The table is ``coef(model, simplify = TRUE)$items``, with or without ``IRTpars = TRUE``.
    """
    cells = dict(cells)
    if others := [name for name in cells if re.fullmatch(r"a([2-9]|\d\d+)", name)]:
        raise InputError(f"it has the slopes {listing(others)}, so more than one dimension.")
    if clashing := cells.keys() & ({"a", "b", "c", "D"} if "a1" in cells else {"c", "d", "D"}):
        raise InputError(f"it mixes mirt's columns with {listing(sorted(clashing))}.")
    if {"a1", "d"} <= cells.keys() and not (family or cells.keys() & {"g", "u", "family"}):
        raise InputError(
            "it has a1 and d but no g or u, as mirt's ideal-point items do, which have no "
            f"counterpart here. If it is a 2PL item, say {option('family', '2PL')}."
        )
    lower, upper = cells.pop("g", 0), cells.pop("u", 1)
    if "a1" in cells:
        slope = cells["a"] = float(cells.pop("a1"))
        scoring = [cells.pop(f"ak{k}") for k in range(len(cells)) if f"ak{k}" in cells]
        intercepts = [cells.pop(f"d{k}") for k in range(len(cells)) if f"d{k}" in cells]
        if slope == 0 or scoring != list(range(len(scoring))):
            raise InputError("a slope of 0, or a nominal item, has no counterpart here.")
        if "d" in cells:
            cells["b"] = -cells.pop("d") / slope
        elif intercepts:  # those of partial credit items are running sums, from d0
            steps = -np.asarray(np.diff(intercepts) if scoring else intercepts) / slope
            cells = (
                {"family": "GPCM" if scoring else "GRM"}
                | cells
                | {f"b{k}": b for k, b in enumerate(steps, start=1)}
            )
    if upper != 1:
        return cells | {"c": lower, "d": upper}
    return cells | {"c": lower} if lower else cells
