"""Read Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from bayesirt.data.reading.header import find_header
from bayesirt.data.reading.sheets import table_in
from bayesirt.data.reading.table import FEW_ROWS, Table
from bayesirt.errors import InputError, listing, option

SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ERROR_OR_BARE_FORMULA = re.compile(rb"""t=["']e["']|(?:</f>|<f[^>]*/>)\s*(?!\s|<v[^>/]*>[^<])""")


def read_workbook(
    path: Path, header: bool | None, skipped: Collection[int], sheet: str | int | None
) -> Table:
    """Read the one sheet that is filled, or that is asked for."""
    wanted = None if sheet is None else [sheet]
    sheets = pd.read_excel(
        path, wanted, header=None, dtype=object, na_filter=False, engine="calamine"
    )
    filled = {name: cells for name, cells in sheets.items() if cells.size}
    if len(filled) > 1:
        raise InputError(
            f"{path.name} has the sheets {listing(filled)}. Choose one with {option('sheet')}.",
            "sheet",
        )
    name, cells = next(iter(filled.items()), (0, pd.DataFrame()))
    if hidden := _hidden_cells(path, name):
        rows, columns = (max(each) + 1 for each in zip(cells.shape, *hidden, strict=True))
        cells = cells.reindex(index=range(rows), columns=range(columns), fill_value="")
        cells = cells.astype(object)
        for place, text in hidden.items():
            cells.iat[place] = text
    cells = cells[~(cells.index + 1).isin(skipped)]
    first, named = find_header(cells[:FEW_ROWS].to_numpy().tolist(), header, path.name)
    body = cells.iloc[first + named :]
    names = cells.iloc[first].tolist() if named else None
    return table_in(names, body, lambda row: int(body.index[row]) + 1, path.name)


def _hidden_cells(path: Path, sheet: str | int) -> dict[tuple[int, int], str]:
    """Return the errors, and the formulas with no stored value, which calamine reads as empty."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return {}
    with zipfile.ZipFile(path) as book:  # openpyxl is ten times slower, so look first
        parts = (book.read(name) for name in book.namelist() if "worksheets/" in name)
        if not any(map(_ERROR_OR_BARE_FORMULA.search, parts)):
            return {}
    formulas = {
        place: str(cell.value)
        for place, cell in _cells(path, sheet, values=False)
        if cell.data_type == "f"
    }
    return {
        place: cell.value or formulas[place]
        for place, cell in _cells(path, sheet, values=True)
        if cell.data_type == "e"
        or (place in formulas and (cell.value, cell.data_type) == (None, "n"))
    }


def _cells(path: Path, sheet: str | int, *, values: bool) -> Iterator[tuple[tuple[int, int], Any]]:
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=values)) as book:
        page = book[sheet] if isinstance(sheet, str) else book.worksheets[sheet]
        page.reset_dimensions()  # some programs state them wrongly
        for row, cells in enumerate(page.rows):
            yield from (((row, column), cell) for column, cell in enumerate(cells))
