"""How each item's raw answers become the scores 0..m."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from bayesirt.codes import Code, Coding, shown
from bayesirt.data.limits import LIMITS
from bayesirt.errors import InputError, listing

type Seen = Mapping[str, list[Code]]  # each item's distinct answers
type Locate = Callable[[str, Code], str]  # says where an item first has an answer

_NOT_AN_ITEM = "If the column is not an item, choose the items with items=."


@dataclass(frozen=True)
class Rules:
    """What the user said about scoring, item by item."""

    missing: Mapping[str, tuple[Code, ...]] = field(default_factory=dict)
    key: Mapping[str, tuple[Code, ...]] = field(default_factory=dict)
    categories: Mapping[str, tuple[Code, ...] | int] = field(default_factory=dict)
    reverse: frozenset[str] = frozenset()
    omitted_wrong: bool = False
    known: Mapping[str, Coding] = field(default_factory=dict)  # from a calibration


def infer_codings(seen: Seen, rules: Rules, locate: Locate) -> dict[str, Coding]:
    """Work out each item's coding from the rules, from a calibration or from its answers."""
    restated = {*rules.key, *rules.categories}
    known = {
        item: _amended(item, rules.known[item], rules)
        for item in seen
        if item in rules.known and item not in restated
    }
    others = {item: codes for item, codes in seen.items() if item not in known}
    codings = known | _from_answers(others, replace(rules, known=known), locate)
    return {item: codings[item] for item in seen}


def _amended(item: str, coding: Coding, rules: Rules) -> Coding:
    """Add to a calibration's coding what the user says of this file."""
    if item in rules.reverse and not coding.key:
        codes = tuple(sorted(coding.codes, reverse=True)) if coding.numeric else coding.codes
        coding = replace(coding, codes=codes, declared=True)
    missing = tuple(dict.fromkeys([*coding.missing, *rules.missing.get(item, ())]))
    return replace(
        coding, missing=missing, omitted_wrong=coding.omitted_wrong or rules.omitted_wrong
    )


def shared_origin(codings: Iterable[Coding]) -> float | None:
    """Return the lowest code of calibrated rating scales, if they agree on one."""
    origins = {min(c.codes) for c in codings if c.numeric and not c.key and c.categories > 2}
    return float(origins.pop()) if len(origins) == 1 else None


def _from_answers(seen: Seen, rules: Rules, locate: Locate) -> dict[str, Coding]:
    seen = {
        item: [code for code in codes if code not in rules.missing.get(item, ())]
        for item, codes in seen.items()
    }
    listed = {item: v for item, v in rules.categories.items() if isinstance(v, tuple)}
    numeric = {item: seen[item] for item in seen if item not in rules.key and item not in listed}
    scales = _scales(numeric, rules, locate) | listed
    offered = _offered({item: seen[item] for item in rules.key}, rules.key)
    codings = {}
    for item in seen:
        key, reverse = rules.key.get(item, ()), item in rules.reverse
        if key and reverse:
            raise InputError(
                f"Item {item} has a key and is also in reverse=. Mend its key instead."
            )
        codes = listed.get(item, offered) if key else scales[item][:: -1 if reverse else 1]
        declared = bool(key) or reverse or item in listed
        codings[item] = Coding(
            codes, key, rules.missing.get(item, ()), rules.omitted_wrong, declared
        )
    return codings


def _offered(seen: Seen, key: Mapping[str, tuple[Code, ...]]) -> tuple[Code, ...]:
    """Return all answers to the keyed items, if the key is written in the same terms."""
    given = {code for codes in seen.values() for code in codes}
    kinds = {type(code) for code in given}
    for item, correct in key.items():
        if given and not kinds & set(map(type, correct)):
            raise InputError(
                f"The key of {item} is {listing(map(shown, correct))}, but the answers are "
                f"{listing(sorted(map(shown, given)))}. Write the key as the answers are written."
            )
    wanted = {code for correct in key.values() for code in correct}
    if given and given <= {0, 1} and not wanted <= {0, 1}:
        raise InputError("The answers are all 0 or 1, so they are scored already. Leave out key=.")
    return tuple(sorted(given | wanted, key=str))


def _scales(seen: Seen, rules: Rules, locate: Locate) -> dict[str, tuple[Code, ...]]:
    """Return the codes of items that are scored by consecutive numbers from a shared origin."""
    numbers = {item: _whole_numbers(item, codes, locate) for item, codes in seen.items()}
    users = Counter(code for codes in numbers.values() for code in codes)
    lowest = Counter(codes[0] for codes in numbers.values() if codes)
    origin = 0.0 if users.keys() <= {0, 1} else max(sorted(lowest), key=lowest.__getitem__)
    # New items on a calibrated scale start where it does, whoever chose its lowest answer.
    calibrated = shared_origin(rules.known.values())
    if origin > 0 and calibrated is not None and calibrated < origin:
        origin = calibrated
        users.update(float(x) for c in rules.known.values() if c.numeric for x in c.codes)

    def refuse(code: float, reason: str) -> InputError:
        items = [item for item, codes in numbers.items() if code in codes]
        others = f" (so do {listing(items[1:], 5)})" if items[1:] else ""
        return InputError(
            f"Column {items[0]} has {shown(code)} in {locate(items[0], code)}{others}, {reason}. "
            f"If it marks a missing response, say missing=[{shown(code)}]. If it is an answer, "
            f"list the scale with categories=. {_NOT_AN_ITEM}"
        )

    if origin < 0 and origin != -max(users):
        raise refuse(origin, "which is negative")
    if users and min(users) < origin:
        raise refuse(min(users), f"but most items start at {shown(origin)}")
    counts = {item: n for item, n in rules.categories.items() if isinstance(n, int)}
    reach = origin + max([1, *counts.values()]) - 1
    for code in sorted(users):
        if code > reach + 1:
            raise refuse(code, f"but no item uses {shown(reach + 1)}")
        reach = max(reach, code)
    scales = {}
    for item, codes in numbers.items():
        count = counts.get(item, max(int(max(codes, default=origin) - origin) + 1, 2))
        if count > LIMITS["categories"]:
            raise _too_many(item, count)
        scales[item] = Coding.plain(count, origin).codes
    return scales


def _whole_numbers(item: str, codes: list[Code], locate: Locate) -> list[float]:
    texts = [code for code in codes if isinstance(code, str)]
    if texts:
        advice = (
            f"If it marks a missing response, say missing=[{texts[0]!r}]; if the row is not a "
            "person, use skip_rows=."
            if len(texts) < len(codes)
            else "Score raw answers with key=, or list labels from low to high with categories=."
        )
        raise InputError(
            f"Column {item} has the text {texts[0]!r:.60} in {locate(item, texts[0])}. "
            f"{advice} {_NOT_AN_ITEM}"
        )
    numbers = sorted(map(float, codes))
    for number in numbers:
        if not number.is_integer():
            raise InputError(
                f"Column {item} has {shown(number)} in {locate(item, number)}, "
                "but scores are whole "
                f"numbers. List its scores with categories=, or use missing=. {_NOT_AN_ITEM}"
            )
    if len(numbers) > LIMITS["categories"]:
        raise _too_many(item, len(numbers))
    return numbers


def _too_many(item: str, count: int) -> InputError:
    return InputError(
        f"Column {item} has {count:,} categories, and the limit is {LIMITS['categories']}. Name a "
        f"column of IDs with id= and one of frequencies with count=. {_NOT_AN_ITEM}"
    )


def unknown_answer(item: str, code: Code, coding: Coding, locate: Locate) -> InputError:
    """Return the error for an answer that an item's coding does not cover."""
    return InputError(
        f"Column {item} has {shown(code):.60} in {locate(item, code)}, but its answers are "
        f"{listing(map(shown, coding.codes))}. If it marks a missing response, say "
        f"missing=[{shown(code):.60}] when reading; if not, mend the cell, or list the answers "
        "from low to high with categories=."
    )
