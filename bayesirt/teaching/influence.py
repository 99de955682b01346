"""How much of a posterior comes from the prior, judged without refitting."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import psense_summary

from bayesirt.arrays import Floats
from bayesirt.checks.comparison import log_likelihoods, patterns_of
from bayesirt.checks.replicates import require_fit
from bayesirt.errors import InputError
from bayesirt.inference.result import Fit
from bayesirt.priors.drawing import cut_quantiles, draw_prior, log_prior
from bayesirt.priors.prior import Prior


def estimated_columns(fit: Fit, parameter: str) -> list[int]:
    """Return the columns of the draws that hold one parameter of the items."""
    rows = require_fit(fit).problem.table.free_rows
    if columns := [at for at, row in enumerate(rows) if row.item and row.name == parameter]:
        return columns
    raise InputError(f"This {fit.family} fit estimates no {parameter}.")


@cache
def _spread_evenly(prior: Prior, bounds: tuple[float, float]) -> Floats:
    return cut_quantiles(prior, bounds, (np.arange(2000) + 0.5) / 2000)


def prior_influence(fit: Fit, parameter: str = "c") -> pd.DataFrame:
    """Set each item's posterior beside its prior.

    Parameters
    ----------
    fit : Fit
    parameter : {"c", "a", "b", "d"}

    Returns
    -------
    DataFrame
        A row for each item (and step): its ``difficulty``; the prior's and the posterior's mean,
        SD and 90% interval; ``learned``, the share of the prior's variance that the data
        removed, where 0 or less is nothing; and ``shift``, how far the mean moved, in prior SDs.
    """
    columns, table = estimated_columns(fit, parameter), fit.problem.table
    rows = [table.free_rows[at] for at in columns]
    if any(
        row.centre >= 0 or (row.step and table.families[row.item] in ("GRM", "GPCM2"))
        for row in rows
    ):
        prior = draw_prior(table, 2000, np.random.default_rng(0))[:, table.free[columns]]
    else:
        prior = np.column_stack([_spread_evenly(row.distribution, row.kernel[:2]) for row in rows])
    bank = fit.bank()
    result = fit.summary().iloc[columns, :6].reset_index(drop=True)
    result.insert(2, "difficulty", [bank[row.item].steps.mean() for row in rows])
    mean = prior.mean(axis=0)
    sd = prior.std(axis=0)
    lower, upper = np.quantile(prior, [0.05, 0.95], axis=0)
    result = result.assign(prior_mean=mean, prior_sd=sd, prior_lower=lower, prior_upper=upper)
    return result.assign(learned=1 - (result["sd"] / sd) ** 2, shift=(result["mean"] - mean) / sd)


def power_scaling(fit: Fit, parameter: str = "c") -> pd.DataFrame:
    """Run ArviZ's check of how the posterior moves as a prior or the data is weighted more.

    Parameters
    ----------
    fit : Fit
    parameter : {"c", "a", "b", "d"}
        Whose priors to scale.

    Returns
    -------
    DataFrame
        For each estimated parameter, its sensitivity to the ``prior`` and to the ``likelihood``
        (above 0.05 is notable), and ArviZ's ``diagnosis``.

    References
    ----------
    Kallioinen, N., Paananen, T., Bürkner, P. and Vehtari, A. (2024). Statistics and Computing,
    34, 57.
    """
    columns = estimated_columns(fit, parameter)
    table = fit.problem.table
    patterns = patterns_of(fit)
    weight = np.bincount(patterns.of_person, fit.problem.weights)
    totals = {
        "log_prior": log_prior(table, table.complete(fit.draws))[:, columns].sum(axis=1),
        "log_likelihood": sum(
            logs @ weight[piece] for piece, logs in log_likelihoods(fit.calibration, patterns)
        ),
    }
    groups = {
        name: xr.Dataset({"total": (("chain", "draw"), np.reshape(total, fit.values.shape[:2]))})
        for name, total in totals.items()
    }
    groups["posterior"] = xr.Dataset(
        {"value": (("chain", "draw", "row"), fit.values)}, {"row": range(len(table.free))}
    )
    # ArviZ uses a name that xarray has deprecated.
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        result = psense_summary(xr.DataTree.from_dict(groups))
    return fit.summary()[["item", "parameter"]].join(result.reset_index(drop=True))
