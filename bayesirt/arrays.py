"""Names for array types, and index arithmetic for ragged arrays."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]


def offsets(lengths: ArrayLike) -> Ints:
    """Return where runs of the given lengths start when laid end to end, then the total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Return the ranges ``start:start + length``, laid end to end."""
    first = offsets(lengths)
    return np.repeat(starts - first[:-1], lengths) + np.arange(first[-1])


def chunks(total: int, size: int) -> Iterator[slice]:
    """Cut ``0:total`` into slices of `size`, or of one if `size` is smaller."""
    size = max(size, 1)
    return (slice(start, min(start + size, total)) for start in range(0, total, size))
