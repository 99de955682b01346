"""The largest input that is read."""

from bayesirt.errors import InputError

LIMITS = {"persons": 20_000_000, "items": 50_000, "categories": 101, "responses": 1_000_000_000}


def within_limit(what: str, count: float) -> None:
    """Refuse a count of persons, items or responses that is past its limit."""
    if count > LIMITS[what]:
        raise InputError(
            f"The data has {count:,.0f} {what}, and the limit is {LIMITS[what]:,}. "
            "Split it, or take a sample."
        )
