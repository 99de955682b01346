"""Find the table in a sheet of untyped cells, such as a workbook's or a text file's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.codes import label_of
from bayesirt.data.reading.cells import blank
from bayesirt.data.reading.table import Table
from bayesirt.errors import InputError


def table_in(
    header: list[Any] | None, cells: pd.DataFrame, line_of: Callable[[int], int], origin: str
) -> Table:
    """Drop the empty rows and columns around the cells below a header, and name the columns."""
    top = _blank_rows(cells)
    if top == len(cells):
        raise InputError(f"{origin} has no rows of data.")
    last_is_filled = any(map(label_of, cells.iloc[-1]))
    bottom = len(cells) - (0 if last_is_filled else _blank_rows(cells.iloc[::-1]))
    names = [label_of(name) for name in header or ()]
    names += [""] * (cells.shape[1] - len(names))
    used = [
        at
        for at, (name, first) in enumerate(zip(names, cells.iloc[top], strict=True))
        if name or label_of(first) or not blank(cells[at]).all()
    ]
    if header is None:  # an inner column is an item that nobody answered
        used = list(range(used[0], used[-1] + 1))
    frame = cells.iloc[top:bottom, used].reset_index(drop=True)
    names = [names[at] for at in used] if header else [str(at) for at in range(len(used))]
    if "" in names[1:]:
        at = names.index("", 1)
        raise InputError(
            f"Column {used[at] + 1} of {origin} has no name, but has a value in row "
            f"{line_of(top + int(blank(frame.iloc[:, at]).argmin()))}. Name it or remove it."
        )
    table = Table(frame, origin, lambda row: line_of(top + row), header is not None, typed=False)
    return table.with_names(names)


def _blank_rows(cells: pd.DataFrame) -> int:
    """Count the blank rows at the top."""
    rows = len(cells)
    for at in cells:
        if not rows or label_of(cells[at].iloc[0]):
            return 0
        filled = np.flatnonzero(~blank(cells[at].iloc[:rows]))
        rows = filled[0] if len(filled) else rows
    return rows
