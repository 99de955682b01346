"""Read responses that have a row a person and a column an item."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesirt.arrays import Floats, Ints
from bayesirt.codes import MISSING, UNKNOWN, Code, Coding, code_of, label_of
from bayesirt.data.cells import distinct
from bayesirt.data.coding import Locate, Seen, infer_codings, unknown_answer
from bayesirt.data.item_table import ItemTable
from bayesirt.data.limits import within_limit
from bayesirt.data.options import Names, as_list, keyed_design, scoring_rules, select
from bayesirt.data.persons import find_id, person_labels
from bayesirt.data.responses import Responses, pack
from bayesirt.data.table import Table, read_table
from bayesirt.errors import InputError, listing, warn


def read_responses(
    source: Any,
    id: str | Literal[False] | None = None,
    items: Names | None = None,
    missing: Any = None,
    key: Any = None,
    reverse: Names | None = None,
    categories: Any = None,
    *,
    item_table: Any = None,
    facts: Names = (),
    count: str | None = None,
    omitted_wrong: bool = False,
    codings: Mapping[str, Coding] | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    skip_rows: int | Iterable[int] = (),
    encoding: str | None = None,
) -> Responses:
    """Read and score responses that have a row a person.

    Parameters
    ----------
    source : path, DataFrame or array
        Delimited text, Excel, Parquet, SPSS or Stata.
    id : str or False, optional
        The column of person IDs. By default one that plainly is such, or a DataFrame's index.
    items : str, list of str or compiled regular expression, optional
        The item columns, by name or by wildcard (``"Q*"``). By default all but the ID. Other
        columns are kept as facts about the persons.
    missing : code, list of codes, or mapping from item to either, optional
        What marks a missing response, besides an empty cell, NA and a full stop.
    key : mapping, list, str or item table, optional
        Each item's correct answer, or a list of those that count.
    reverse : str or list of str, optional
        Items whose scale runs the other way.
    categories : int, list, or mapping from item to either, optional
        The number of categories, or the answers from lowest to highest.
    item_table : path or DataFrame, optional
        Picks the items, with the columns item and any of family, options, key, categories and
        reverse.
    facts : str or list of str, optional
        Columns that are not items, where that is shorter than naming the items.
    count : str, optional
        A column that says how many persons gave each row's pattern.
    omitted_wrong : bool, default False
        Score an empty cell 0. Codes in `missing` stay missing.
    codings : mapping, optional
        ``bank.codings`` or ``data.codings``, to score those items as they were scored before.
    header : bool, optional
        Whether a file names its columns. By default this is seen from its first rows.
    sheet : str or int, optional
        The sheet of a workbook that has several.
    skip_rows : int or list of int, optional
        How many rows at the top of a file to leave out, or which, counted from 1.
    encoding : str, optional
        For text that has no byte order mark and is neither UTF-8 nor Windows-1252.

    Returns
    -------
    Responses

    Raises
    ------
    InputError
        If the input is ambiguous. The message names the place and the option that settles it.
    """
    table = read_table(source, header=header, sheet=sheet, skip_rows=skip_rows, encoding=encoding)
    key, design = keyed_design(key, item_table)
    claimed = [*(design.items if items is None else as_list(items)), *(codings or ())]
    text = key is not None or categories is not None or bool(design.key)
    text |= not all(coding.numeric for coding in (codings or {}).values())
    table, id_column = with_id(table, id, [*claimed, count], text)
    if count is not None:
        count = str(table.column(count, "count=").name)
    aside = {"", id_column, count, *select(facts, table.names, "facts=")}
    columns = [name for name in table.names if name not in aside]
    if items is None and not design.items and not text and (remarks := _remarks(table, columns)):
        warn(
            "These columns hold text, so they are kept as facts and not as items: "
            f"{listing(remarks)}."
        )
        columns = [name for name in columns if name not in remarks]
    chosen = choose_items(columns, items, design)
    rules = scoring_rules(
        chosen,
        columns,
        design,
        missing=missing,
        key=key,
        reverse=reverse,
        categories=categories,
        omitted_wrong=omitted_wrong,
        codings=codings,
    )
    ordered = {item: order for item in chosen if (order := stated_order(table.frame[item]))}
    rules = replace(rules, categories=ordered | dict(rules.categories))

    def coder(seen: Seen, locate: Locate) -> Mapping[str, Coding]:
        _refuse_total(table, seen, rules.missing)
        return infer_codings(seen, replace(rules, known=as_given(rules.known, table, seen)), locate)

    data = score_columns(table, id_column, chosen, coder)
    data = replace(data, families=design.family, options=design.options)
    return data if count is None else _repeated(data, count)


def as_given(codings: Mapping[str, Coding], table: Table, seen: Seen) -> dict[str, Coding]:
    """Return a calibration's codings for a table's items, or plain ones if it holds scores."""
    present = {item: codings[item] for item in seen if item in codings}
    plain = {item: Coding.plain(coding.categories) for item, coding in present.items()}
    # A table from `to_frame` or `simulate` is scored already, unless it was edited since.
    if table.frame.attrs.get("scored") and all({*seen[i]} <= {*plain[i].codes} for i in plain):
        return plain
    keyed = [item for item, coding in present.items() if coding.key]
    given = {code for item in keyed for code in seen[item]}
    if 0 in given and given <= {0, 1} and any(set(codings[i].key) - {0, 1} for i in keyed):
        raise InputError(
            "The calibration scores raw answers with a key, but the new answers are all 0 or 1. "
            "If they are scored already, read them with categories=2."
        )
    return present


def with_id(
    table: Table, id: str | Literal[False] | None, spoken_for: Collection[Any], text: bool
) -> tuple[Table, str | None]:
    """Settle the ID column, and call the other columns Q1, Q2.. if they have no names."""
    within_limit("persons", len(table.frame))
    if id is None:
        indexed = table.frame.index.name is not None or table.frame.index.dtype.kind != "i"
        column = None if indexed else find_id(table, set(map(label_of, spoken_for)) - {""}, text)
    elif id is False or (id == table.frame.index.name and id not in table.frame):
        column = None
    else:
        column = str(table.column(id, "id=").name)
    if table.named:
        return table, column
    others = [name for name in table.names if name != column]
    names = {name: f"Q{number}" for number, name in enumerate(others, start=1)} | {column: ""}
    return replace(table, frame=table.frame.rename(columns=names)), column and ""


def _remarks(table: Table, columns: list[str]) -> list[str]:
    """Find columns of names or comments among numeric items.

    Short answers, or words that two columns share, may be raw answers, and are not remarks.
    """
    words = {}
    for name in columns:
        head = table.frame[name].iloc[:100]
        codes = (
            set()
            if head.dtype.kind in "biuf"
            else set(map(code_of, set(map(label_of, head.tolist())))) - {None}
        )
        if codes and all(isinstance(code, str) for code in codes) and not stated_order(head):
            words[name] = codes
    uses = Counter(word for own in words.values() for word in own)
    lone = [name for name, own in words.items() if max(uses[word] for word in own) == 1]
    return (
        [name for name in lone if max(len(str(word)) for word in words[name]) > 3]
        if 2 * len(words) < len(columns)
        else []
    )


def choose_items(available: list[str], items: Names | None, design: ItemTable) -> list[str]:
    """Return the items that `items` and the item table ask for."""
    if design.items and items is None:
        tabled = set(select(design.items, available, "The item table"))
    else:
        tabled = set(design.items or available)
    available = [name for name in available if name in tabled]
    chosen = available if items is None else select(items, available, "items=")
    if not chosen:
        raise InputError("The data has no items.")
    within_limit("items", len(chosen))
    return chosen


def stated_order(column: pd.Series) -> tuple[Code, ...]:
    """Return the categories of an ordered Categorical, and nothing for any other column."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered:
        return tuple(code for code in map(code_of, column.cat.categories) if code is not None)
    return ()


def score_columns(
    table: Table,
    id_column: str | None,
    items: list[str],
    coder: Callable[[Seen, Locate], Mapping[str, Coding]],
) -> Responses:
    """Score the item columns with the codings that `coder` gives for their answers."""
    positions, codes = {}, {}
    for item in items:
        column = table.frame[item]
        if table.typed and isinstance(column.dtype, pd.CategoricalDtype):
            column = column.cat.remove_unused_categories()
        positions[item], cells = distinct(column)
        codes[item] = [*map(code_of, cells), None]

    def locate(item: str, code: Code) -> str:
        row = int(np.array([each == code for each in codes[item]])[positions[item]].argmax())
        who = "" if id_column is None else label_of(table.frame[id_column].iloc[row])
        return table.place(row) + (f" (person {who:.40})" if who else "")

    seen = {item: [c for c in dict.fromkeys(codes[item]) if c is not None] for item in items}
    codings = coder(seen, locate)
    columns, answered = [], np.zeros(len(table.frame), bool)
    for item in items:
        scores = [codings[item].score(code) for code in codes[item]]
        if UNKNOWN in scores:
            stray = next(code for code in seen[item] if codings[item].score(code) == UNKNOWN)
            raise unknown_answer(item, stray, codings[item], locate)
        columns.append(_looked_up(scores, positions[item]))
        if id_column is not None and not answered.all():
            answered |= np.array([code is not None for code in codes[item]])[positions[item]]
    persons, kept = person_labels(table, id_column, answered)
    others = {"", id_column, *items}
    facts = table.values(name for name in table.names if name not in others)
    if not kept.all():
        columns, facts = [column[kept] for column in columns], facts[kept]
    rows = None if id_column is None else table.frame.index[kept]
    data = Responses(persons, codings, *pack(columns), facts.set_axis(persons), row_labels=rows)
    # Counting is far quicker by column than it would be later, by person.
    vars(data)["counts"] = [
        np.array([np.count_nonzero(column == score) for score in range(size)])
        for column, size in zip(columns, data.categories.tolist(), strict=True)
    ]
    return data


def _looked_up(scores: list[int], positions: Ints) -> Ints:
    if positions.dtype != np.int8:
        return np.array(scores, np.int8)[positions]
    # bytes.translate is several times faster than indexing. Position -1 is byte 255.
    lookup = np.array(scores[:-1] + [MISSING] * (256 - len(scores)) + scores[-1:], np.int8)
    return np.frombuffer(positions.tobytes().translate(lookup.tobytes()), np.int8)


def _refuse_total(table: Table, seen: Seen, missing: Mapping[str, tuple[Code, ...]]) -> None:
    def value(item: str, code: Code | None) -> float:
        return code if isinstance(code, float) and code not in missing.get(item, ()) else np.nan

    def values(item: str) -> Floats:
        positions, cells = distinct(table.frame[item][:1000])
        return np.array([value(item, code_of(cell)) for cell in [*cells, None]])[positions]

    tops = {item: np.nanmax([0, *(value(item, code) for code in seen[item])]) for item in seen}
    *others, widest = sorted(tops, key=tops.__getitem__)
    if len(others) < 2 or tops[widest] == tops[others[-1]]:
        return
    total = values(widest)
    given = ~np.isnan(total)
    if given.sum() >= 10 and np.all(
        (total == sum(np.nan_to_num(values(o)) for o in others))[given]
    ):
        raise InputError(
            f"Column {widest} is the sum of all the others, so it is not an item. "
            f"Set it aside with facts=[{widest!r}], or choose the items with items=."
        )


def _repeated(patterns: Responses, count: str) -> Responses:
    """Give each pattern as many persons as its count says."""
    cells = patterns.facts[label_of(count)]
    counts = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(~(counts >= 0) | (counts != np.round(counts)))[:1]:
        raise InputError(
            f"Column {count} has {cells.iloc[row]} for pattern {row + 1}, but counts are whole "
            "numbers, 0 or more. For sampling weights, use weights= when fitting."
        )
    within_limit("persons", counts.sum())
    within_limit("responses", counts @ patterns.answered)
    if not counts.any():
        raise InputError(f"Column {count} counts no persons.")
    data = patterns.take(np.repeat(np.arange(len(counts)), counts.astype(np.int64)))
    persons = pd.RangeIndex(len(data))
    facts = data.facts.drop(columns=cells.name).set_axis(persons)
    return replace(data, persons=persons, facts=facts, row_labels=None)
