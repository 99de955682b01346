"""Match new responses to items that are already calibrated, by label."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from bayesirt.data.cells import shown
from bayesirt.data.coding import UNKNOWN, Coding, Locate, Seen
from bayesirt.data.responses import Responses
from bayesirt.data.table import read_table
from bayesirt.data.wide import score_columns, with_id
from bayesirt.errors import InputError, listing, warn


def match_responses(
    source: Any,
    codings: Mapping[str, Coding],
    *,
    saved: bool,
    spare: Collection[str] = (),
    id: str | Literal[False] | None = None,
) -> Responses:
    """Return responses to just the given items, in their order and on their scale.

    Parameters
    ----------
    source : Responses, path, DataFrame or array
    codings : mapping of str to Coding
    saved : bool
        Whether the codings are those of a fit. If not, they say only how many categories each
        item has, and the data may start at 0 or at 1.
    spare : collection of str
        Items that were in the calibration's file but not in its model.
    id : str or False, optional
    """
    if isinstance(source, Responses):
        _check_overlap(source.items, codings)
        if unknown := [item for item in source.items if item not in codings and item not in spare]:
            warn(f"These items have no parameters and are left out: {listing(unknown)}.")
        return _rescored(source, codings, saved)
    table = read_table(source)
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
        table = replace(
            table, frame=table.frame.rename(columns=dict(zip(columns, labels, strict=True)))
        )
        columns = labels
    _check_overlap(columns, codings)

    def coder(seen: Seen, locate: Locate) -> Mapping[str, Coding]:
        present = {item: codings[item] for item in seen}
        plain = {item: Coding.plain(coding.categories) for item, coding in present.items()}
        # A table from `to_frame` or `simulate` is scored already, unless it was edited since.
        if table.frame.attrs.get("scored") and _covers(plain, seen) and not _covers(present, seen):
            return plain
        return _unless_scored(present, seen) if saved else _from_zero_or_one(present, seen)

    present = set(columns)
    data = score_columns(table, id_column, [item for item in codings if item in present], coder)
    return data.with_items(dict(codings) | dict(data.codings))


def _covers(codings: Mapping[str, Coding], seen: Seen) -> bool:
    return all(codings[item].score(code) != UNKNOWN for item in seen for code in seen[item])


def _check_overlap(columns: list[str], codings: Mapping[str, Coding]) -> None:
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
    if absent:
        warn(f"The data lacks these items, which count as not answered: {listing(absent)}.")


def _unless_scored(codings: dict[str, Coding], seen: Seen) -> dict[str, Coding]:
    keyed = [item for item, coding in codings.items() if coding.key]
    given = {code for item in keyed for code in seen[item]}
    if 0 in given and given <= {0, 1} and any(set(codings[i].key) - {0, 1} for i in keyed):
        raise InputError(
            "The fit scores raw answers with a key, but the new answers are all 0 or 1. "
            "If they are scored already, pass read_responses(data) instead."
        )
    return codings


def _from_zero_or_one(codings: dict[str, Coding], seen: Seen) -> dict[str, Coding]:
    """Shift the codings to start at 1 if no answer is 0 and most items overshoot by one."""
    answered = [item for item in seen if seen[item]]
    over = sum(codings[item].categories in seen[item] for item in answered)
    if 2 * over < len(answered) or not over or any(0 in codes for codes in seen.values()):
        return codings
    return {item: Coding.plain(coding.categories, 1) for item, coding in codings.items()}


def _rescored(data: Responses, codings: Mapping[str, Coding], saved: bool) -> Responses:
    """Move scores onto the calibration's scale, which a small file may not have revealed."""
    data = data.with_items({item: data.codings[item] for item in codings if item in data.codings})
    used = {item: np.flatnonzero(n) for item, n in zip(data.items, data.counts, strict=True)}
    seen = {
        item: [own.codes[score] for score in used[item]]
        for item, own in data.codings.items()
        if not own.declared
    }
    known = {item: codings[item] for item in seen}
    known = known if saved else _from_zero_or_one(known, seen)
    answers = {code for codes in seen.values() for code in codes}
    scored = answers <= {0, 1} and any(coding.key for coding in known.values())
    by_answer = not scored and _covers(known, seen)
    lookup = []
    for item, own in data.codings.items():
        scores, saved_coding = list(range(own.categories)), codings[item]
        translated = [known.get(item, saved_coding).score(code) for code in own.codes]
        if not own.declared and by_answer:
            scores = translated
        elif not own.declared and own.codes[0] != 0 and saved:
            raise InputError(
                f"Item {item} has answers other than the {listing(map(shown, saved_coding.codes))} "
                "of the fit. Check missing= and categories= where it was read."
            )
        elif own.declared and saved_coding.declared and not (own.key or saved_coding.key):
            # A small file may have been reversed within less than the item's whole range.
            scores = scores if UNKNOWN in translated else translated
        if any(scores[score] >= codings[item].categories for score in used[item]):
            raise InputError(
                f"Item {item} has {codings[item].categories} categories, but the data has "
                f"{own.categories}. Check missing= and categories= where it was read."
            )
        lookup += scores
    if lookup != [score for count in data.categories for score in range(count)]:
        score = np.array(lookup, np.int8)[data.rows()]
        kept = np.flatnonzero(score >= 0)
        start = np.searchsorted(kept, data.start)
        data = replace(data, start=start, item=data.item[kept], score=score[kept])
    return data.with_items(codings)
