"""Find the column that identifies persons, and read their labels."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from bayesirt.arrays import Bools
from bayesirt.codes import Label, label_of
from bayesirt.data.limits import within_limit
from bayesirt.data.names import names_persons, names_some_id
from bayesirt.data.reading.cells import labels_of
from bayesirt.data.reading.table import Table
from bayesirt.errors import InputError, option

type Repeats = Literal["first", "last"]


def with_id(
    table: Table, id: Label | Literal[False] | None, spoken_for: Collection[str], text: bool
) -> tuple[Table, str | None]:
    """Settle the ID column, and call the other columns Q1, Q2.. if they have no names."""
    within_limit("persons", len(table))
    if id is None:
        column = None if table.indexed else _find_id(table.head, spoken_for, text)
    elif id is False or (id == table.frame.index.name and id not in table.frame):
        column = None
    else:
        column = table.name_of(id, "id")
    if table.named:
        return table, column
    others = [name for name in table.names if name != column]
    names = {name: f"Q{number}" for number, name in enumerate(others, start=1)} | {column: ""}
    return table.with_names([names[name] for name in table.names]), column and ""


def _find_id(table: Table, spoken_for: Collection[str], answers_are_text: bool) -> str | None:
    """Return the column that plainly holds IDs, if there is one."""
    free = [name for name in table.names if not name or name not in spoken_for]

    def filled(name: str) -> int:
        column = table.column(name)
        return int(column.spread([bool(label_of(cell)) for cell in column.cells]).sum())

    def varied(name: str) -> bool:
        return len(set(table.column(name).codes)) > 0.9 * filled(name)

    # "subject" may be a school subject, and "response" an item.
    found = [n for n in free if n.lower() == "id" or (names_persons(n) and varied(n))]
    found += [n for n in free if names_some_id(n) and len(table) > 11 and varied(n)]
    if found:  # labels are saved with a fit, so a number is better than a name
        return min(found, key=lambda name: name.lower().endswith(("name", "student")))
    first = table.names[0]
    if first not in free or len(table.names) == 1:
        return None
    if first == "":
        return first
    codes = table.column(first).answers
    text = 2 * sum(isinstance(code, str) for code in codes) > len(codes)
    fractions = any(isinstance(code, float) and not code.is_integer() for code in codes)
    # A few persons may all differ on an item, but a dozen do not.
    plain = filled(first) > 11 or (text and not answers_are_text)
    return first if plain and (text or not fractions) and varied(first) else None


def person_labels(
    table: Table,
    id_column: str | None,
    items: list[str],
    repeats: Repeats | None = None,
    facets: Sequence[str] = (),
) -> tuple[pd.Index, Bools]:
    """Return the persons' labels, and which rows are theirs: not the blank, nor the repeats.

    Rows that differ in the columns `facets` are no repeats.
    """
    kept = np.ones(len(table), bool)
    if id_column is None:
        labels = table.frame.index
        if isinstance(labels, pd.MultiIndex):
            labels = pd.Index([" ".join(map(label_of, levels)) for levels in labels])
        if not table.indexed and labels.has_duplicates:
            labels = pd.RangeIndex(len(labels))  # row numbers left by stacking or resampling
    else:
        labels = labels_of(table.frame[id_column])
        kept = np.array(labels != "")
        if not kept.all():
            _require_no_answers(table.rows(np.flatnonzero(~kept)), id_column, items)
            labels = labels_of(table.frame[id_column][kept])
        labels = labels.rename(id_column or None)
    levels = [table.frame[name][kept].map(label_of) for name in facets]
    keys = pd.MultiIndex.from_arrays([labels, *levels]) if facets else labels
    if keys.is_unique:
        return labels, kept
    if repeats is None:
        twice = int(keys.duplicated().argmax())
        first, second = np.flatnonzero(kept)[keys.isin([keys[twice]])][:2]
        raise _repeated(table, str(labels.name or "person"), labels[twice], first, second)
    single = ~keys.duplicated(repeats)
    kept[kept] = single
    return labels[single], kept


def _repeated(table: Table, column: str, label: object, first: int, second: int) -> InputError:
    return InputError(
        f"The {column} {label} is in {table.place(first)} and in {table.place(second)}, so a row "
        f"is not a person. A row a response is for {option('read_long()')}, and a row a rater "
        f"needs {option('facets')}. To keep one row of "
        f"each person, say {option('repeats', 'first')} or {option('repeats', 'last')}. If each "
        f"row is meant as a person, say {option('id', False)}, or name another column with "
        f"{option('id')}.",
        "repeats",
    )


def _require_no_answers(nameless: Table, id_column: str, items: list[str]) -> None:
    for column in map(nameless.column, items):
        for row in np.flatnonzero(column.spread([code is not None for code in column.codes]))[:1]:
            raise InputError(
                f"There are answers but no {id_column or 'ID'} in {nameless.place(row)}. Fill it "
                f"in, or {nameless.skipping([row])}, or number the persons with "
                f"{option('id', False)}.",
                "id",
            )
