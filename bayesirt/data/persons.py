"""Find the column that identifies persons, and read their labels."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.arrays import Bools
from bayesirt.codes import code_of, label_of
from bayesirt.data.cells import labels_of
from bayesirt.data.header import ID_NAME
from bayesirt.data.table import Table
from bayesirt.errors import InputError

_ID_LIKE = re.compile(r"^id|id$", re.IGNORECASE)


def find_id(table: Table, spoken_for: Collection[str], answers_are_text: bool) -> str | None:
    """Return the column that plainly holds IDs, if there is one."""
    free = [name for name in table.names if name not in spoken_for]
    head = table.frame[:1000]

    def codes(name: str) -> list[Any]:
        return [code_of(cell) for cell in head[name] if label_of(cell)]

    def varied(name: str) -> bool:
        return len(set(codes(name))) > 0.9 * len(codes(name))

    for name in free:
        # "subject" may be a school subject, and "response" an item.
        if name.lower() == "id" or (name and ID_NAME.fullmatch(name) and varied(name)):
            return name
    for name in free:
        if _ID_LIKE.search(name) and len(head) > 11 and varied(name):
            return name
    first = table.names[0]
    if first not in free or len(table.names) == 1:
        return None
    if first == "":
        return first
    text = any(isinstance(code, str) for code in codes(first))
    fractions = any(isinstance(code, float) and not code.is_integer() for code in codes(first))
    # A few persons may all differ on an item, but a dozen do not.
    plain = len(codes(first)) > 11 or (text and not answers_are_text)
    return first if plain and (text or not fractions) and varied(first) else None


def person_labels(table: Table, id_column: str | None, answered: Bools) -> tuple[pd.Index, Bools]:
    """Return the persons' labels, and which rows are persons: all but those wholly blank."""
    kept = np.ones(len(table.frame), bool)
    if id_column is None:
        labels = table.frame.index
        if isinstance(labels, pd.MultiIndex):
            labels = pd.Index([" ".join(map(label_of, levels)) for levels in labels])
        if labels.name is None and labels.dtype.kind == "i" and labels.has_duplicates:
            labels = pd.RangeIndex(len(labels))  # row numbers left by stacking or resampling
    else:
        labels = labels_of(table.frame[id_column])
        kept = np.asarray(labels != "")
        for row in np.flatnonzero(answered & ~kept)[:1]:
            raise InputError(
                f"There are answers but no {id_column or 'ID'} in {table.place(row)}. "
                "Fill it in, or number the persons with id=False."
            )
        if not kept.all():
            labels = labels_of(table.frame[id_column][kept])
        labels = labels.rename(id_column or None)
    if not labels.is_unique:
        twice = labels[labels.duplicated()][0]
        first, second = np.flatnonzero(kept)[labels.isin([twice])][:2]
        raise InputError(
            f"The person {twice} is in row {table.line_of(first)} and in {table.place(second)}. "
            "Remove one, or name another column with id=. A row a response is for read_long."
        )
    return labels, kept
