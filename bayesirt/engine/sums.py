"""Add up, for each person, the rows of a table that their responses pick."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from bayesirt.arrays import Ints, chunks
from bayesirt.data.responses import Responses

_DENSE = 0.04  # the share of filled cells above which a dense product is the faster


def as_matrix(values: Any, columns: Ints, start: Ints, width: int) -> Any:
    """Return a row a person, dense or sparse, whichever multiplies faster."""
    matrix = sparse.csr_array((values, columns, start), shape=(len(start) - 1, width))
    return matrix.toarray() if len(values) > _DENSE * (len(start) - 1) * width else matrix


def choices(data: Responses, points: int) -> Iterator[tuple[slice, Any]]:
    """Yield runs of persons, each with a matrix of ones at the categories that they chose.

    The runs are short enough for their product with a table of `points` columns to stay in cache.
    """
    rows = int(data.first_row[-1])
    width = max(points, min(rows, int(len(data.score) / len(data) / _DENSE)))
    for piece in chunks(len(data), max(200_000 // width, 64)):
        start = data.start[piece.start : piece.stop + 1]
        picked = data.rows(slice(start[0], start[-1]))
        yield (
            piece,
            as_matrix(np.ones(len(picked)), picked, (start - start[0]).astype(np.int32), rows),
        )
