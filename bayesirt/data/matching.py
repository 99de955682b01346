"""Match new responses to items that are already calibrated, by label."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bayesirt.codes import UNKNOWN, Coding, Label, shown
from bayesirt.data.choices import by_option
from bayesirt.data.coding import shared_origin
from bayesirt.data.columns import ItemColumns
from bayesirt.data.item_table import ItemTable
from bayesirt.data.persons import person_labels, with_id
from bayesirt.data.reading.files import read_persons
from bayesirt.data.responses import Responses
from bayesirt.errors import InputError, listing, option, warn


def match_responses(
    source: Any,
    codings: Mapping[str, Coding],
    *,
    coded: bool,
    spare: Collection[str] = (),
    id: Label | Literal[False] | None = None,
) -> Responses:
    """Return responses to just the given items, in their order and on their scale.

    Parameters
    ----------
    source : Responses, path, DataFrame or array
    codings : mapping of str to Coding
    coded : bool
        Whether the codings were recorded or stated, as against only counting categories from 0.
    spare : collection of str
        Items that were in the calibration's file but not in its model.
    id : str or False, optional
    """
    if isinstance(source, Responses):
        _check_overlap(source.items, codings, all_expected=source.facets is None)
        if unknown := [item for item in source.items if item not in codings and item not in spare]:
            warn(f"These items have no parameters and are left out: {listing(unknown)}.")
        own = {item: source.codings[item] for item in codings if item in source.codings}
        return recoded(source.with_items(own), codings, coded=coded).with_items(codings)
    table = read_persons(source)
    table.require_single(codings)
    id_column = id if id is False or id in table.names else None
    table, id_column = with_id(
        table, id_column, codings, text=any(c.declared for c in codings.values())
    )
    columns = [name for name in table.names if name not in ("", id_column)]
    if not table.named:
        labels = list(codings)
        if len(columns) != len(labels):
            raise InputError(
                f"The data has {len(columns)} unnamed columns for {len(labels)} items. "
                "Give it a column for each item, or name its columns."
            )
        names = dict(zip(columns, labels, strict=True))
        table = table.with_names([names.get(name, name) for name in table.names])
        columns = labels
    _check_overlap(columns, codings)

    present = set(columns)
    found = ItemColumns(table, id_column, [item for item in codings if item in present])
    persons, kept = person_labels(table, id_column, found.items)
    return found.scored(found.as_given(codings), persons, kept, ItemTable()).with_items(codings)


def _check_overlap(
    columns: list[str], codings: Mapping[str, Coding], *, all_expected: bool = True
) -> None:
    present = set(columns)
    absent = [item for item in codings if item not in present]
    if len(absent) == len(codings):
        raise InputError(
            f"The data has none of the items {listing(codings, 6)}. Its columns are "
            f"{listing(columns, 6)}. Items are matched by label."
        )
    alike = {name.casefold(): name for name in columns if name not in codings}
    for item in absent:
        if item.casefold() in alike:
            raise InputError(f"The data has {alike[item.casefold()]} but not {item}. Rename it.")
    if absent and all_expected:
        warn(f"The data lacks these items, which count as not answered: {listing(absent)}.")


def recoded(data: Responses, codings: Mapping[str, Coding], *, coded: bool) -> Responses:
    """Score some items as a calibration does, which the data alone may not have revealed.

    The others stay as they are, unless their lowest code was inferred and lies above that of
    the calibrated rating scales.
    """
    keyed = [item for item in data.items if item in codings and data.codings[item].key]
    data = by_option(
        data, {i: codings[i] for i in keyed if codings[i].declared and not codings[i].key}
    )
    used = {item: np.flatnonzero(n) for item, n in zip(data.items, data.counts, strict=True)}
    wanted = {item: codings[item] for item in data.items if item in codings}
    inferred = {item: own for item, own in data.codings.items() if not own.declared}
    answers = {inferred[i].codes[k] for i in wanted if i in inferred for k in used[i]}
    origin = max((float(own.codes[0]) for own in inferred.values()), default=0)
    scored = answers <= {0, 1} and any(coding.key for coding in wanted.values())
    if not coded and origin != 0 and answers:
        # Only data that use the whole scale show where it starts.
        scored = len(answers) >= max(wanted[i].categories for i in wanted if i in inferred)
        if not scored:
            raise InputError(
                f"The answers {listing(map(shown, sorted(answers)))} do not show where their scale "
                f"starts, and the parameters do not say. "
                f"List the scale with {option('categories')}.",
                "categories",
            )
    elif (lowest := shared_origin(wanted.values())) is not None and lowest < origin:
        for item, own in inferred.items():
            longer = Coding.plain(own.categories + int(origin - lowest), lowest)
            wanted.setdefault(item, replace(own, codes=longer.codes))

    lookup: list[int] = []
    for item, own in data.codings.items():
        target, scores = wanted.get(item, own), list(range(own.categories))
        translated = [target.score(code) for code in own.codes]
        if own.key or (own.codes == target.codes and not target.key):
            wanted[item] = own
        elif not own.declared and not scored:
            scores = translated
        elif own.declared and not target.key and UNKNOWN not in translated:
            # The calibration knows the whole range. Only a reversal that it lacks is the user's.
            scores = translated if target.declared or translated == sorted(translated) else scores
        short = own.declared and own.categories < target.categories and scores is not translated
        if short or any(scores[k] == UNKNOWN or scores[k] >= target.categories for k in used[item]):
            raise InputError(
                f"Item {item} has the answers {listing(map(shown, own.codes))}, but was calibrated "
                f"on {listing(map(shown, target.codes))}. "
                f"Check {option('missing')} and {option('categories')} where it was read.",
                "categories",
            )
        if not coded and item in codings and (scored or own.declared):
            wanted[item] = _completed(own, target.categories)
        lookup += scores
    if lookup != [score for count in data.categories for score in range(count)]:
        score = np.array(lookup, np.int8)[data.rows()]
        data = replace(data, score=score).keeping(score >= 0)
    return data.with_items({**data.codings, **wanted})


def _completed(coding: Coding, categories: int) -> Coding:
    """Return the coding, with top categories that nobody reached if it was inferred."""
    if coding.declared:
        return coding if coding.categories == categories else Coding.plain(categories)
    return replace(coding, codes=Coding.plain(categories, float(coding.codes[0])).codes)
