"""Bring tables of known forms to one form: a header, then a row a person."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesirt.codes import label_of
from bayesirt.data.limits import within_limit
from bayesirt.data.names import names_items
from bayesirt.data.reading.cells import labels_of
from bayesirt.data.reading.table import Table

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["'](.*?)["']""")


def without_qualtrics_headers(table: Table) -> Table:
    """Drop the further header rows of a Qualtrics export, of which the last marks the questions."""
    for row, cells in enumerate(table.frame[:2].to_numpy(object)):
        found = [_IMPORT_ID.match(cell) if isinstance(cell, str) else None for cell in cells]
        if 2 * sum(map(bool, found)) > len(found) and len(table) > row + 1:
            others = [
                name
                for name, match in zip(table.names, found, strict=True)
                if not match or "QID" not in match[1]
            ]
            body = table.rows(slice(row + 1, None))
            return replace(body, typed=False, not_questions=tuple(others))
    return table


def transposed(table: Table) -> Table:
    """Turn a table that has a row an item. The index, or else a column, may label them."""
    frame, first = table.frame, next(filter(names_items, table.names), table.names[0])
    cells = table.column(first)
    words = any(isinstance(code, str) and len(code) > 1 for code in cells.codes)
    labels, columns = None, np.arange(len(table.names))
    if table.indexed:
        labels = frame.index
    elif (
        not first
        or names_items(first)
        or (len(cells.cells) == len(table) and (words or len(table) > 11))
    ):
        labels, columns = pd.Index(frame[first]), np.delete(columns, table.names.index(first))
    within_limit("items", len(table))
    headings = pd.Series([table.shared.get(name, name) for name in frame.columns[columns]])
    persons = labels_of(headings).rename("person") if table.named else None
    turned = pd.DataFrame(frame.iloc[:, columns].to_numpy(object).T, persons, dtype=object)
    names = range(len(table)) if labels is None else labels
    return Table(
        turned,
        table.origin,
        lambda row: int(columns[row]) + 1,
        named=labels is not None,
        typed=False,
        transposed=True,
    ).with_names([label_of(name) for name in names])
