"""The largest input that is read."""

from bayesirt.errors import InputError

LIMITS = {
    "persons": 20_000_000,
    "items": 50_000,
    "categories": 101,
    "responses": 1_000_000_000,
}
_MOST_EMPTY_CELLS = 200_000_000


def within_limit(what: str, count: float) -> None:
    """Refuse a count of persons, items or responses that is past its limit."""
    if count > LIMITS[what]:
        raise InputError(
            f"The data has {count:,.0f} {what}, and the limit is {LIMITS[what]:,}. "
            "Split it, or take a sample."
        )


def require_tabular(persons: int, items: int, responses: int) -> None:
    """Refuse to lay out a thin log as a huge table that is nearly all empty."""
    if persons * items - responses > max(_MOST_EMPTY_CELLS, 10 * responses):
        raise InputError(
            f"A table of {persons:,} persons by {items:,} items would have {persons * items:,} "
            f"cells for {responses:,} responses, which is past the limit. Take a sample of the "
            "persons, or use to_long() and fit, which keep the data sparse."
        )
