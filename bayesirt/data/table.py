"""Turn a file, a DataFrame or an array into named columns of raw cells."""

from __future__ import annotations

import csv
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.codes import label_of
from bayesirt.data.cells import facts_of, is_arrow_text
from bayesirt.data.delimited import SAMPLE_ROWS, read_delimited
from bayesirt.data.header import find_header
from bayesirt.data.limits import within_limit
from bayesirt.errors import InputError, listing, whole_number

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}


@dataclass(frozen=True)
class Table:
    """Named columns of cells, and where they came from.

    Attributes
    ----------
    frame : DataFrame
        A column with no heading is named by the empty string.
    origin : str
        The file's name, for messages.
    line_of : callable
        Maps a position in `frame` to the row number that the user sees.
    named : bool
        Whether the source named its columns.
    typed : bool
        Whether the source says which columns are numbers, as text files and sheets do not.
    """

    frame: pd.DataFrame
    origin: str
    line_of: Callable[[int], int]
    named: bool = True
    typed: bool = True

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return list(self.frame.columns)

    def column(self, name: object, option: str) -> pd.Series:
        """Return the column that an option names."""
        exact = [label_of(name)] if label_of(name) in self.frame else []
        found = exact or [
            each for each in self.names if each.casefold() == label_of(name).casefold()
        ]
        if len(found) != 1:
            raise InputError(
                f"{option} names the column {name!r}, which {self.origin} lacks. "
                f"Its columns are {listing(self.names)}."
            )
        return self.frame[found[0]]

    def values(self, names: Iterable[str]) -> pd.DataFrame:
        """Return columns as numbers or text, with rows numbered from 0."""
        if self.typed:
            return self.frame[list(names)].reset_index(drop=True)
        columns = {name: facts_of(self.frame[name]) for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self.frame)))

    def place(self, row: int) -> str:
        """Say where a row is, for a message."""
        return f"row {self.line_of(row)} of {self.origin}"


def read_table(
    source: Any,
    *,
    header: bool | None = None,
    sheet: str | int | None = None,
    skip_rows: int | Iterable[int] = (),
    encoding: str | None = None,
) -> Table:
    """Read any supported source. The options are those of `read_responses`."""
    if not isinstance(source, str | os.PathLike):
        return _from_memory(source, "the data")
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not isinstance(skip_rows, Iterable):
        skip_rows = range(1, whole_number("skip_rows", skip_rows, 0) + 1)
    skipped, suffix = set(skip_rows), path.suffix.lower()
    try:
        if suffix in _WORKBOOKS:
            return _from_cells(*_read_sheet(path, header, skipped, sheet), path.name)
        if suffix in _TYPED_READERS:
            return _from_memory(_TYPED_READERS[suffix](path), path.name)
        return _from_cells(*read_delimited(path, header, skipped, encoding), path.name)
    except (InputError, MemoryError):
        raise
    except csv.Error:
        raise InputError(f"{path.name} has a quotation mark that is never closed.") from None
    except Exception as error:  # each reader has error types of its own for a damaged file
        raise InputError(f"{path.name} cannot be read: {error}") from error


def _read_spss(path: Path) -> pd.DataFrame:
    try:
        return pd.read_spss(path, convert_categoricals=False)
    except ImportError:
        raise InputError(f"Reading {path.name} needs the extra bayesirt[spss].") from None


# Value labels are left aside: their codes carry the order of the categories.
_TYPED_READERS: dict[str, Callable[[Path], pd.DataFrame]] = {
    ".parquet": pd.read_parquet,
    ".pq": pd.read_parquet,
    ".dta": lambda path: pd.read_stata(path, convert_categoricals=False),
    ".sav": _read_spss,
    ".zsav": _read_spss,
}


def _read_sheet(
    path: Path, header: bool | None, skipped: set[int], sheet: str | int | None
) -> tuple[list[Any] | None, pd.DataFrame, Callable[[int], int]]:
    wanted = None if sheet is None else [sheet]
    sheets = pd.read_excel(
        path, wanted, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = {name: cells for name, cells in sheets.items() if cells.size}
    if len(filled) > 1:
        raise InputError(f"{path.name} has the sheets {listing(filled)}. Choose one with sheet=.")
    cells = next(iter(filled.values()), pd.DataFrame())
    cells = cells[~(cells.index + 1).isin(skipped)]
    first, named = find_header(cells[:SAMPLE_ROWS].to_numpy().tolist(), header, path.name)
    body = cells.iloc[first + named :]
    return cells.iloc[first].tolist() if named else None, body, lambda row: body.index[row] + 1


def _blank(column: pd.Series) -> Any:
    text = column if is_arrow_text(column) else column.map(label_of)
    return (text.str.strip() == "").to_numpy(bool)


def _blank_rows(cells: pd.DataFrame) -> int:
    """Count the blank rows at the top."""
    rows = len(cells)
    for at in cells:
        if rows and label_of(cells[at].iloc[0]):
            return 0
        filled = np.flatnonzero(~_blank(cells[at].iloc[:rows]))
        rows = filled[0] if len(filled) else rows
    return rows


def _from_cells(
    header: list[Any] | None, cells: pd.DataFrame, line_of: Callable[[int], int], origin: str
) -> Table:
    """Drop the empty rows and columns around a table, and name the columns."""
    top = _blank_rows(cells)
    if top == len(cells):
        raise InputError(f"{origin} has no rows of data.")
    last_is_filled = any(map(label_of, cells.iloc[-1]))
    bottom = len(cells) - (0 if last_is_filled else _blank_rows(cells.iloc[::-1]))
    names = [label_of(name) for name in header or ()]
    names += [""] * (cells.shape[1] - len(names))
    used = [
        at
        for at, name in enumerate(names)
        if name or label_of(cells[at].iloc[top]) or not _blank(cells[at]).all()
    ]
    if header is None:  # an inner column is an item that nobody answered
        used = list(range(used[0], used[-1] + 1))
    frame = cells.iloc[top:bottom, used].reset_index(drop=True)
    names = [names[at] for at in used] if header else [str(at) for at in range(len(used))]
    if "" in names[1:]:
        at = names.index("", 1)
        raise InputError(
            f"Column {used[at] + 1} of {origin} has no name, but has a value in row "
            f"{line_of(top + int(_blank(frame.iloc[:, at]).argmin()))}. Name it or remove it."
        )
    frame = _with_names(frame, names, origin)
    return Table(frame, origin, lambda row: line_of(top + row), header is not None, typed=False)


def _from_memory(source: Any, origin: str) -> Table:
    if isinstance(source, dict):
        source = pd.DataFrame(source)
    if not isinstance(source, pd.DataFrame):
        try:
            array = np.asanyarray(source)
        except ValueError:
            raise InputError("The rows of the data differ in length.") from None
        if array.ndim != 2:
            raise InputError(
                "Responses must be a file's path, a DataFrame or an array of persons by items, "
                f"not a {type(source).__name__} of shape {array.shape}."
            )
        within_limit("persons", array.shape[0])
        within_limit("items", array.shape[1])
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(
                array.astype(float if array.dtype.kind in "biuf" else object), np.nan
            )
        source = pd.DataFrame(array, copy=False)
    within_limit("items", source.shape[1])
    if source.empty:
        raise InputError(f"There are no rows of data in {origin}.")
    named = not source.columns.equals(pd.RangeIndex(source.shape[1]))
    # "Unnamed: 0" is what pandas calls the row names of a file that it has read.
    names = ["" if name == "Unnamed: 0" else label_of(name) for name in source.columns]
    return Table(_with_names(source, names, origin), origin, lambda row: row + 1, named)


def _with_names(frame: pd.DataFrame, names: list[str], origin: str) -> pd.DataFrame:
    columns = pd.Index(names, dtype=object)
    if columns.has_duplicates:
        twice = listing(columns[columns.duplicated()].unique())
        raise InputError(
            f"More than one column of {origin} is named {twice}. Rename or remove one."
        )
    return frame.set_axis(columns, axis="columns")
