"""Read sources that know their columns' types: tables in memory, and files of other programs."""

import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.io.stata import StataMissingValue  # type: ignore[attr-defined]

from bayesirt.codes import Code, code_of, label_of
from bayesirt.data.limits import within_limit
from bayesirt.data.reading.delimited import read_text
from bayesirt.data.reading.table import Table
from bayesirt.errors import InputError
from bayesirt.frames import as_pandas


def from_memory(source: Any, origin: str = "the data") -> Table:
    """Read a DataFrame of any library, a dict of columns or an array."""
    source = as_pandas(source)
    frame = source if isinstance(source, pd.DataFrame) else _as_frame(source)
    if frame.empty:
        raise InputError(f"There are no rows of data in {origin}.")
    within_limit("items", frame.shape[1])
    named = not frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    # "Unnamed: 0" is what pandas calls the row names of a file that it has read.
    names = ["" if name == "Unnamed: 0" else label_of(name) for name in frame.columns]
    scored = bool(frame.attrs.get("scored"))
    bare = pd.DataFrame(frame, copy=False)  # pandas would copy its attrs for every column
    return Table(bare, origin, lambda row: row + 1, named, scored=scored).with_names(names)


def _as_frame(source: Any) -> pd.DataFrame:
    try:
        if isinstance(source, dict):
            return pd.DataFrame(source)
        array = np.asanyarray(source)
    except ValueError:
        raise InputError(
            "The data must have rows, or columns, of one length. "
            "For one person, give a list for each item."
        ) from None
    if array.ndim != 2:
        raise InputError(
            "A table must be a file's path, a DataFrame or an array of rows by columns, "
            f"not a {type(source).__name__} of shape {array.shape}.",
            "data",
        )
    within_limit("persons", array.shape[0])
    within_limit("items", array.shape[1])
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    return pd.DataFrame(array, copy=False)


def _spss(path: Path) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise InputError(f"Reading {path.name} needs the extra bayesirt[spss].") from None
    frame, about = pyreadstat.read_sav(str(path), user_missing=True)
    table, missing = from_memory(frame, path.name), dict[str, tuple[Code, ...]]()
    for name, ranges in about.missing_ranges.items():
        cells = [cell for cell in table.column(name).cells if label_of(cell)]
        inside = (cell for cell in cells if any(r["lo"] <= cell <= r["hi"] for r in ranges))
        missing[name] = tuple(code for code in map(code_of, inside) if code is not None)
    return replace(table, missing=missing)


def _stata(path: Path) -> Table:
    frame = pd.read_stata(path, convert_categoricals=False, convert_missing=True)
    missing = {}
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        marks = {str(cell) for cell in frame[name] if isinstance(cell, StataMissingValue)}
        if marks:  # "." is an empty cell, and ".a" to ".z" say why there is no answer
            frame[name] = frame[name].map(_stata_cell)
            missing[name] = tuple(sorted(marks - {"."}))
    return replace(from_memory(frame, path.name), missing=missing)


def _stata_cell(cell: Any) -> Any:
    if not isinstance(cell, StataMissingValue):
        return cell
    return np.nan if str(cell) == "." else str(cell)


def _json_lines(path: Path) -> Table:
    """Read an object a line. One inside it, such as py-irt's responses, holds the items."""
    text = io.StringIO(read_text(path), newline=None)
    frame = pd.read_json(text, lines=True, dtype=False, convert_axes=False)
    nested = [name for name in frame if any(isinstance(cell, dict) for cell in frame[name])]
    if not nested:
        return from_memory(frame, path.name)
    holder = "responses" if "responses" in nested else nested[0]
    answers = pd.DataFrame([each if isinstance(each, dict) else {} for each in frame[holder]])
    others = frame.drop(columns=nested)
    table = from_memory(pd.concat([others, answers], axis="columns"), path.name)
    return replace(table, not_questions=tuple(table.names[: others.shape[1]]))


# Value labels are left aside: their codes carry the order of the categories.
READERS: dict[str, Callable[[Path], Table]] = {
    **dict.fromkeys(
        [".parquet", ".pq"], lambda path: from_memory(pd.read_parquet(path), path.name)
    ),
    **dict.fromkeys(
        [".feather", ".arrow"], lambda path: from_memory(pd.read_feather(path), path.name)
    ),
    **dict.fromkeys([".jsonl", ".jsonlines", ".ndjson"], _json_lines),
    **dict.fromkeys([".sav", ".zsav"], _spss),
    ".dta": _stata,
}
