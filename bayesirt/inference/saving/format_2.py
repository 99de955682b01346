"""Read what formats 1 and 2 stored in another way, or did not store."""

import json
from typing import Any

import numpy as np

CURVES_OF_FORMAT_2 = ("slope", "steps", "c", "d")  # of the anchors' draws
_SECTOR = bytes(512)


def column_of_format_2(name: str, group: Any) -> Any:
    """Return labels or a person variable: numbers, or positions in a list of texts."""
    if f"{name}_texts" not in group:
        return group[name].values
    return np.array([*json.loads(group[f"{name}_texts"].item()), None], object)[group[name].values]


def require_no_holes(tree: Any) -> None:
    """With no checksum, look for the zeros that an interrupted copy leaves among the draws."""
    if any(_SECTOR in draws.values.tobytes() for draws in tree["posterior"].data_vars.values()):
        raise ValueError("The draws hold a run of zeros.")
