"""The error and the warnings that bayesirt raises, and wording that their messages share."""

import math
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)


class InputError(ValueError):
    """Input that cannot be used. The message names the cause and the way out."""


class DataWarning(UserWarning):
    """The responses can be fitted, but something about them deserves a look."""


class ConvergenceWarning(UserWarning):
    """A result should not be trusted as it stands."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Issue a warning that points at the user's line, not at ours."""
    warnings.warn(message, category, skip_file_prefixes=(_PACKAGE,))


def listing(names: Iterable[object], most: int = 12) -> str:
    """Join names for a message, and count those past the first `most`."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def positive_number(name: str, value: object) -> float:
    """Return `value` as a float, if it is finite and above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Return `value` as an int, if it is whole and at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def interval_ends(prob: float) -> tuple[float, float]:
    """Return the two quantiles that bound an equal-tailed interval of mass `prob`."""
    if not isinstance(prob, Real) or not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, such as 0.9, not {prob!r}.")
    return (1 - prob) / 2, (1 + prob) / 2
