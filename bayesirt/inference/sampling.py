"""Sample a problem's posterior, check the draws, and mend what fails."""

from __future__ import annotations

import os
import platform
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from bayesirt.arrays import Floats
from bayesirt.density.density import Posterior
from bayesirt.density.search import (
    GRID_TOLERANCE,
    Approximation,
    approximate,
    error_at,
    regridded,
    with_ladder,
)
from bayesirt.errors import ConvergenceWarning, InputError, warn, whole_number
from bayesirt.inference.diagnostics import Diagnostics, mixing_table
from bayesirt.inference.nuts import Chains, Tuning, run_chains
from bayesirt.inference.result import Fit
from bayesirt.priors.parameters import A
from bayesirt.priors.problem import Problem

MOST_MENDS = 3  # each at most doubles the draws


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def one_blas_thread() -> Any:
    """Return a context in which sums do not depend on the number of cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _versions() -> dict[str, str]:
    libraries = ("bayesirt", "nutpie", "numba", "numpy", "scipy", "arviz")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}


def sample(
    problem: Problem,
    *,
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    tune: int = 150,
    target_accept: float = 0.8,
    cores: int | None = None,
    mend: bool = True,
    progress: bool = True,
) -> Fit:
    """Run NUTS on a problem. The arguments are those of `bayesirt.fit`."""
    problem.require_proper()
    if not 0 < target_accept < 1:
        raise InputError(f"target_accept must lie between 0 and 1, not {target_accept}.")
    tuning = Tuning(whole_number("draws", draws, 8), whole_number("tune", tune, 10), target_accept)
    chains = whole_number("chains", chains)
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = whole_number("cores", (available or 1) if cores is None else cores)
    seed = (
        int(np.random.default_rng().integers(2**31))
        if seed is None
        else whole_number("seed", seed, 0)
    )
    settings = {"seed": seed, "chains": chains, **tuning._asdict(), "versions": _versions()}
    rng = np.random.default_rng(seed)
    with one_blas_thread():
        near = approximate(problem, rng, may_be_explicit=True)
        result, diagnostics = _run(near, tuning, chains, rng, cores, MOST_MENDS * mend, progress)
    if diagnostics.failures:
        warn(str(diagnostics), ConvergenceWarning)
    return Fit(problem, result.values, result.statistics, diagnostics, settings)


def _run(
    near: Approximation,
    tuning: Tuning,
    chains: int,
    rng: np.random.Generator,
    cores: int,
    mends: int,
    progress: bool,
) -> tuple[Chains, Diagnostics]:
    posterior, frame, table = near.posterior, near.frame, near.posterior.table
    # Starts are wider than the posterior and cover each peak, so that R-hat can see trouble.
    peaks = [
        frame.whitened(near.peaks[chain % len(near.peaks)].position) for chain in range(chains)
    ]
    starts = peaks + 1.5 * rng.normal(size=(chains, len(frame.origin)))
    kept, mended = None, list[str]()
    while True:
        label = f"Sampling with {mended[-1]}" if mended else "Sampling"
        result = run_chains(
            posterior, frame, starts, tuning, rng, cores, label if progress else None
        )
        result = result if kept is None else kept.followed_by(result)
        extremes = _extreme_draws(posterior, result.values)
        diagnostics = Diagnostics(
            mixing_table(result.values, [row.label for row in table.free_rows]),
            draws=result.statistics["diverging"].size,
            divergences=int(result.statistics["diverging"].sum()),
            at_depth_limit=int(result.statistics["reached_max_treedepth"].sum()),
            grid_error=error_at(posterior, extremes) if posterior.scores is None else 0.0,
        )
        failures = diagnostics.failures
        if not failures or len(mended) == mends:
            return result, replace(diagnostics, mended=tuple(mended))
        starts, kept, remedies = result.ends, None, []
        tuning = tuning._replace(draws=result.values.shape[1])
        if "grid" in failures:
            posterior = with_ladder(regridded(posterior, extremes, GRID_TOLERANCE / 20), extremes)
            remedies.append("a finer grid")
        if "divergences" in failures:
            tuning = tuning._replace(
                target_accept=1 - (1 - tuning.target_accept) / 4, tune=2 * tuning.tune
            )
            remedies.append("smaller steps")
        if "depth" in failures:
            tuning = tuning._replace(max_depth=tuning.max_depth + 1, tune=2 * tuning.tune)
            remedies.append("deeper trees")
        if not remedies:  # the draws so far are sound, only too few
            kept = result
        mended.append(" and ".join(remedies) or "more draws")


def _extreme_draws(posterior: Posterior, values: Floats) -> Floats:
    """Return the draws that strain the grids most: the steepest, widest, narrowest and farthest."""
    table, draws = posterior.table, values.reshape(-1, values.shape[-1])
    names = np.array([row.name for row in table.free_rows])
    free_slopes = [table.rows[first + A].free for first in table.first[:-1]]
    slopes = draws[:, names == "a"] * table.item_D[free_slopes]
    steepest = slopes.max(axis=1, initial=0, keepdims=True)
    strains = [np.sum(slopes**2, axis=1, keepdims=True)]
    strains += [steepest * (steepest <= grid.steepest) for grid in posterior.grid.ladder()]
    for kinds in (["b"], ["sigma", "sd"], ["mean", "coefficient"]):
        strains += [sign * draws[:, np.isin(names, kinds)] for sign in (1, -1)]
    return table.complete(
        draws[sorted({each.max(axis=1).argmax() for each in strains if each.size})]
    )
