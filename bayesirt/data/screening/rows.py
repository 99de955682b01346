"""Is this row a person? Not if it is an item, a response, a header, a key or a summary."""

from collections.abc import Collection, Iterator
from itertools import combinations

import numpy as np

from bayesirt.arrays import Bools, Ints
from bayesirt.codes import Code, label_of
from bayesirt.data.coding import Rules
from bayesirt.data.names import (
    names_items,
    names_one_item,
    names_person_variable,
    names_persons,
    names_some_id,
    names_summary,
    names_top_marks,
)
from bayesirt.data.reading.table import Table
from bayesirt.data.screening.sample import Sample, sample_rows
from bayesirt.errors import InputError, listing, option

_FEWEST_ROWS = 8  # fewer show no habit for a row to depart from
_MOST_ITEMS = 300
_EDGE = 3


def screen_layout(table: Table, id_column: str | None) -> None:
    """Refuse a table whose rows are items."""
    head = table.head
    column = head.names[0] if id_column is None else id_column
    cells = head.frame.index if id_column is None and head.indexed else head.frame[column]
    heading, labels = str(cells.name), [label_of(cell) for cell in cells]
    if len(set(labels)) < 0.9 * len(labels):
        return
    like_items = all(map(names_one_item, labels)) and not any(map(names_one_item, head.names))
    if like_items or names_items(heading):
        raise InputError(
            f"The rows of {table.origin} are labelled {listing(labels, 3)}, so they seem to be "
            f"items. If so, say {option('transpose', True)}. If they are meant as persons, say "
            f"{option('transpose', False)}.",
            "transpose",
        )


def repeating_id(table: Table, spoken_for: Collection[str]) -> str | None:
    """Return a column that names persons more than once, as in a log or a table of visits."""
    head = table.head
    names = [name for name in head.names[:3] if name not in spoken_for]
    sizes = {name: len(head.column(name).answers) for name in names}
    for name in names:
        # Pupils share the ID of a school, but many at a time.
        unknown_id = names_some_id(name) and name == head.names[0] and 6 * sizes[name] > len(head)
        persons = names_persons(name) or (unknown_id and not names_person_variable(name))
        if persons and (sizes[name] > 7 or names_some_id(name)):
            return name
    for first, second in combinations(names if len(head.names) <= 8 else (), 2):
        # Two items would give some persons the same pair of answers. In a log no pair repeats.
        by_chance = len(head) ** 2 / 2 / max(sizes[first] * sizes[second], 1)
        pairs = zip(head.column(first).positions, head.column(second).positions, strict=True)
        repeating = 2 * max(sizes[first], sizes[second]) <= len(head)
        if repeating and by_chance > 9 and len(set(pairs)) == len(head):
            return first
    return None


def screen_rows(
    table: Table, id_column: str | None, items: list[str], rules: Rules, meant: Collection[int]
) -> None:
    """Refuse further headers, the key, top marks and summaries, unless they are `meant`."""
    captions = [name for name in table.names[:3] if name not in items and name != id_column]
    captions = captions if id_column is None else [id_column, *captions]
    items = items[:: len(items) // _MOST_ITEMS + 1]
    rows = sample_rows(len(table), len(items))
    labels = _labels(table, captions, rows)
    reasons = dict.fromkeys(np.flatnonzero(_foreign(table, items, rules, rows)).tolist(), _FOREIGN)
    reasons |= _labelled(Sample.of(table, items, rules, rows), labels, keyed=bool(rules.key))
    found = [at for at in sorted(reasons)[:20] if table.line_of(rows[at]) not in meant]
    if not found:
        return
    row, others = rows[found[0]], [table.line_of(rows[at]) for at in found[1:]]
    columns = [table.column(item) for item in items[:4]]
    cells = [label_of(column.cells[column.positions[row]]) for column in columns]
    typed = listing(f"{text:.40}" for text in [*filter(None, labels[found[0]][:1]), *cells])
    place = table.place(row)
    raise InputError(
        f"{place[0].upper()}{place[1:]} ({typed}..) {reasons[found[0]]}, so it is not a person"
        f"{f' (nor are {listing(others)})' if others else ''}. "
        f"Either {table.skipping(rows[found])}, or if it is meant say "
        f"{option('keep_rows', [table.line_of(row), *others])}."
        + f" Codes for no response go in {option('missing')}."
        * (reasons[found[0]] == _FOREIGN),
        "skip_rows",
    )


_FOREIGN = "holds values that no person gave, as a header or a summary does"


def _labels(table: Table, columns: list[str], rows: Ints) -> list[list[str]]:
    """Return each row's label, and what else stands before its answers."""
    texts = [table.frame[name].take(rows).tolist() for name in columns]
    if table.indexed:
        texts.insert(0, list(table.frame.index[rows]))
    return [[label_of(each[at]) for each in texts] for at in range(len(rows))]


def _foreign(table: Table, items: list[str], rules: Rules, rows: Ints) -> Bools:
    """Tell which rows mostly hold their columns' names, or values unlike any others."""
    numbers: dict[Code | None, int] = {None: 0}
    answer, echoes = np.empty((len(rows), len(items)), int), np.zeros(len(rows))
    for at, item in enumerate(items):
        column, stated = table.column(item), rules.stated(item)
        own = [
            0 if code in stated else numbers.setdefault(code, len(numbers)) for code in column.codes
        ]
        answer[:, at] = np.array(own)[column.positions[rows]]
        echoes += np.array([code == item.casefold() for code in column.codes])[
            column.positions[rows]
        ]
    if len(items) < 2 or len(rows) < _FEWEST_ROWS:
        return np.zeros(len(rows), bool)
    users = np.bincount(
        np.unique(answer * len(rows) + np.arange(len(rows))[:, None]) // len(rows),
        minlength=len(numbers),
    )
    value = np.array([code if isinstance(code, float) else np.nan for code in numbers])
    rare = users <= 1 + (len(rows) > 20) + (len(rows) > 100)
    common = value[~rare & ~np.isnan(value)]
    # A whole number near those in use is just an answer that few gave.
    near = (
        (value % 1 == 0)
        & (value >= common.min(initial=np.inf) - 3)
        & (value <= common.max(initial=-np.inf) + 3)
    )
    strange = rare & ~near
    strange[0] = False
    count = strange[answer].sum(axis=1)
    # Where answers are written freely, many rows have some that nobody else gave.
    habitual = np.mean(count > 0) > 0.25
    return np.asarray(
        (2 * echoes > len(items)) | (~habitual & (2 * count >= len(items)) & (count > 1))
    )


def _labelled(sample: Sample, labels: list[list[str]], *, keyed: bool) -> Iterator[tuple[int, str]]:
    """Yield the rows whose label, place and marks are those of a key or a summary."""
    values, count = sample.values, len(labels)
    given = ~np.isnan(values)
    short = np.sum(~(values >= np.fmax.reduce(values)) & (sample.answered > 0), axis=1)
    top = (short == 0) & given.any(axis=1)
    means = np.nansum(values, axis=0) / np.maximum(sample.answered, 1)
    average = given.any(axis=1) & np.all(~given | (np.abs(values - means) <= 0.55), axis=1)
    numbered = [any(map(str.isdigit, "".join(each[:1]))) for each in labels]
    all_numbered = sum(numbered) >= max(count - 2, _FEWEST_ROWS)
    for at, texts in enumerate(labels):
        edge = at < _EDGE or at >= count - _EDGE
        odd = edge and all_numbered and not numbered[at]
        # Chance leaves others near a perfect score.
        alone = keyed and at == 0 and count >= 20 and short[1:].min() > 3
        if edge and given[at].any() and any(map(names_summary, texts)) and count >= _FEWEST_ROWS:
            yield at, "is labelled as a key or a summary"
        elif top[at] and (odd or alone or any(map(names_top_marks, texts[: 3 if edge else 1]))):
            yield at, "holds the key or the top marks"
        elif odd and average[at] and at == count - 1:
            yield at, "holds the average of each item"
