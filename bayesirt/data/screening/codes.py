"""Is this code an answer? Not if it is off the scale, or if its givers are not at that end."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from bayesirt.arrays import Bools, Floats
from bayesirt.codes import shown
from bayesirt.data.coding import Locate, Rules, Seen, if_not_an_item, shared_origin, whole_numbers
from bayesirt.data.screening.sample import Sample, centred, standardised, with_the_rest
from bayesirt.errors import InputError, listing, option

type Scales = Mapping[str, list[float]]

_MOST_ITEMS, _FEWEST_PERSONS = 400, 15
# How many standard errors short of the end those who gave a code must stand.
_ORDINARY, _RARE, _UNUSUAL = 3.0, 2.2, 1.0


def screen_codes(
    sample: Sample, seen: Seen, rules: Rules, locate: Locate, *, ordered: bool
) -> None:
    """Refuse a code that seems to mark a missing response, on items whose scale is not stated."""
    scales = {item: own for item, own in whole_numbers(rules.unstated(seen), locate).items() if own}
    used = sorted({code for own in scales.values() for code in own})
    if set(used) <= {0, 1}:
        return
    fault = _off_the_scale(sample, scales, used, rules)
    if ordered and not fault:
        fault = _out_of_place(sample, scales, used, rules)
    if fault is None:
        return
    code, reason = fault
    items = [item for item, own in scales.items() if code in own]
    others = f" (so do {listing(items[1:], 5)})" if items[1:] else ""
    found = locate(items[0], code)
    raise InputError(
        f"Column {items[0]} has {found}{others}, {reason}. {found.if_missing} If it is an answer, "
        f"list the scale with {option('categories')}. {if_not_an_item()}",
        "missing",
    )


def _usual_origin(scales: Scales) -> float:
    lowest = Counter(own[0] for own in scales.values())
    return max(sorted(lowest), key=lowest.__getitem__)


def _off_the_scale(
    sample: Sample, scales: Scales, used: list[float], rules: Rules
) -> tuple[float, str] | None:
    """Return a code that is negative, lies below the others' origin, or stands beyond a gap."""
    origin, calibrated = _usual_origin(scales), shared_origin(rules.known.values())
    if origin > 0 and calibrated is not None and calibrated < origin:
        origin = calibrated
        used = sorted(
            {*used, *(float(x) for c in rules.known.values() if c.numeric for x in c.codes)}
        )
    # A scale about 0 has both signs on most items.
    if used[0] < 0 and (origin >= 0 or abs(used[0] + used[-1]) > (used[-1] > 1)):
        return used[0], "which is negative"
    if used[0] < origin:
        # In a small sample, most items may lack their lowest answer by chance.
        starting = [
            at for at, item in enumerate(sample.items) if scales.get(item, [0])[0] == origin
        ]
        at_origin = np.sum(sample.values[:, starting] == origin, axis=0)
        if (
            used[0] < origin - 2
            or len(sample.values) < _FEWEST_PERSONS
            or np.median([0, *at_origin]) >= 8
        ):
            return used[0], f"but most items start at {shown(origin)}"
    stated = max([1, *(n for n in rules.categories.values() if isinstance(n, int))])
    reach = used[0] + stated - 1
    for code in used:
        if code > reach + 1:
            return used[0] if code <= origin else code, f"but no item uses {shown(reach + 1)}"
        reach = max(reach, code)
    return None


def _out_of_place(
    sample: Sample, scales: Scales, used: list[float], rules: Rules
) -> tuple[float, str] | None:
    """Return an end of the scale whose givers stand like anyone else on the other items."""
    tested = np.array([len(scales.get(item, ())) > 2 for item in sample.items])
    signs = np.array([-1 if item in rules.reverse else 1 for item in sample.items])
    for code, toward, end in ((used[0], -1, "lowest"), (used[-1], 1, "highest")):
        gave = (sample.values == code) & tested
        if not gave.any() or len(gave) < _FEWEST_PERSONS:
            continue
        kept = np.argsort(~gave.any(axis=0), kind="stable")[:_MOST_ITEMS]
        beside = np.sum(sample.values[:, tested] == code - toward)
        limit = _RARE if 3 * gave.sum() < beside else _ORDINARY
        if toward < 0 and (code < _usual_origin(scales) or used == [-1, 0, 1]):
            limit = _UNUSUAL
        others = np.where(gave, np.nan, toward * sample.values)[:, kept]
        if (
            _shortfall(others, gave[:, kept], _directions(sample.values[:, kept], signs[kept]))
            > limit
        ):
            return code, (
                f"but on the other items those who gave it do not stand where the {end} answer "
                "would put them"
            )
    return None


def _directions(values: Floats, declared: Floats) -> Floats:
    """Return each item's sign: as declared, unless the answers clearly say otherwise."""
    given = ~np.isnan(values)
    evidence = with_the_rest(standardised(values), given) * np.sqrt(given.sum(axis=0))
    evidence *= -1 if evidence @ declared < 0 else 1
    return np.where(evidence * declared < -1.5, -declared, declared)


def _standing(values: Floats, signs: Floats) -> Floats:
    """Predict each answer from the person's others, with weights that leave that person out."""
    scores, given = standardised(values), ~np.isnan(values)
    weights = scores.T @ scores + 10 * np.outer(signs, signs)  # few persons show few signs
    np.fill_diagonal(weights, 0)
    own = scores * (np.sum(scores**2, axis=1, keepdims=True) - scores**2)
    total = (given & scores.any(axis=0)) @ np.abs(weights)
    return np.asarray((scores @ weights - own) / np.where(total > 0, total, np.nan))


def _shortfall(values: Floats, gave: Bools, signs: Floats) -> float:
    """Return by how many standard errors those who gave a code stand short of the top.

    `values` holds the other answers. The top is half a step beyond the highest of them, on the
    line of standing against answer. The result is 0 unless they are nearer to the average.
    """
    standing = _standing(values, signs)
    known = ~np.isnan(standing)
    others = known & ~np.isnan(values) & gave.any(axis=0)
    gave = gave & known & others.any(axis=0)
    answer = centred(np.where(others, values, np.nan))
    if not gave.any() or not answer.any():
        return 0
    standing = np.nan_to_num(standing)
    standing -= np.sum(standing * others, axis=0) / np.maximum(others.sum(axis=0), 1)
    share = gave / gave.sum()
    reach = share.sum(axis=0) @ (answer.max(axis=0) + 0.5)
    slope = np.sum(answer * standing) / np.sum(answer**2)
    expected, observed = slope * reach, np.sum(share * standing)
    if not observed < expected / 2 or slope <= 0:
        return 0
    # The shortfall is a weighted sum of standings, and those of one person go together.
    baseline = others * share.sum(axis=0) / np.maximum(others.sum(axis=0), 1)
    weights = reach * answer / np.sum(answer**2) - share + baseline
    residual = np.where(others, standing - slope * answer, 0)
    variance = np.sum(residual**2) / others.sum()
    if _differs_by_item(standing, gave, others, variance, float(expected)):
        return 0
    pairs = np.sum(others.sum(axis=1) * (others.sum(axis=1) - 1))
    shared = np.clip(
        (np.sum(residual.sum(axis=1) ** 2) - np.sum(residual**2)) / max(pairs, 1), 0, variance
    )
    error = (variance - shared) * np.sum(weights**2) + shared * np.sum(weights.sum(axis=1) ** 2)
    return float((expected - observed) / np.sqrt(error + 1e-12))


def _differs_by_item(
    standing: Floats, gave: Bools, others: Bools, variance: float, top: float
) -> bool:
    """Tell whether the givers stand high on some items and low on others, as an option's do.

    A mark for no answer means the same on every item.
    """
    used = gave.any(axis=0)
    count = gave.sum(axis=0)[used]
    places = np.sum(standing * gave, axis=0)[used] / count
    weights = 1 / (variance * (1 / count + 1 / others.sum(axis=0)[used]) + 1e-12)
    freedom = len(places) - 1
    excess = weights @ (places - np.average(places, weights=weights)) ** 2 - freedom
    return bool(excess > 4 * np.sqrt(2 * freedom + 1) and excess / weights.sum() > (0.3 * top) ** 2)
