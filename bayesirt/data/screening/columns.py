"""Is this column an item? Not if the others determine it, or if it describes the persons."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from bayesirt.arrays import Floats
from bayesirt.data.names import names_person_variable
from bayesirt.data.screening.determined import determined
from bayesirt.data.screening.sample import Sample, standardised, with_the_rest
from bayesirt.errors import InputError, listing, option

_MOST_COMPARED = 200


def screen_columns(sample: Sample, meant: Collection[str], asked: list[object], aside: str) -> None:
    """Refuse columns that are not items, unless they are `meant`.

    `asked` is what chose the items, and `aside` is the option that would leave some out.
    """
    free = np.array([item not in meant for item in sample.items])
    if len(free) < 2 or not free.any():
        return
    reasons: dict[int, str] = {}
    for at, reason in [*determined(sample), *_telling_apart(sample), *_unlike_the_rest(sample)]:
        if free[at]:
            reasons.setdefault(at, reason)
    if not reasons:
        return
    names = [sample.items[at] for at in sorted(reasons)]
    causes = " ".join(f"Column {sample.items[at]} {reasons[at]}." for at in sorted(reasons)[:4])
    verdict, them = ("is not an item", "it") if len(names) == 1 else ("are not items", "them")
    leaving = option(aside, names[:40] if aside == "facts" else None)
    raise InputError(
        f"{causes} So {listing(names)} {verdict}. Leave {them} out with {leaving}, or if that is "
        f"meant say {option('items', [*asked, *names[:40]])}.",
        aside,
    )


def _telling_apart(sample: Sample) -> Iterator[tuple[int, str]]:
    distinct = sample.distinct
    usual = np.quantile(distinct[distinct > 0], 0.5, method="lower") if distinct.any() else 0
    apart = (distinct >= np.maximum(0.9 * sample.answered, 10)) & (distinct > 2.5 * usual)
    for at in np.flatnonzero(apart):
        yield int(at), "has another value for nearly everyone, as an ID does"


def _unlike_the_rest(sample: Sample) -> Iterator[tuple[int, str]]:
    """Yield person variables. No one sign settles it: a word test may well have an item `age`."""
    items = sample.items
    numbered = np.array([any(map(str.isdigit, item)) for item in items])
    odd_name = ~numbered & (3 * numbered.sum() >= 2 * len(items))
    known_name = np.array([names_person_variable(item) for item in items])
    known_name &= 2 * known_name.sum() <= len(items) or odd_name
    # In a long test, only the columns that may be at fault are compared with the others.
    wanted = np.argsort(~(odd_name | known_name), kind="stable")[:_MOST_COMPARED]
    codes = [set(own[~np.isnan(own)].tolist()) for own in sample.values.T[wanted]]
    usual = {
        code for code in set().union(*codes) if 2 * sum(code in own for own in codes) > len(codes)
    }
    weak = _unrelated(sample.values[:, wanted])
    for at, own, unrelated in zip(wanted, codes, weak, strict=True):
        other_scale = len(own) > 1 and len(usual) > 1 and 2 * len(own & usual) <= len(own | usual)
        lone = sum(len(each) <= 2 for each in codes) == 1 and len(own) == 2
        if known_name[at] and (odd_name[at] or other_scale or unrelated):
            yield at, "is named like a person variable, and is unlike the items"
        elif other_scale and unrelated and (odd_name[at] or (lone and len(codes) > 4)):
            yield at, "has other codes than the items, and is unrelated to them"


def _unrelated(values: Floats) -> list[bool]:
    """Tell which columns go with the rest no more than by chance, and clearly less than most do."""
    scores = standardised(pd.DataFrame(values).rank().to_numpy())
    strength = np.arctanh(np.minimum(np.abs(with_the_rest(scores, ~np.isnan(values))), 0.99))
    error = 1 / np.sqrt(np.maximum(np.sum(~np.isnan(values), axis=0) - 3, 1))
    usual = np.median(strength)
    return list((strength < np.maximum(2.5 * error, usual / 4)) & (usual - strength > 2.5 * error))
