"""Resolve the readers' options, each of which has several handy forms, item by item."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayesirt.codes import Code, Coding, Label, code_of, label_of
from bayesirt.data.coding import Rules
from bayesirt.data.item_table import ItemTable, read_item_table
from bayesirt.data.limits import LIMITS, within_limit
from bayesirt.errors import InputError, listing, refused, whole_number, wrong
from bayesirt.frames import as_pandas

type Names = Label | re.Pattern[str] | Iterable[Any]


def as_list(value: Any) -> list[Any]:
    """Return the members of a collection, or a list of the one value."""
    return list(value) if pd.api.types.is_list_like(value) else [value]


def select(wanted: Names, names: list[str], given_as: str) -> list[str]:
    """Pick names by label, by wildcard or by regular expression, in the order asked for.

    `given_as` is the option, or words for the place, in which they were asked for.
    """
    known, chosen = set(names), []
    for want in as_list(wanted):
        if isinstance(want, re.Pattern):
            found = [name for name in names if want.search(name)]
        elif label_of(want) in known:
            found = [label_of(want)]
        else:
            pattern = label_of(want).replace("[", "[[]")  # a bracket stands for itself
            found = [name for name in names if fnmatchcase(name, pattern)]
        if not found:
            raise refused(given_as, f"names {want!r:.60}, which is not among {listing(names)}.")
        chosen += found
    return list(dict.fromkeys(chosen))


def select_some(wanted: Names, names: list[str], given_as: str) -> list[str]:
    """Do as `select` does, but refuse to pick none."""
    if chosen := select(wanted, names, given_as):
        return chosen
    raise refused(given_as, "is empty.")


def choose_items(available: list[str], items: Names | None, design: ItemTable) -> list[str]:
    """Return the items that `items` and the item table ask for."""
    if design.items and items is None:
        tabled = set(select(design.items, available, "The item table"))
    else:
        tabled = set(design.items or available)
    available = [name for name in available if name in tabled]
    chosen = available if items is None else select(items, available, "items")
    if not chosen:
        raise InputError("The data has no items.", "items")
    within_limit("items", len(chosen))
    return chosen


def named_items(items: Names | None, design: ItemTable) -> set[str]:
    """Return what was asked for by label, which says that it is meant as an item."""
    return {*design.items, *map(label_of, as_list(() if items is None else items))}


def by_item(
    value: Any, items: list[str], given_as: str, others: Iterable[str] = ()
) -> dict[str, Any]:
    """Spread one value over all items, or read a mapping whose keys are labels or wildcards.

    A mapping may also name `others`, items that are in the data but not in use.
    """
    if value is None:
        return {}
    if not isinstance(value, Mapping | pd.Series):
        return dict.fromkeys(items, value)
    names = list(dict.fromkeys([*items, *others]))
    known, named, matched = set(names), {}, dict[str, Any]()
    for want, each in value.items():
        if label_of(want) in known:
            named[label_of(want)] = each
        else:
            matched |= dict.fromkeys(select([want], names, given_as), each)
    spread = matched | named
    return {item: spread[item] for item in items if spread.get(item) is not None}


class Declared(NamedTuple):
    """What a source says of its items: their missing codes, and the order of their answers."""

    missing: Mapping[str, tuple[Code, ...]]
    orders: Mapping[str, tuple[Code, ...]]


def scoring_rules(
    items: list[str],
    others: list[str],
    table: ItemTable,
    source: Declared,
    *,
    missing: Any,
    key: Any,
    reverse: Names | None,
    categories: Any,
    omitted_wrong: bool,
    codings: Mapping[str, Coding] | None,
) -> Rules:
    """Combine the options with the item table and with what the source declares."""

    def resolve(name: str, value: Any, tabled: Any, read: Callable[[str, Any], Any]) -> Any:
        given = by_item(tabled, items, name, tabled) | by_item(value, items, name, others)
        return {item: read(item, each) for item, each in given.items()}

    reversed_items = [] if reverse is None else select(reverse, [*items, *others], "reverse")
    stated = resolve("missing", missing, {}, lambda _, codes: _codes(codes, "missing"))
    for item in source.missing.keys() & items:
        stated[item] = tuple(dict.fromkeys([*stated.get(item, ()), *source.missing[item]]))
    orders = {item: source.orders[item] for item in items if item in source.orders}
    return Rules(
        missing=stated,
        key=resolve("key", _key_by_item(key, items), table.key, _correct),
        categories=orders | resolve("categories", categories, table.categories, _categories),
        reverse=frozenset([*reversed_items, *table.reverse]),
        omitted_wrong=omitted_wrong,
        known=codings or {},
    )


def _codes(cells: Any, given_as: str) -> tuple[Code, ...]:
    if not all(map(pd.api.types.is_scalar, as_list(cells))):
        raise wrong(given_as, "made of numbers or texts", cells)
    return tuple(code for code in map(code_of, as_list(cells)) if code is not None)


def _correct(item: str, cells: Any) -> tuple[Code, ...]:
    if codes := _codes(cells, "key"):
        return codes
    raise InputError(f"The key of {item} is empty. Give its correct answer.", "key")


def _categories(item: str, value: Any) -> tuple[Code, ...] | int:
    if not pd.api.types.is_list_like(value):
        return whole_number("categories", value, 2, LIMITS["categories"])
    codes = _codes(value, "categories")
    if not 2 <= len(set(codes)) == len(as_list(value)) <= LIMITS["categories"]:
        raise InputError(
            f"The categories of {item} must be 2 to {LIMITS['categories']} different answers, "
            f"from low to high, not {listing(value)}.",
            "categories",
        )
    return codes


def keyed_design(key: Any, item_table: Any) -> tuple[Any, ItemTable]:
    """Read the item table, and a key that is a table too, whose numbers of options then count."""
    design = read_item_table(item_table)
    key = as_pandas(key)
    if isinstance(key, pd.DataFrame | os.PathLike) or (isinstance(key, str) and Path(key).suffix):
        keys = read_item_table(key)
        if not keys.key:
            raise refused("key", "is a table, so it needs the columns item and key.")
        return keys.key, replace(design, options=keys.options | design.options)
    return key, design


def _key_by_item(key: Any, items: list[str]) -> Any:
    if isinstance(key, pd.Series) and isinstance(key.index, pd.RangeIndex):
        key = key.tolist()
    if key is None or isinstance(key, Mapping | pd.Series):
        return key
    answers = list(key) if isinstance(key, str) else as_list(key)
    if len(answers) != len(items):
        raise refused(
            "key",
            f"has {len(answers)} answers for the {len(items)} items {listing(items, 6)}. "
            "Give one for each, or a mapping from item to answer.",
        )
    return dict(zip(items, answers, strict=True))
