"""Read responses that have a row a response."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesirt.arrays import Ints, offsets
from bayesirt.codes import UNKNOWN, Code, Coding, code_of
from bayesirt.data.cells import distinct, labels_of
from bayesirt.data.coding import infer_codings, unknown_answer
from bayesirt.data.limits import within_limit
from bayesirt.data.options import Names, keyed_design, scoring_rules
from bayesirt.data.responses import Responses
from bayesirt.data.table import Table, read_table
from bayesirt.data.wide import choose_items, stated_order
from bayesirt.errors import InputError


def read_long(
    source: Any,
    person: str = "id",
    item: str = "item",
    response: str = "resp",
    *,
    items: Names | None = None,
    missing: Any = None,
    key: Any = None,
    reverse: Names | None = None,
    categories: Any = None,
    item_table: Any = None,
    omitted_wrong: bool = False,
    codings: Mapping[str, Coding] | None = None,
    sheet: str | int | None = None,
    skip_rows: int | Iterable[int] = (),
    encoding: str | None = None,
) -> Responses:
    """Read and score responses that have a row a response, such as a log.

    Parameters
    ----------
    source : path or DataFrame
    person, item, response : str
        The columns that say who answered, which item, and what. Other columns that never vary
        within a person are kept as facts about the persons.
    items, missing, key, reverse, categories, item_table, codings, sheet, skip_rows, encoding
        As for `read_responses`.
    omitted_wrong : bool, default False
        Score a row with an empty response 0. An item with no row stays missing.

    Returns
    -------
    Responses
        Persons and items are in the order in which they first appear.
    """
    table = read_table(source, header=True, sheet=sheet, skip_rows=skip_rows, encoding=encoding)
    within_limit("responses", len(table.frame))
    named = {"response=": response, "person=": person, "item=": item}
    response, person, item = (
        str(table.column(name, option).name) for option, name in named.items()
    )
    answers = table.frame[response]
    answer, cells = distinct(answers)
    codes = [*map(code_of, cells), None]
    answer = answer.astype(np.int64) % len(codes)
    given = np.array([code is not None for code in codes])[answer]
    who, persons = _labelled(table, person, given)
    what, labels = _labelled(table, item, given)
    within_limit("persons", len(persons))

    available = [str(label) for label in labels]
    key, design = keyed_design(key, item_table)
    chosen = choose_items(available, items, design)
    what = np.append(pd.Index(chosen).get_indexer(available), -1)[what]
    rows = np.flatnonzero((who >= 0) & (what >= 0))
    cell = who[rows] * len(chosen) + what[rows]
    order = np.argsort(cell, kind="stable")
    rows = rows[order]
    for at in np.flatnonzero(np.diff(cell[order]) == 0)[:1]:
        raise InputError(
            f"Person {persons[who[rows[at]]]} answers item {chosen[what[rows[at]]]} in row "
            f"{table.line_of(rows[at])} and again in {table.place(rows[at + 1])}. "
            "Keep one answer, such as the first attempt."
        )

    def locate(name: str, code: Code) -> str:
        holds = np.array([each == code for each in codes])[answer] & (what == chosen.index(name))
        return table.place(int(holds.argmax()))

    kind, kinds = pd.factorize(what[rows] * len(codes) + answer[rows])
    pairs = [(chosen[each // len(codes)], codes[each % len(codes)]) for each in kinds]
    seen: dict[str, list[Code]] = {name: [] for name in chosen}
    for name, code in dict.fromkeys(pairs):
        seen[name] += [] if code is None else [code]
    rules = scoring_rules(
        chosen,
        available,
        design,
        missing=missing,
        key=key,
        reverse=reverse,
        categories=categories,
        omitted_wrong=omitted_wrong,
        codings=codings,
    )
    if ordered := stated_order(answers):
        rules = replace(rules, categories=dict.fromkeys(chosen, ordered) | dict(rules.categories))
    codings = infer_codings(seen, rules, locate)
    for name, code in pairs:
        if code is not None and codings[name].score(code) == UNKNOWN:
            raise unknown_answer(name, code, codings[name], locate)
    score = np.array([codings[name].score(code) for name, code in pairs], np.int8)[kind]
    rows, score = rows[score >= 0], score[score >= 0]
    return Responses(
        persons=persons.rename(person),
        codings=codings,
        start=offsets(np.bincount(who[rows], minlength=len(persons))),
        item=what[rows].astype(np.uint16),
        score=score,
        facts=_facts(table, who, {person, item, response}).set_axis(persons.rename(person)),
        families=design.family,
        options=design.options,
    )


def _labelled(table: Table, name: str, given: Any) -> tuple[Ints, pd.Index]:
    """Return each row's position among a column's labels, or -1 if blank, and the labels."""
    positions, cells = pd.factorize(table.frame[name], use_na_sentinel=False)
    labels = labels_of(pd.Series(cells))
    merged, labels = pd.factorize(labels.where(labels != ""))
    for row in np.flatnonzero((merged[positions] < 0) & given)[:1]:
        raise InputError(f"There is a response but no {name} in {table.place(row)}. Fill it in.")
    return merged[positions], labels_of(pd.Series(labels))


def _facts(table: Table, who: Ints, used: set[str]) -> pd.DataFrame:
    others = table.values(name for name in table.names if name and name not in used)[who >= 0]
    by_person = others.groupby(who[who >= 0])
    steady = [name for name in others if by_person[name].nunique().max() <= 1]
    return by_person[steady].first() if steady else pd.DataFrame(index=range(who.max() + 1))
