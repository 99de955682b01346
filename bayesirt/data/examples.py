"""Real data that ships with the package."""

from itertools import product

import pandas as pd

from bayesirt.arguments import checked
from bayesirt.data.responses import Responses
from bayesirt.data.wide import read_responses
from bayesirt.errors import InputError, listing

# How many of 1,000 examinees gave each pattern, from 00000 to 11111 (Bock and Lieberman, 1970).
PATTERN_COUNTS = {
    "lsat6": (
        "3 6 2 11 1 1 3 4 1 8 0 16 0 3 2 15 "  # wrong on the first item
        "10 29 14 81 3 28 15 80 16 56 21 173 11 61 28 298"
    ),
    "lsat7": (
        "12 19 1 7 3 19 3 17 10 5 3 7 7 23 8 28 "  # wrong on the first item
        "7 39 11 34 14 51 15 90 6 25 7 35 18 136 32 308"
    ),
}


@checked
def example_data(name: str = "lsat7") -> Responses:
    """Load five items of the Law School Admission Test, answered by 1,000 examinees.

    Parameters
    ----------
    name : {"lsat7", "lsat6"}
        The section of the test.

    Returns
    -------
    Responses

    References
    ----------
    Bock, R. D. and Lieberman, M. (1970). Fitting a response model for n dichotomously scored
    items. Psychometrika, 35, 179-197.
    """
    if name not in PATTERN_COUNTS:
        raise InputError(f"There is no example {name!r}. Choose from {listing(PATTERN_COUNTS)}.")
    patterns = pd.DataFrame(product((0, 1), repeat=5), columns=[f"Item.{n}" for n in range(1, 6)])
    patterns["count"] = [int(count) for count in PATTERN_COUNTS[name].split()]
    return read_responses(patterns, count="count")
