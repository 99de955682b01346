"""Find where a table starts in a sheet of cells, and whether it has a header."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bayesirt.codes import code_of, label_of
from bayesirt.data.names import names_persons
from bayesirt.errors import InputError, listing, option


def find_header(
    rows: Sequence[Sequence[Any]], header: bool | None, origin: str
) -> tuple[int, bool]:
    """Return the first row of the table, below any title, and whether it names the columns."""
    filled = [[label for label in map(label_of, row) if label] for row in rows]
    widest = max(map(len, filled), default=0)
    if not widest:
        raise InputError(f"{origin} is empty.")
    enough = max(min(0.75 * widest, widest - 1 if widest > 3 else widest), 1)
    full = next(
        at
        for at, cells in enumerate(filled)
        if len(cells) + (len(cells) > 1 and not label_of(rows[at][0])) >= enough
    )
    if header or (header is None and _names_columns(rows[full], rows[full + 1 :], origin)):
        return full, True
    # With no header, a sparse row near the top is a person unless it is a lone piece of text.
    return next(
        at
        for at, cells in enumerate(filled)
        if at == full or len(cells) > 1 or (cells and not isinstance(code_of(cells[0]), str))
    ), False


def _names_columns(row: Sequence[Any], below: Sequence[Sequence[Any]], origin: str) -> bool:
    if any(names_persons(label_of(cell)) for cell in row):
        return True
    # The first column may hold IDs, each of which is as new as a name.
    skip = len(row) > 1
    answers = {code_of(cell) for cell in {cell for other in below for cell in other[skip:]}}
    codes = [code for code in map(code_of, row[skip:]) if code is not None]
    new = [code for code in codes if code not in answers]
    if 2 * sum(isinstance(code, str) for code in new) >= max(len(codes), 1):
        return True
    if len(set(codes)) < max(len(codes), 2):
        return False
    ranks = [ord(code) if isinstance(code, str) and len(code) == 1 else code for code in codes]
    counting = all(not isinstance(low, str) and high == low + 1 for low, high in pairwise(ranks))
    if 2 * len(new) > len(codes) or (counting and (new or not label_of(row[0]))):
        return True
    if counting and len(codes) > 2:
        raise InputError(
            f"The first row of {origin} ({listing(map(label_of, row), 6)}) could be item names or "
            f"a person's answers. Say which with {option('header', True)} or "
            f"{option('header', False)}.",
            "header",
        )
    return False
