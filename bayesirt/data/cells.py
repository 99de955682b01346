"""What a cell says, whatever type or spelling it arrives in."""

import math
import re
import unicodedata
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.arrays import Ints

type Code = float | str  # a number, or text in lower case

_ABSENT = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "#null!", "."}
_TRUTH = {"true": 1.0, "false": 0.0}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?")


def label_of(cell: Any) -> str:
    """Return a cell as a name: trimmed text, with 7.0 as 7 and an absent value as nothing."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell).strip()
    if isinstance(cell, bytes):
        return label_of(cell.decode(errors="replace"))
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return str(cell)


def code_of(cell: Any) -> Code | None:
    """Return a cell as a response, so that 1, "1,0" and TRUE are equal. None is no response."""
    if isinstance(cell, Real | np.bool_) and math.isfinite(cell):
        return float(cell)
    text = " ".join(label_of(cell).casefold().split())
    if text in _ABSENT:
        return None
    number = text.replace("\N{MINUS SIGN}", "-")
    return float(number.replace(",", ".")) if _NUMBER.fullmatch(number) else _TRUTH.get(text, text)


def shown(code: Code | None) -> str:
    """Return a code as it stands in a message."""
    return f"{code:.15g}" if isinstance(code, float) else repr(code)


def distinct(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Return each cell's position in a list of distinct cells, with -1 for NaN, and that list."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    try:
        positions, cells = pd.factorize(column)
    except TypeError:  # lists in cells, which are then refused as text
        positions, cells = pd.factorize(column.map(label_of))
    return positions.astype(np.min_scalar_type(-len(cells) - 1)), cells.tolist()


def labels_of(column: pd.Series) -> pd.Index:
    """Return a column as labels. They are integers only if that loses nothing: 007 stays text."""
    if column.dtype.kind in "iu" and not column.hasnans:
        return pd.Index(column.to_numpy())
    if not isinstance(column.dtype, pd.StringDtype):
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
