"""Read answers that stand a character an item, as BILOG, Winsteps and ConQuest keep them."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np
import pandas as pd

from bayesirt.codes import label_of
from bayesirt.data.limits import within_limit
from bayesirt.data.reading.cells import labels_of
from bayesirt.data.reading.table import FEW_ROWS, Table
from bayesirt.errors import InputError, option, wrong

type Span = tuple[int, int]  # as in a slice

_DECIMAL = re.compile(r"-?\d+[.,]\d+")
_SHORTEST = 3


def read_strings(text: str, origin: str, answers_at: Sequence[int] | None) -> Table | None:
    """Return a column for each character of the answers, or None if the text has another form."""
    lines = text.splitlines()
    filled = [row for row, line in enumerate(lines, start=1) if line.strip()]
    if not filled:
        return None
    lines = [lines[row - 1] for row in filled]
    width = max(map(len, lines))
    if answers_at is None:
        span = _find_answers(lines[:: len(lines) // FEW_ROWS + 1], origin)
    elif len(answers_at) == 2 and 1 <= answers_at[0] <= answers_at[1] <= width:
        span = (answers_at[0] - 1, answers_at[1])
    else:
        raise wrong("answers_at", f"the first and last position, from 1 to {width}", answers_at)
    if span is None:
        return None
    before, answers, after = (
        pd.read_fwf(
            io.StringIO("\n".join(lines)),
            colspecs=[(0, span[0]), span, (span[1], width)],
            delimiter="\0",  # a space among the answers is no answer, and keeps its place
            header=None,
            dtype=object,
            na_filter=False,
        )
        .to_numpy()
        .T
    )
    characters = _characters(answers)
    characters = characters.loc[:, ~characters.isin(["", " "]).all()]  # gaps between blocks
    for beside in map(pd.Series, (before, after)):
        if (labels := labels_of(beside.astype("string"))).astype(str).str.len().max():
            characters.index = labels.rename("id")
            break
    table = Table(characters, origin, filled.__getitem__, named=False, typed=False)
    return table.with_names([str(at) for at in range(characters.shape[1])])


def with_strings_split(table: Table) -> Table:
    """Give each answer a column, where a table holds one column of strings and at most an ID."""
    if len(table.names) > 2:
        return table
    cells = [label_of(cell) for cell in table.frame.iloc[:FEW_ROWS, -1]]
    if table.frame.iloc[:, -1].dtype.kind in "biuf" or not _are_strings(cells):
        return table
    answers = [label_of(cell) for cell in table.frame.iloc[:, -1]]
    for row in np.flatnonzero([len(each) not in (0, len(cells[0])) for each in answers])[:1]:
        raise InputError(
            f"There are {len(answers[row])} answers in {table.place(row)}, and {len(cells[0])} "
            f"in the first. Mend it, or {table.skipping([row])}.",
            "skip_rows",
        )
    characters = _characters(answers)
    labels = table.frame.index
    if len(table.names) == 2:
        labels = labels_of(table.frame.iloc[:, 0]).rename(table.names[0] if table.named else "id")
    table = replace(table, frame=characters.set_axis(labels), named=False, typed=False)
    return table.with_names([str(at) for at in characters])


def _characters(strings: Sequence[str]) -> pd.DataFrame:
    within_limit("items", max(map(len, strings)))
    letters = np.array(strings, str).view("U1").reshape(len(strings), -1)
    return pd.DataFrame(letters.astype(object), dtype=object)


def _are_strings(cells: Sequence[str]) -> bool:
    """Tell whether cells of one length are rows of answers, as against words or quantities."""
    return (
        len(set(map(len, cells))) == 1
        and len(cells[0]) >= _SHORTEST
        and len(set(cells)) >= min(len(set("".join(cells))), len(cells))
        and len(set("".join(cells))) <= 16
        and not all(map(_DECIMAL.fullmatch, cells))
    )


def _find_answers(lines: list[str], origin: str) -> Span | None:
    """Return where the answers stand: in blocks of one width, with an ID before or after."""
    words = [line.split() for line in lines[1:]]
    lengths = [len(word) for each in words for word in each[1:]]
    if len(set(map(len, words))) == 1 and lengths and np.median(lengths) < _SHORTEST:
        return None  # a table with spaces between its cells
    used = "".join(" " if set(at) == {" "} else "x" for at in zip_longest(*lines, fillvalue=" "))
    spans = [match.span() for match in re.finditer("x+", used)]
    fields = [[line[start:end].ljust(end - start) for line in lines] for start, end in spans]
    for end in (0, -1):
        others = fields[1:] if end == 0 else fields[:-1]
        if others and _identifies(fields[end], set("".join(map("".join, others)))):
            del fields[end], spans[end]
            break
    widths = [end - start for start, end in spans]
    if not _are_strings(fields[int(np.argmax(widths))]):
        return None
    if len(set(widths[:-1])) > 1 or widths[-1] > widths[0]:
        start, end = spans[int(np.argmax(widths))]
        raise _unclear(origin, lines[0], (start, end))
    for size in range(2, widths[0] - 1):
        lead, rest = [each[:size] for each in fields[0]], [each[size:] for each in fields[0]]
        if len(set(lead)) == len(lead):  # an ID may be joined to the answers
            if len(set("".join(lead)) - set("".join(rest))) > 1:
                raise _unclear(origin, lines[0], (spans[0][0] + size, spans[-1][1]))
            break
    return spans[0][0], spans[-1][1]


def _identifies(field: list[str], answers: set[str]) -> bool:
    """Tell whether a field differs for everyone, and either counts up or has its own letters."""
    own = set("".join(field)) - answers
    return len(set(field)) > 0.9 * len(field) and (len(own) > 1 or field == sorted(field))


def _unclear(origin: str, line: str, span: Span) -> InputError:
    return InputError(
        f"{origin} has lines such as {line:.60}, in which it is not clear where the answers "
        f"start. Give their first and last position, such as "
        f"{option('answers_at', (span[0] + 1, span[1]))}.",
        "answers_at",
    )
