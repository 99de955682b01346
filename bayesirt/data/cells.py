"""Read a column of cells, whatever type it arrives in."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.arrays import Ints
from bayesirt.codes import code_of, label_of


def distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Return each cell's position in a list of distinct cells, with -1 for NaN, and that list."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    if is_arrow_text(column) and (found := _distinct_characters(column.array.__arrow_array__())):
        return found
    try:
        positions, cells = pd.factorize(column)
    except TypeError:  # lists in cells, which are then refused as text
        positions, cells = pd.factorize(column.map(label_of))
    return positions.astype(np.min_scalar_type(-len(cells) - 1)), cells.tolist()


def is_arrow_text(column: pd.Series) -> bool:
    """Tell whether a column is as a text file's are."""
    return isinstance(column.dtype, pd.ArrowDtype) and column.dtype.pyarrow_dtype == "string"


def _distinct_characters(column: Any) -> tuple[Ints, list[Any]] | None:
    """Read cells of one character at most, as most responses are, straight from their bytes."""
    parts = []
    for chunk in column.chunks:
        _, ends, letters = chunk.buffers()
        ends = np.frombuffer(ends, np.int32, len(chunk) + 1, 4 * chunk.offset)
        lengths = ends[1:] - ends[:-1]
        if chunk.null_count or lengths.max(initial=0) > 1:
            return None
        letters = np.frombuffer(letters or b"", np.uint8)[ends[0] : ends[-1]]
        if len(letters) < len(chunk):
            letters, given = np.full(len(chunk), ord(" "), np.uint8), letters
            letters[lengths > 0] = given
        parts.append(letters)
    text = b"".join(parts)
    found = bytes(letter for letter in range(128) if letter in text)
    positions = text.translate(bytes.maketrans(found, bytes(range(len(found)))))
    return np.frombuffer(positions, np.int8), list(found.decode())


def labels_of(column: pd.Series) -> pd.Index:
    """Return a column as labels. They are integers only if that loses nothing: 007 stays text."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return pd.Index(column.to_numpy())
    if not (isinstance(column.dtype, pd.StringDtype) or is_arrow_text(column)):
        positions, cells = distinct(column)
        column = pd.Series(pd.array([*map(label_of, cells), ""], "string").take(positions))
    text = column.fillna("").str.strip()
    if all(part.str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all() for part in (text[:50], text)):
        return pd.Index(text.astype("int64[pyarrow]").to_numpy(np.int64))
    return pd.Index(text.astype(str)).rename(None)


def facts_of(column: pd.Series) -> pd.Series:
    """Return a column of a text file as numbers if it holds only numbers, and else as text."""
    positions, cells = distinct(column)
    codes, labels = [code_of(cell) for cell in cells], [label_of(cell) for cell in cells]
    # A leading zero, or more digits than a float holds, marks a code and not a quantity.
    if any(isinstance(code, str) for code in codes) or any(
        re.fullmatch(r"0\d+|\d{16,}", label) for label in labels
    ):
        texts = [None if code is None else label for code, label in zip(codes, labels, strict=True)]
        return pd.Series(np.array([*texts, None], object)[positions])
    numbers = np.array([*codes, None], float)[positions]
    whole = np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53))
    return pd.Series(numbers.astype(np.int64) if whole else numbers)
