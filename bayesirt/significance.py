"""From an observed statistic and its replicates to p-values and flags."""

import numpy as np

from bayesirt.arrays import Bools, Floats
from bayesirt.errors import InputError


def predictive_p(observed: Floats, replicated: Floats) -> Floats:
    """Return the share of replicates (the first axis) above what was observed; ties count half."""
    share: Floats = np.mean((replicated > observed) + 0.5 * (replicated == observed), axis=0)
    return np.where(np.isnan(np.atleast_2d(observed)).any(axis=0), np.nan, share)


def standardised(observed: Floats, mean: Floats, sd: Floats) -> Floats:
    """Return how many SDs of the replicates an observation is from their mean; 0 if undefined."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num((observed - mean) / np.where(sd > 1e-9, sd, np.nan))


def discoveries(p_values: Floats, rate: float) -> Bools:
    """Select p-values by Benjamini and Hochberg (1995), at a false discovery `rate`."""
    if not 0 < rate < 1:
        raise InputError(f"fdr must lie between 0 and 1, such as 0.05, not {rate!r}.")
    ordered = np.sort(p_values[~np.isnan(p_values)])
    passing = ordered[ordered <= rate * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)]
    return p_values <= passing.max(initial=-1)
